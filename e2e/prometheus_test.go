//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// prometheus is the URL of a real Prometheus.
type prometheus string

// startPrometheus scrapes the probes and evaluates rules every second. config has any further sections.
func startPrometheus(t *testing.T, address, config string, probes ...*probetest.Probe) prometheus {
	t.Helper()
	var targets []string
	for _, p := range probes {
		targets = append(targets, strconv.Quote(strings.TrimPrefix(p.Admin, "http://")))
	}
	folder := t.TempDir()
	file := writeFile(t, filepath.Join(folder, "prometheus.yml"), fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
scrape_configs: [{job_name: probe, static_configs: [{targets: [%s]}]}]
%s`, strings.Join(targets, ", "), config))
	start(t, nil, "prometheus", "--config.file="+file, "--storage.tsdb.path="+folder, "--web.listen-address="+address)
	awaitOK(t, http.DefaultClient, "http://"+address+"/-/ready")
	return prometheus("http://" + address)
}

// query returns the labels of each series that has a number.
func (p prometheus) query(t *testing.T, query string) (series []map[string]string) {
	t.Helper()
	res, text := probetest.Fetch(t, http.MethodGet, string(p)+"/api/v1/query?query="+url.QueryEscape(query), "")
	if res.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", query, text)
	}
	type sample struct {
		Metric map[string]string
		Value  [2]json.RawMessage
	}
	for _, s := range decode[struct{ Data struct{ Result []sample } }](t, text).Data.Result {
		if string(s.Value[1]) != `"NaN"` {
			series = append(series, s.Metric)
		}
	}
	return series
}

func (p prometheus) await(t *testing.T, query string) {
	t.Helper()
	probetest.Eventually(t, query, func() bool { return len(p.query(t, query)) > 0 })
}

// Prometheus scrapes probe, and probe queries Prometheus for its own figures, which tests both directions.
func TestSignalsFromARealPrometheus(t *testing.T) {
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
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
	startPrometheus(t, address, "", p)

	awaitMessage(t, slack, "pay: its journey is failing")
	probetest.Eventually(t, "the signal", func() bool { return strings.Contains(slack.Messages()[0].Text, "Likely cause: failed runs ") })
	p.Expect("explain --addr "+p.Admin, 0, "answer 42", "typo cannot be read: Prometheus answers 400")
}
