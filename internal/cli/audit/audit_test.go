package audit

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse(filepath.Join(t.TempDir(), "probe.yaml"), []byte(text), func(string) (string, bool) { return "", false })
	probetest.Must(t, err)
	return c
}

// codes gives each finding as "code of subject".
func codes(findings []Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Code+" of "+strings.TrimSuffix(f.Service+"/"+f.Journey, "/"))
	}
	return strings.Join(all, ", ")
}

func TestTimingTraps(t *testing.T) {
	for _, c := range []struct{ service, journey, want string }{
		{"", "every: 10s", ""},
		{"deadline: 5s, dependency_timeouts: {pricing: 4s}", "every: 10s", ""},
		{"deadline: 5s, dependency_timeouts: {pricing: 5s}", "every: 10s", "timeout_outlasts_deadline of shop"},
		{"dependency_timeouts: {pricing: 1h}", "every: 10s", ""},
		{"deadline: 5s", "every: 10s, timeout: 5s", "timeout_hides_deadline of shop/buy"},
		{"", "every: 10s, slow: 7.9s", ""},
		{"", "every: 10s, slow: 8s", "slow_near_timeout of shop/buy"},
		{"", "every: 30s", ""},
		{"", "every: 30s, alert: {confirm: false}", "alerts_late of shop/buy"},
		{"", "every: 1m", "alerts_late of shop/buy"},
	} {
		report := Run(t.Context(), load(t, "services: {name: shop, "+c.service+"}\n"+
			"journeys: {name: buy, service: shop, steps: {url: 'http://shop.test/'}, "+c.journey+"}"))
		if got := codes(report.Findings); got != c.want {
			t.Errorf("{%s} and {%s} give %q, want %q", c.service, c.journey, got, c.want)
		}
	}
}

func TestTimeoutsAreComparedWithStoredLatency(t *testing.T) {
	c := load(t, `
defaults: {every: 10s, base_url: "http://shop.test"}
journeys:
  - {name: tight, timeout: 1100ms, steps: {url: /}}
  - {name: fitting, timeout: 2s, steps: {url: /}}
  - {name: loose, timeout: 10s, steps: {url: /}}
  - {name: young, timeout: 10s, steps: {url: /}}`)
	if gaps := Run(t.Context(), c).NotChecked; len(gaps) != 1 || !strings.Contains(gaps[0], "no journey has 100 stored runs") {
		t.Errorf("without a database, the gaps are %q", gaps)
	}

	db, err := store.Open(t.Context(), store.Options{Path: c.Storage.Path})
	probetest.Must(t, err)
	for journey, runs := range map[string]int{"tight": 100, "fitting": 100, "loose": 100, "young": 99} {
		for range runs {
			result := checks.Result{Journey: journey, StartedAt: time.Now(), Duration: time.Second, Outcome: checks.Pass}
			db.AddRun(alerting.Run{Service: journey, Result: result})
		}
	}
	probetest.Must(t, db.Close(t.Context()))

	report := Run(t.Context(), c)
	if got := codes(report.Findings); got != "timeout_far_from_latency of tight/tight, timeout_far_from_latency of loose/loose" {
		t.Fatalf("found %q", got)
	}
	if fix := report.Findings[0].Fix; fix != "set timeout: 1.5s" || len(report.NotChecked) > 0 {
		t.Errorf("the fix is %q, and the gaps are %q", fix, report.NotChecked)
	}
}

func TestReadinessIsReadButNoJourneyIsRun(t *testing.T) {
	for _, c := range []struct{ answer, path, want, gap string }{
		{answer: `{"components": {"ping": {}, "readinessState": {}}}`, path: "/cart"},
		{answer: `{"components": {"ping": {}, "db": {}}}`, path: "/cart", want: "dependency_in_readiness of shop"},
		{answer: `{"details": {"redis": {}}}`, path: "/cart", want: "dependency_in_readiness of shop"},
		{answer: `{"components": {"ping": {}}}`, path: "/actuator/health", want: "management_port_only of shop"},
		{answer: `{"status": "UP"}`, path: "/cart", gap: "show-components=always"},
	} {
		var others atomic.Int32
		pod := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/ready" || r.Header.Get("X-Team") != "shop" {
				others.Add(1)
			}
			_, _ = io.WriteString(w, c.answer)
		}))
		report := Run(t.Context(), load(t,
			"services: {name: shop, readiness: {http: {urls: '"+pod.URL+"/ready', headers: {X-Team: shop}}}}\n"+
				"journeys: {name: buy, service: shop, every: 10s, steps: {url: '"+pod.URL+c.path+"'}}"))
		pod.Close()

		if got := codes(report.Findings); got != c.want || others.Load() != 0 {
			t.Errorf("%s gives %q after %d other requests, want %q", c.answer, got, others.Load(), c.want)
		}
		isAboutReadiness := func(gap string) bool {
			return strings.Contains(gap, "readiness of shop") && strings.Contains(gap, c.gap)
		}
		if slices.ContainsFunc(report.NotChecked, isAboutReadiness) != (c.gap != "") {
			t.Errorf("%s leaves the gaps %q", c.answer, report.NotChecked)
		}
	}
}

func TestClaimsAndSuggestionsAreShownButAreNoFindings(t *testing.T) {
	report := Run(t.Context(), load(t, `
defaults: {every: 10s, base_url: "http://shop.test"}
x-dry: &dry {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}
journeys:
  - name: search
    steps: {name: find, method: POST, url: /search, read_only: only searches}
  - name: buy
    matrix: {sku: [A1, B2]}
    steps: {name: order, method: POST, url: "/orders/${matrix.sku}", dry_run: *dry}
  - name: verified
    steps: {method: POST, url: /quotes, dry_run: {<<: *dry, verify: {url: /quotes, expect: size(json) == 0}}}`))

	if len(report.Suggestions) != 1 || report.Suggestions[0].Journey != "buy" {
		t.Errorf("the suggestions are %+v", report.Suggestions)
	}
	var out strings.Builder
	report.Print(terminal.New(&out))
	for _, want := range []string{"dry_run_without_verify  journey buy", "search, step find: POST", "only searches", "\n0 findings\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
}
