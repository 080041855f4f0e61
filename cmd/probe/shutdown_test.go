package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// gate holds every request until it is opened, and then answers as a shop that has placed an order.
type gate struct {
	url             string
	arrived, gaveUp atomic.Int32
	open            func()
}

func newGate(t *testing.T) *gate {
	opened := make(chan struct{})
	g := &gate{open: sync.OnceFunc(func() { close(opened) })}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.arrived.Add(1)
		select {
		case <-opened:
			_, _ = io.WriteString(w, `{"order":1}`)
		case <-r.Context().Done():
			g.gaveUp.Add(1)
		}
	}))
	t.Cleanup(func() { g.open(); server.Close() })
	g.url = server.URL
	return g
}

func TestShutdownFinishesRunsInFlightAndFlushesTheirPage(t *testing.T) {
	t.Parallel()
	target, slack, held := probetest.NewTarget(t), slacktest.Start(t), newGate(t)
	p := probetest.New(t, shopConfig(target, slack)+fmt.Sprintf(
		"  - {name: held, every: 1h, timeout: 1m, alert: {consecutive: 1}, steps: [{url: %q, status: [204]}]}", held.url)).Start()
	probetest.Eventually(t, "the run to begin", func() bool { return held.arrived.Load() == 1 })
	p.Signal(syscall.SIGTERM)
	probetest.Eventually(t, "/readyz to fail", func() bool {
		res, _ := probetest.Fetch(t, http.MethodGet, p.Admin+"/readyz", "")
		return res.StatusCode == http.StatusServiceUnavailable
	})
	p.Text("/healthz")
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusConflict)
	// Readiness is polled twice as often as the journey is due, and goes on to the end.
	sent, polls := target.Requests("/checkout"), target.Requests("/ready")
	probetest.Eventually(t, "time for five more runs", func() bool { return target.Requests("/ready") > polls+30 })
	if more := target.Requests("/checkout") - sent; more > 1 {
		t.Errorf("%d runs began during the shutdown", more)
	}
	held.open()
	p.Wait()
	wantText(t, strings.Join(posted(slack), "\n"), "held: its journey is failing")
	p.Configure(shopConfig(target, slack) + "  - {name: held, cron: 0 0 29 2 *, steps: [{url: /}]}")
	runs := probetest.Get[apijson.RunList](p.Start(), "/journeys/held/runs").Runs
	if len(runs) == 0 || runs[len(runs)-1].Outcome != checks.Fail {
		t.Errorf("runs: %+v", runs)
	}
}

func TestSecondSignalCancelsRunsButNeverADryRunsProof(t *testing.T) {
	t.Parallel()
	held := newGate(t)
	p := probetest.New(t, fmt.Sprintf(`
defaults: {base_url: %q, every: 1s, timeout: 1m}
journeys:
  - {name: browse, steps: [{url: /}]}
  - {name: buy, steps: [{method: POST, url: /buy, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]}
`, held.url)).Start()
	probetest.Eventually(t, "both runs to begin", func() bool { return held.arrived.Load() == 2 })
	p.Signal(syscall.SIGTERM)
	probetest.Eventually(t, "the shutdown to begin", func() bool { return strings.Contains(p.Log.String(), "shutting down") })
	p.Signal(syscall.SIGTERM)
	probetest.Eventually(t, "a run to be cancelled", func() bool { return held.gaveUp.Load() == 1 })
	held.open()
	p.Wait()
	p.Expect("check buy", 3, "quarantined")
	if runs := probetest.Get[apijson.RunList](p.Start(), "/journeys/browse/runs?only=bad").Runs; len(runs) > 0 {
		t.Errorf("the cancelled run counts as a failure: %+v", runs)
	}
}

func TestCredentialPluginThatHangsHoldsUpNeitherAReloadNorAShutdown(t *testing.T) {
	t.Parallel()
	target, apiServer := probetest.NewTarget(t), httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(apiServer.Close)
	p := probetest.New(t, fmt.Sprintf(`
services: [{name: home, readiness: {kubernetes: {namespace: shop, kubeconfig: kubeconfig}}}]
journeys: [{name: home, every: 200ms, steps: [{url: %q}]}]`, target.URL))
	// The plugin ends when probe has.
	kubeconfig := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Config","current-context":"c",
		"clusters":[{"name":"c","cluster":{"server":%q}}],"contexts":[{"name":"c","context":{"cluster":"c","user":"u"}}],
		"users":[{"name":"u","user":{"exec":{"apiVersion":"client.authentication.k8s.io/v1","interactiveMode":"Never",
		"command":"sh","args":["-c","exec 2>&-; : >asked; while kill -0 $PPID; do sleep 1; done"]}}}]}`, apiServer.URL)
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "kubeconfig"), kubeconfig, 0o600))
	p.Start()
	probetest.Eventually(t, "the plugin to be asked", func() bool {
		_, err := os.Stat(filepath.Join(p.Folder, "asked"))
		return err == nil
	})
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
	p.AwaitRuns("home", 2)
	p.Stop()
}

func TestRefusedConfigIsTakenOnceItsSecretArrives(t *testing.T) {
	p, target, slack := startShop(t, "")
	p.Configure(shopConfig(target, slack) + `  - {name: late, steps: [{url: "/${file:late}"}]}`)
	probetest.Eventually(t, "the refusal", func() bool { return strings.Contains(p.Log.String(), "cannot read ${file:late}") })
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "late"), []byte("secret"), 0o600))
	probetest.Eventually(t, "the new journey", func() bool { return target.Requests("/secret") > 0 })
}

func TestLogIsQuietWhileAllIsWell(t *testing.T) {
	p, _, _ := startShop(t, "controls: [TARGET/control]\nheartbeat: {url: TARGET/beat, every: 100ms}")
	p.AwaitRuns("dry-run-checkout", 15)
	p.Text("/")
	p.Text("/metrics")
	p.Call(http.MethodGet, "/nowhere", "", http.StatusNotFound)
	p.Stop()
	if lines := strings.Split(strings.TrimSpace(p.Log.String()), "\n"); len(lines) != 2 {
		t.Errorf("the log has %d lines, want one for the start and one for the end", len(lines))
	}
}
