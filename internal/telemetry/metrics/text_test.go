package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/census"
)

const awkwardName = "a \"b\" \\n\nc,d=\"}\t#é店🛒"

func finished(journey string, outcome checks.Outcome, took time.Duration) *alerting.Run {
	return &alerting.Run{Result: checks.Result{Journey: journey, Outcome: outcome, Trigger: checks.Scheduled, Duration: took}}
}

// everyFamily has series of every metric of services and journeys.
func everyFamily() *Metrics {
	m := New(sourceOf([]alerting.ServiceStatus{
		{
			Name: "shop", Verdict: alerting.Down, SuppressedBy: "silence:s1", Budget: &alerting.Budget{Left: -0.00001234},
			Readiness: alerting.Readiness{State: alerting.Ready, Ready: 2, Total: 3},
			Journeys: []alerting.JourneyStatus{
				{Name: "buy", Quarantined: true, Writes: true, Debts: 2},
				{Name: "job", CheckIn: &alerting.CheckIn{LastAt: time.Unix(1790000001, 0), LateAt: time.Unix(1790003600, 0)}},
			},
		},
		{
			Name: awkwardName, Verdict: alerting.Paused,
			Journeys: []alerting.JourneyStatus{{Name: awkwardName, PausedUntil: time.Unix(18e8, 0), CheckIn: &alerting.CheckIn{}}},
		},
		{Name: "empty", Verdict: alerting.NoData},
	}...))
	m.Keep([]string{"buy", "job", awkwardName})
	for _, took := range []time.Duration{1, 25 * time.Millisecond, 26 * time.Millisecond, 2 * time.Second, time.Minute} {
		run := finished("buy", checks.Pass, took)
		run.Certificates = []checks.Certificate{{NotAfter: time.Unix(2000000123, 0)}}
		run.Steps = []checks.StepResult{{Page: &checks.Page{LCP: 1500 * time.Millisecond, CLS: 0.125}}}
		run.Writes = []string{"order"}
		run.Cleanup = []checks.CleanupResult{{}, {}, {Failure: &checks.Failure{}}}
		m.Run(run)
	}
	extra := finished("buy", checks.Fail, time.Second)
	extra.Trigger = checks.Confirm
	m.Run(extra)
	m.Run(finished("job", checks.Fail, 0))
	m.Run(finished("job", checks.Slow, 7*time.Second))
	m.Dropped("buy", "overlap", 999_999)
	m.Dropped("buy", "late", 1_000_000)
	m.Dropped("job", "overlap", 1)
	m.Dropped("job", "error", 3)
	m.Dropped(awkwardName, awkwardName, 12_345_678)
	return m
}

// The files hold what client_golang writes for these series.
func TestSeriesAreSpelledAsClientGolangSpellsThem(t *testing.T) {
	for name, options := range map[string]Options{
		"alone": {},
		"agent": {Role: census.Agent, Location: awkwardName},
		"hub":   {Role: census.Hub, Location: "eu", PerService: true},
	} {
		text := scraped(everyFamily().Handler(options)).Body.String()
		const first = "# HELP probe_service_verdict"
		_, rest, _ := strings.Cut(text, first)
		got := first + rest
		file := fmt.Sprintf("testdata/%s.txt", name)
		want, err := os.ReadFile(file)
		if err != nil || got != string(want) {
			t.Errorf("the scrape differs from %s (%v):\n%s", file, err, got)
		}
	}
}

func TestAwkwardNamesReachAScraperThatPrefersAnotherFormat(t *testing.T) {
	for _, accept := range []expfmt.FormatType{expfmt.TypeOpenMetrics, expfmt.TypeProtoDelim} {
		request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
		request.Header.Set("Accept", string(expfmt.NewFormat(accept)))
		answer := httptest.NewRecorder()
		everyFamily().Handler(Options{Location: awkwardName}).ServeHTTP(answer, request)
		if got := expfmt.ResponseFormat(answer.Header()).FormatType(); got != expfmt.TypeTextPlain {
			t.Errorf("the answer says that it is %s", answer.Header().Get("Content-Type"))
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		parsed, err := parser.TextToMetricFamilies(answer.Body)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range families {
			if got := parsed[f.name].GetHelp(); got != f.help {
				t.Errorf("%s has the help %q", f.name, got)
			}
		}
		for _, label := range parsed["probe_journey_paused_until_timestamp_seconds"].GetMetric()[0].GetLabel() {
			if label.GetValue() != awkwardName {
				t.Errorf("%s is %q", label.GetName(), label.GetValue())
			}
		}
	}
}
