package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestLocationLabelsRunsMetricsAndAlerts(t *testing.T) {
	t.Parallel()
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
	bodies := map[string]*probetest.Output{"/api/v2/alerts": {}, "/pagerduty": {}, "/webhook": {}}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(bodies[r.URL.Path], r.Body)
	}))
	t.Cleanup(receiver.Close)
	config := shopConfig(target, slack) + fmt.Sprintf(`---
notifiers:
  - {name: alertmanager, alertmanager: {urls: [%q]}}
  - {name: pagerduty, pagerduty: {routing_key: 0123456789abcdef0123456789abcdef, url: %[1]s/pagerduty}}
  - {name: webhook, webhook: {url: %[1]s/webhook}}
`, receiver.URL)
	p := probetest.New(t, config+"location: eu-west").Start("--shard=0/1")
	target.Set(probetest.Broken, "/checkout")
	for path, body := range bodies {
		probetest.Eventually(t, "the location at "+path, func() bool { return strings.Contains(body.String(), `"location":"eu-west"`) })
	}
	awaitMessage(t, slack, headline)
	wantText(t, slack.Messages()[0].Blocks, "seen from eu-west")
	p.AwaitRuns("dry-run-checkout", 1)
	if run := probetest.Get[apijson.RunList](p, "/journeys/dry-run-checkout/runs").Runs[0]; run.Location != "eu-west" {
		t.Errorf("a run's location is %q", run.Location)
	}
	metrics := p.Text("/metrics")
	wantText(t, metrics, "\nprobe_build_info{", "\nprobe_shard_info{", "\nprobe_scheduler_lateness_seconds_count{")
	for line := range strings.Lines(metrics) {
		if strings.HasPrefix(line, "probe_") != strings.Contains(line, `location="eu-west"`) {
			t.Errorf("wrongly labelled: %s", line)
		}
	}

	p.Configure(config)
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
	if metrics := p.Text("/metrics"); strings.Contains(metrics, "location=") {
		t.Errorf("without a location:\n%s", metrics)
	}
}
