//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/probetest"
	"github.com/probe/probe/internal/slacktest"
)

// Prometheus scrapes probe, and probe queries Prometheus for its own figures, which tests both directions.
func TestSignalsFromARealPrometheus(t *testing.T) {
	target, slack, folder := probetest.NewTarget(t), slacktest.Start(t), t.TempDir()
	address := fmt.Sprint("127.0.0.1:", freePort())
	target.Set(probetest.Broken, "/pay")
	p := probetest.New(t, slackNotifier(slack)+fmt.Sprintf(`
services:
  - name: pay
    signals:
      - {name: failed runs, prometheus: "http://%[1]s", query: 'probe_journey_runs_total{outcome="fail"}', above: 1, every: 500ms}
      - {name: answer, prometheus: "http://%[1]s", query: "42", above: 100, every: 500ms}
      - {name: typo, prometheus: "http://%[1]s", query: "sum(", every: 500ms}
journeys: [{name: pay, every: 500ms, steps: [{url: "%[2]s/pay"}]}]
`, address, target.URL)).Start()

	config := filepath.Join(folder, "prometheus.yml")
	probetest.Must(t, os.WriteFile(config, fmt.Appendf(nil,
		"scrape_configs: [{job_name: probe, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", strings.TrimPrefix(p.Admin, "http://")), 0o600))
	start(t, nil, "prometheus", "--config.file="+config, "--storage.tsdb.path="+folder, "--web.listen-address="+address)
	awaitOK(t, http.DefaultClient, "http://"+address+"/-/ready")

	awaitMessage(t, slack, "pay: its journey is failing")
	probetest.Eventually(t, "the signal", func() bool { return strings.Contains(slack.Messages()[0].Text, "Likely cause: failed runs ") })
	p.Expect("explain --addr "+p.Admin, 0, "answer 42", "typo cannot be read: Prometheus answers 400")
}
