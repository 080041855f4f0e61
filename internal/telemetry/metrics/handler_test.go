package metrics

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/store"
)

// fixedSource lists names, of which some may have no status, as after a reload.
type fixedSource struct {
	names    []string
	statuses map[string]alerting.ServiceStatus
}

func sourceOf(services ...alerting.ServiceStatus) fixedSource {
	s := fixedSource{statuses: map[string]alerting.ServiceStatus{}}
	for _, service := range services {
		s.names = append(s.names, service.Name)
		s.statuses[service.Name] = service
	}
	return s
}

func (s fixedSource) Survey(string) (all []alerting.ServiceVerdict) {
	for _, name := range s.names {
		all = append(all, alerting.ServiceVerdict{Name: name})
	}
	return all
}

func (s fixedSource) Service(name string) (alerting.ServiceStatus, bool) {
	status, exists := s.statuses[name]
	return status, exists
}

func (fixedSource) OpenIncidents() []alerting.Incident      { return nil }
func (fixedSource) Notifiers() []alerting.DestinationStatus { return nil }
func (fixedSource) StoreHealth() store.Health               { return store.Health{} }
func (fixedSource) ConfigProblem() string                   { return "" }

// scrape has 30 services of 10 journeys. Each journey has run once.
func scrape(t *testing.T, options Options) string {
	t.Helper()
	var source []alerting.ServiceStatus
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
	m := New(sourceOf(source...))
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

func scraped(handler http.Handler) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer
}

func TestScrapeDuringAReloadHasWhatIsLeft(t *testing.T) {
	source := sourceOf(alerting.ServiceStatus{Name: "new", Journeys: []alerting.JourneyStatus{{Name: "uncounted"}}})
	source.names = append(source.names, "removed")
	text := scraped(New(source).Handler(Options{})).Body.String()
	wantSeries(t, text, 16, `probe_journey_runs_total{journey="uncounted",outcome="pass",service="new"} 0`+"\n")
	if strings.Contains(text, `service="removed"`) || strings.Contains(text, `service=""`) {
		t.Errorf("a service that has gone has series:\n%s", text)
	}
}

func TestCountsStartAgainTogetherBeforeTheyOverflow(t *testing.T) {
	m := many(1, 0)
	for _, c := range m.journeys {
		c.runs[0], c.buckets[0], c.seconds = math.MaxUint32, math.MaxUint32, 1000
	}
	wantSeries(t, scraped(m.Handler(Options{PerService: true})).Body.String(), 16,
		`probe_journey_runs_total{journey="",outcome="pass",service="service-0"} 4.294967295e+10`+"\n")
	m.Run(finished("journey-0", checks.Slow, time.Second))
	wantSeries(t, scraped(m.Handler(Options{})).Body.String(), 16*10,
		`probe_journey_duration_seconds_bucket{journey="journey-0",service="service-0",le="0.025"} 0`+"\n",
		`probe_journey_duration_seconds_sum{journey="journey-0",service="service-0"} 1`+"\n",
		`probe_journey_duration_seconds_count{journey="journey-0",service="service-0"} 1`+"\n")
}

// stuckScraper reads nothing until it leaves.
type stuckScraper struct {
	http.ResponseWriter
	leave <-chan struct{}
}

func (s stuckScraper) Write([]byte) (int, error) {
	<-s.leave
	return 0, io.ErrClosedPipe
}

func TestStuckScrapersHoldUpNoRunAndAreFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := many(30, 0)
		leave := make(chan struct{})
		for range mostScrapes {
			handler := m.Handler(Options{}) // as after a reload
			go handler.ServeHTTP(stuckScraper{httptest.NewRecorder(), leave}, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		}
		synctest.Wait()
		m.Run(finished("journey-0", checks.Fail, time.Second))
		if got := scraped(m.Handler(Options{})).Code; got != http.StatusServiceUnavailable {
			t.Errorf("one scrape too many got %d", got)
		}
		close(leave)
		synctest.Wait()
		wantSeries(t, scraped(m.Handler(Options{})).Body.String(), 16*300,
			`probe_journey_runs_total{journey="journey-0",outcome="fail",service="service-0"} 1`+"\n")
	})
}
