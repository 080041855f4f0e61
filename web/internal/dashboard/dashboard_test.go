package dashboard

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/query"
)

func TestFormReturnsOnlyToAPageOfTheDashboard(t *testing.T) {
	for back, want := range map[string]string{
		"":                           "./",
		"service?name=a b":           "./service?name=a+b",
		"//other.example.com":        "./",
		"https://other.example.com/": "./",
		"../up":                      "./",
	} {
		answer := httptest.NewRecorder()
		goBack(answer, &http.Request{PostForm: url.Values{"back": {back}}})
		if got := answer.Header().Get("Location"); got != want {
			t.Errorf("%q returns to %q, want %q", back, got, want)
		}
	}
}

func TestChangeOfFilterStartsFromTheFirstPage(t *testing.T) {
	f := frame{Self: "incidents?state=open&cursor=5"}
	for _, c := range []struct{ name, value, want string }{
		{"state", "resolved", "./incidents?state=resolved"},
		{"state", "", "./incidents"},
		{"cursor", "9", "./incidents?cursor=9&state=open"},
	} {
		if got := f.With(c.name, c.value); got != c.want {
			t.Errorf("%s=%s gave %s", c.name, c.value, got)
		}
	}
}

func TestFailingJourneysComeFirstAndASearchAddsThoseThatItNames(t *testing.T) {
	var journeys []alerting.JourneyStatus
	for _, name := range []string{"a", "b", "c", "d", "Wanted"} {
		journeys = append(journeys, alerting.JourneyStatus{Name: name, Verdict: alerting.AtRisk})
	}
	journeys = append(journeys,
		alerting.JourneyStatus{Name: "slow", Verdict: alerting.Degraded}, alerting.JourneyStatus{Name: "down", Verdict: alerting.Down})
	expect := func(search string, want ...string) {
		t.Helper()
		var got []string
		for _, j := range journeysToShow(journeys, search) {
			got = append(got, j.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("search %q: %q", search, got)
		}
	}
	expect("", "down", "slow", "a", "b")
	expect("tier=1 want", "down", "slow", "Wanted", "a")
	for i := range 4 {
		journeys[i].Verdict = alerting.Down
	}
	expect("want", "a", "b", "c", "d", "Wanted")
}

func TestChartDrawsNoLatencyForRunsThatWereHeldBack(t *testing.T) {
	series := query.Series{Span: query.Span{Length: time.Hour, Step: time.Minute}}
	series.Buckets = []alerting.Rollup{
		{Counts: alerting.Counts{Runs: 1, Failed: 1}, P50: 2 * time.Second, P95: 2 * time.Second, P99: 2 * time.Second},
		{Counts: alerting.Counts{Runs: 6, Failed: 6}},
	}
	if got := newChart(series, 10*time.Second).Panels[1].Summary; got != "latest p50 2.0 s" {
		t.Errorf("the latency panel says %q", got)
	}
}

func TestChartCallsNoValueTheLatestWhileReadsFail(t *testing.T) {
	const problem = "reads fail; it was 12, 5 min ago"
	series := query.Series{Span: query.Span{Length: time.Hour, Step: time.Minute}}
	series.Signals = []query.Signal{{Points: []query.Point{{Value: 12}}, Problem: problem, Format: func(float64) string { return "12" }}}
	panels := newChart(series, 10*time.Second).Panels
	if got := panels[len(panels)-1].Summary; got != problem {
		t.Errorf("the signal's panel says %q", got)
	}
}

func TestChartShowsOneFailureAmongManyAndBreaksItsLinesAtAPause(t *testing.T) {
	from := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	series := query.Series{Span: query.Span{Length: time.Hour, Step: time.Minute}, From: from}
	for _, offset := range []time.Duration{0, time.Minute, 30 * time.Minute} {
		bucket := alerting.Rollup{Start: from.Add(offset), Counts: alerting.Counts{Runs: 1000, Failed: 1}}
		series.Buckets = append(series.Buckets, bucket)
	}
	panels := newChart(series, 10*time.Second).Panels
	failed, passed := panels[0].Boxes[0], panels[0].Boxes[1]
	if failed.Class != "bad" || failed.Height < 5 || failed.Height+passed.Height != chartHeight {
		t.Errorf("the bar has %+v and %+v", failed, passed)
	}
	if path := panels[1].Lines[0].Path; strings.Count(path, "M") != 2 {
		t.Errorf("the line should have two pieces: %s", path)
	}
}
