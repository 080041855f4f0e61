package dashboard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/totals"
	"github.com/probe/probe/web/internal/query"
)

func lastHour() query.Series {
	to := time.Now().Truncate(time.Minute).Add(2 * time.Minute)
	return query.Series{Window: query.Window{From: to.Add(-time.Hour), To: to, Step: time.Minute, Zone: time.UTC}}
}

func addBucket(series *query.Series, minute int, counts alerting.Counts, latency time.Duration) {
	from := series.From.Add(time.Duration(minute) * time.Minute)
	covered := totals.Range{From: from, To: from.Add(time.Minute)}
	measures := totals.Measures{Covered: covered, P50: latency, P95: latency, P99: latency}
	series.Buckets = append(series.Buckets, totals.Totals{Covered: covered, Counts: counts, Measures: measures})
}

func TestChartDrawsNoLatencyForRunsThatWereHeldBack(t *testing.T) {
	series := lastHour()
	addBucket(&series, 0, alerting.Counts{Runs: 1, Failed: 1}, 2*time.Second)
	addBucket(&series, 1, alerting.Counts{Runs: 6, Failed: 6}, 0)
	if path := newChart(series, 10*time.Second).Panels[1].Lines[0].Path; strings.Count(path, "L") != 1 {
		t.Errorf("the line should have one point: %s", path)
	}
}

func TestChartCallsOnlyACurrentReadingTheLatest(t *testing.T) {
	for want, change := range map[string]func(*query.Series){
		"latest 12, highest 900":  func(*query.Series) {},
		"highest 900; reads fail": func(s *query.Series) { s.Signals[0].Problem = "reads fail" },
		"hourly highs, up to 900": func(s *query.Series) { s.Hourly = true },
		"highest 900":             func(s *query.Series) { s.To = s.From.Add(30 * time.Minute) },
	} {
		series := lastHour()
		points := []query.Point{{At: series.From, Value: 900}, {At: series.From.Add(time.Minute), Value: 12}}
		series.Signals = []query.Signal{{Points: points, Format: func(value float64) string { return fmt.Sprint(value) }}}
		change(&series)
		if got := newChart(series, 10*time.Second).Panels[2].Summary; got != want {
			t.Errorf("the signal's panel says %q, want %q", got, want)
		}
	}
}

func TestChartShowsOneFailureAmongManyAndBreaksItsLinesAtAPause(t *testing.T) {
	series := lastHour()
	for _, minute := range []int{0, 1, 30} {
		addBucket(&series, minute, alerting.Counts{Runs: 1000, Failed: 1}, time.Second)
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

func TestTicksAreAtRoundTimesOnTheReadersClock(t *testing.T) {
	from := time.Date(2027, 3, 27, 9, 7, 11, 0, time.UTC) // Berlin's clocks change in the night after
	for _, c := range []struct {
		zone   string
		length time.Duration
		want   string
	}{
		{"UTC", 15 * time.Minute, "09:10, 09:15, 09:20"},
		{"Asia/Kathmandu", 6 * time.Hour, "16:00, 17:00, 18:00, 19:00, 20:00"},
		{"Europe/Berlin", day, "12:00, 18:00, 28 Mar, 06:00"},
		{"Asia/Kolkata", 7 * day, "28 Mar, 29 Mar, 30 Mar, 31 Mar, 1 Apr, 2 Apr, 3 Apr"},
		{"UTC", 90 * day, "1 Apr, 15 Apr, 1 May, 15 May, 1 Jun, 15 Jun"},
		{"UTC", 400 * day, "Jul 2027, Oct 2027, Jan 2028, Apr 2028"},
	} {
		zone, _ := query.ZoneNamed(c.zone)
		ticks := ticksOf(query.Window{From: from, To: from.Add(c.length), Zone: zone})
		if got := strings.Join(apijson.Each(ticks, func(t tick) string { return t.Label }), ", "); got != c.want {
			t.Errorf("%s in %s has the ticks %s", c.length, c.zone, got)
		}
	}
}

func TestBudgetIsNeverWholeAfterAFailure(t *testing.T) {
	for want, budget := range map[string]alerting.Budget{
		"100%":     {Left: 1},
		"99%":      {Left: 1 - 1e-12, Counts: alerting.Counts{Failed: 1}},
		"29%":      {Left: 0.29},
		"Under 1%": {Left: 0.004},
		"None":     {Left: -2},
	} {
		if got := budgetLeft(&budget); got != want {
			t.Errorf("%+v is shown as %s", budget, got)
		}
	}
	if got := budgetSpent(&alerting.Budget{Left: 0.9, Counts: alerting.Counts{Failed: 5}}); got != "5 runs failed, of about 50 allowed" {
		t.Errorf("a tenth of the budget is shown as %s", got)
	}
}

func TestTheCountOfIncidentsSaysWhichAReportWouldNotCount(t *testing.T) {
	outage, burn := alerting.Incident{Kind: alerting.Availability}, alerting.Incident{Kind: alerting.BudgetBurn}
	rows := []incidentRow{{outage, ""}, {outage, "partly retracted"}, {outage, "retracted"}, {burn, ""}}
	for count, want := range map[int]string{2: "", 3: "Includes 1 retracted", 4: "Includes 1 retracted and 1 other than outages"} {
		if got := describeUncounted(rows[:count]); got != want {
			t.Errorf("%d incidents: %q", count, got)
		}
	}
}
