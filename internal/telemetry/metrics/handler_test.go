package metrics

import (
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/store"
)

type fixedSource []alerting.ServiceStatus

func (s fixedSource) Services() []alerting.ServiceStatus    { return s }
func (fixedSource) OpenIncidents() []alerting.Incident      { return nil }
func (fixedSource) Notifiers() []alerting.DestinationStatus { return nil }
func (fixedSource) StoreHealth() store.Health               { return store.Health{} }
func (fixedSource) ConfigProblem() string                   { return "" }

// scrape has 30 services of 10 journeys, which is several batches. Each journey has run once.
func scrape(t *testing.T, options Options) string {
	t.Helper()
	var source fixedSource
	var names []string
	for s := range 30 {
		service := alerting.ServiceStatus{Name: fmt.Sprint("s", s), Verdict: alerting.Healthy}
		for j := range 10 {
			names = append(names, fmt.Sprintf("# \"j\" %d-%d", s, j))
			service.Journeys = append(service.Journeys, alerting.JourneyStatus{Name: names[len(names)-1]})
		}
		source = append(source, service)
	}
	source[0].SuppressedBy = "maintenance:Upgrade: part 2"
	m := New(source)
	m.Keep(names)
	for i, name := range names {
		run := alerting.Run{Result: checks.Result{Journey: name, Outcome: checks.Pass, Trigger: checks.Scheduled, Duration: time.Second}}
		if i < 2 {
			run.Certificates = []checks.Certificate{{NotAfter: time.Unix(4e9, 0)}, {NotAfter: time.Unix(int64(2e9+i*1e9), 0)}}
			m.Dropped(name, "late", 2)
			slowest := &checks.Page{LCP: time.Duration(2-i) * time.Second}
			run.Steps = []checks.StepResult{{Page: slowest}, {Page: &checks.Page{LCP: 1, CLS: 0.25}}}
		}
		m.Run(&run)
	}
	server := httptest.NewServer(m.Handler(options))
	defer server.Close()
	res, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = res.Body.Close() }()
	text, err := io.ReadAll(res.Body)
	if err != nil || !res.Uncompressed {
		t.Fatalf("compressed: %v; error: %v", res.Uncompressed, err)
	}
	if problems, err := promlint.New(strings.NewReader(string(text))).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("the scrape has %v, %v", problems, err)
	}
	return string(text)
}

func wantSeries(t *testing.T, text string, journeySeries int, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if strings.Count(text, "\n"+line) != 1 {
			t.Errorf("there is not exactly one %s", line)
		}
	}
	got := strings.Count(text, "\nprobe_journey_runs_total{") + strings.Count(text, "\nprobe_journey_duration_seconds_")
	if got != journeySeries {
		t.Errorf("there are %d series of runs and durations, want %d", got, journeySeries)
	}
}

func TestEveryJourneyHasSixteenSeries(t *testing.T) {
	wantSeries(t, scrape(t, Options{Location: "eu"}), 16*300, "# TYPE probe_journey_runs_total counter\n",
		`probe_journey_runs_total{journey="# \"j\" 29-9",location="eu",outcome="pass",service="s29"} 1`+"\n",
		`probe_journey_certificate_expiry_timestamp_seconds{journey="# \"j\" 0-1",location="eu",service="s0"} 3e+09`,
		`probe_service_suppressed{location="eu",reason="maintenance",service="s0"} 1`+"\n")
}

func TestOnlyJourneysWithAPageHaveItsWorstLCPAndCLS(t *testing.T) {
	text := scrape(t, Options{})
	wantSeries(t, text, 16*300, `probe_journey_lcp_seconds{journey="# \"j\" 0-1",service="s0"} 1`+"\n",
		`probe_journey_cls_score{journey="# \"j\" 0-1",service="s0"} 0.25`+"\n")
	if got := strings.Count(text, "\nprobe_journey_lcp_seconds{"); got != 2 {
		t.Errorf("%d journeys have an LCP", got)
	}
	wantSeries(t, scrape(t, Options{PerService: true}), 16*30, `probe_journey_lcp_seconds{journey="",service="s0"} 2`+"\n")
}

func TestPerServiceAddsUpItsJourneys(t *testing.T) {
	wantSeries(t, scrape(t, Options{PerService: true}), 16*30,
		`probe_journey_runs_total{journey="",outcome="pass",service="s29"} 10`+"\n",
		`probe_journey_duration_seconds_bucket{journey="",service="s0",le="1"} 10`+"\n",
		`probe_journey_runs_dropped_total{journey="",reason="late",service="s0"} 4`+"\n",
		`probe_journey_certificate_expiry_timestamp_seconds{journey="",service="s0"} 2e+09`)
}
