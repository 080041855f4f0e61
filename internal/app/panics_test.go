package app

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/testkit/probetest"
)

// mine is a context that panics once, when a certain function looks into it. Every request does, for a trace, so this
// makes any part of probe panic without a hook in it.
type mine struct {
	context.Context
	under atomic.Pointer[string]
}

func (m *mine) Value(key any) any {
	function := m.under.Load()
	if function != nil && strings.Contains(fmt.Sprintf("%T", key), "httptrace") &&
		strings.Contains(string(debug.Stack()), *function) && m.under.CompareAndSwap(function, nil) {
		panic("stepped on it")
	}
	return m.Context.Value(key)
}

func TestPanicCostsOnlyItsOwnWorkAndIsCounted(t *testing.T) {
	target, folder := probetest.NewTarget(t), t.TempDir()
	writeKubeconfig(t, folder, target.URL)
	c, err := config.Parse(filepath.Join(folder, "probe.yaml"), fmt.Appendf(nil, `
listen: {admin: "127.0.0.1:0", public: off}
defaults: {base_url: %[1]q, every: 200ms}
controls: ["%[1]s/control"]
heartbeat: {url: "%[1]s/beat", every: 100ms}
services:
  - name: pay
    readiness: {http: {urls: ["%[1]s/ready"], every: 100ms}}
    signals: [{name: jobs, urls: "%[1]s/jobs", metric: jobs, above: 1, every: 1s}]
  - {name: search, readiness: {kubernetes: {namespace: shop, kubeconfig: kubeconfig}}}
journeys: [{name: pay, steps: [{url: /pay}]}, {name: search, steps: [{url: /search}]}]
`, target.URL), func(string) (string, bool) { return "", false })
	probetest.Must(t, err)
	notifier := &faultyNotifier{}
	c.Destinations = []alerting.Destination{{Name: "faulty", Notifier: notifier}}

	var log probetest.Output
	ctx := &mine{Context: t.Context()}
	ctx.under.Store(new("controls.reach"))
	m, err := Start(ctx, c, slog.New(slog.NewTextHandler(&log, nil)))
	probetest.Must(t, err)
	defer func() { probetest.Must(t, m.Stop(context.Background())) }()
	awaitMetric := func(line string) {
		t.Helper()
		probetest.Eventually(t, line, func() bool {
			_, metrics := probetest.Fetch(t, http.MethodGet, m.AdminURL()+"/metrics", "")
			return strings.Contains(metrics, line+"\n")
		})
	}

	for i, step := range []struct {
		function, part string
		count          int
		goesOn         string
	}{
		{"controls.reach", "controls", 1, "/control"},
		{"checks.(*Journey).Run", "run", 1, "/pay"},
		{"actuator.Source.ask", "readiness", 1, "/ready"},
		{"cluster.(*connection).send", "readiness", 2, "/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices"},
		{"heartbeat.ping", "heartbeat", 1, "/beat"},
		{"signals.scrape", "evidence", 1, "/jobs"},
	} {
		before := 0
		if i > 0 {
			ctx.under.Store(&step.function)
		}
		awaitMetric(fmt.Sprintf(`probe_panics_total{part=%q} %d`, step.part, step.count))
		if i > 0 {
			before = target.Requests(step.goesOn)
		}
		probetest.Eventually(t, "a request for "+step.goesOn, func() bool { return target.Requests(step.goesOn) > before })
	}
	awaitMetric(`probe_journey_runs_total{journey="pay",outcome="fail",service="pay"} 0`)
	awaitMetric(`probe_journey_runs_total{journey="search",outcome="fail",service="search"} 0`)
	text := log.String()
	if !strings.Contains(text, "stepped on it") || !strings.Contains(text, "actuator.Source.ask") || len(m.OpenIncidents()) > 0 {
		t.Errorf("incidents %+v, and the log:\n%s", m.OpenIncidents(), text)
	}

	target.Set(probetest.Broken, "/pay")
	awaitMetric(`probe_notifications_delivered_total{notifier="faulty"} 1`)
	awaitMetric(`probe_panics_total{part="notifier"} 1`)
}

// faultyNotifier panics at its first call.
type faultyNotifier struct{ called atomic.Bool }

func (n *faultyNotifier) Notify(context.Context, []alerting.Notification) ([]string, error) {
	if !n.called.Swap(true) {
		panic("a faulty notifier")
	}
	return nil, nil
}
