package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/audit"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestEvidenceReachesSlackTheAPIAndExplainAndOutlivesProbe(t *testing.T) {
	t.Parallel()
	ingress, good, bad, slack := probetest.NewTarget(t), probetest.NewTarget(t), probetest.NewTarget(t), slacktest.Start(t)
	var spans probetest.Output
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&spans, r.Body) }))
	defer collector.Close()
	ingress.Set(probetest.Hangs, "/metrics")
	p := probetest.New(t, strings.Replace(shopConfig(ingress, slack), "    readiness:",
		fmt.Sprintf(`    signals: [{preset: go, urls: %s/metrics, every: 1s}]
    pods: {every: 1s, list: [{name: good, address: %q}, {name: bad, address: %q}]}
    readiness:`, ingress.URL, good.URL[len("http://"):], bad.URL[len("http://"):]), 1)+
		fmt.Sprintf("tracing: {url: 'https://traces.test/{trace_id}', otlp: {url: %q}}", collector.URL)).Start()
	probetest.Eventually(t, "scheduled runs at each pod", func() bool {
		return good.Requests("/checkout") > 0 && bad.Requests("/checkout") > 0
	})

	ingress.Set(probetest.Broken, "/checkout")
	bad.Set(probetest.Broken, "/checkout")
	awaitMessage(t, slack, headline)
	const cause = "one pod fails: direct runs always fail on bad, and always pass on good"
	probetest.Eventually(t, "the cause in Slack", func() bool {
		return strings.Contains(slack.Messages()[0].Blocks, cause) && strings.Contains(slack.Messages()[0].Blocks, "cannot be read")
	})
	incident := p.Incidents()[0]
	wantText(t, p.Text("/incident?id="+incident.ID), cause, incident.Evidence.TraceURL)
	wantText(t, slack.Messages()[0].Blocks, incident.Evidence.TraceURL+"|Trace")
	p.Expect("explain --addr "+p.Admin, 0, "Likely cause\n  "+cause, "the first sign of trouble")
	runs := probetest.Get[apijson.RunList](p, "/journeys/dry-run-checkout/runs?only=bad&limit=1000").Runs
	if !slices.ContainsFunc(runs, func(r apijson.Run) bool { return r.TraceURL == incident.Evidence.TraceURL }) ||
		!slices.ContainsFunc(runs, func(r apijson.Run) bool { return r.Target == "bad" }) ||
		good.Orders()+bad.Orders() > 0 || len(slack.Messages()) != 1 {
		t.Errorf("runs %+v, messages %q", runs, posted(slack))
	}

	p.Stop()
	traceID, err := hex.DecodeString(strings.TrimPrefix(incident.Evidence.TraceURL, "https://traces.test/"))
	probetest.Must(t, err)
	if !strings.Contains(spans.String(), string(traceID)) {
		t.Error("the collector has no span of the failing run's trace")
	}
	p.Expect("explain --format markdown "+incident.ID, 0,
		"# "+headline, "## Likely cause\n\n- "+cause, `\<script>`, "| Time (UTC) | Event |")
	p.Expect("explain nothing", 2, "no incident has the id")
	p.Start().AwaitRuns("dry-run-checkout", 5)
	p.Expect("explain --format json --addr "+p.Admin, 0, cause)
}

func TestAuditFindsEachTrapAndPassesASoundConfig(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	actuator := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"status":"UP","components":{"db":{"status":"UP"},"readinessState":{"status":"UP"}}}`)
	}))
	defer actuator.Close()
	sound := fmt.Sprintf(`defaults: {base_url: %q, every: 10s}
journeys:
  - {name: sound, timeout: 2s, steps: [{method: POST, url: /search, read_only: only searches}]}
`, target.URL)
	p := probetest.New(t, sound)
	p.Expect("audit", 0, "POST "+target.URL+"/search\n    only searches", "Not checked: timeouts", "0 findings")
	if target.Requests("/search") > 0 {
		t.Error("the audit ran a journey")
	}

	p.Configure(sound + fmt.Sprintf(`  - {name: health, service: checkout, timeout: 5s, slow: 4.5s, steps: [{url: "%[1]s/actuator/health"}]}
  - {name: rare, every: 5m, steps: [{url: /}]}
  - {name: patient, every: 100ms, timeout: 10m, steps: [{url: /}]}
services:
  - {name: checkout, deadline: 5s, dependency_timeouts: {pricing: 15s, stock: 1s}, readiness: {http: {urls: "%[1]s/ready"}}}
`, actuator.URL))
	p.Start().AwaitRuns("patient", 100)
	var report audit.Report
	probetest.Must(t, json.Unmarshal([]byte(p.Expect("audit --format json", 1)), &report))
	got := apijson.Each(report.Findings, func(f audit.Finding) string { return strings.TrimSpace(f.Code + " " + f.Journey) })
	if want := []string{
		"management_port_only", "timeout_outlasts_deadline", "dependency_in_readiness",
		"timeout_hides_deadline health", "slow_near_timeout health",
		"alerts_late rare", "timeout_far_from_latency patient",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
