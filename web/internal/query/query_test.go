package query

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/refusal"
)

func params(query string) *Params {
	return ParamsOf(httptest.NewRequest(http.MethodGet, "/?"+query, nil))
}

// records is a monitor and a history, with the methods that these tests reach.
type records struct {
	Monitor
	History
	runs         []alerting.Run
	open, stored []alerting.Incident
}

func (r *records) OpenIncidents() []alerting.Incident { return r.open }

func (r *records) Runs(_ context.Context, q alerting.RunQuery) ([]alerting.Run, error) {
	return r.runs[:min(len(r.runs), q.Limit)], nil
}

func (r *records) Incidents(_ context.Context, q alerting.IncidentQuery) ([]alerting.Incident, error) {
	return slices.Clone(r.stored[:min(len(r.stored), q.Limit)]), nil
}

func (r *records) reader() *Reader {
	return NewReader(r, r, func(context.Context, string, time.Time, bool) ([]Signal, error) { return nil, nil })
}

func TestPagesOfAListJoinUp(t *testing.T) {
	all := []int{1, 2, 3, 4, 5, 6}
	for limit := 1; limit <= len(all)+1; limit++ {
		var joined []int
		var page Page[int]
		for range (len(all) + limit - 1) / limit {
			var err error
			if page, err = PageOf(params(fmt.Sprintf("limit=%d&cursor=%s", limit, page.Next)), all); err != nil {
				t.Fatal(err)
			}
			joined = append(joined, page.Items...)
		}
		if !slices.Equal(joined, all) || page.Next != "" {
			t.Errorf("limit %d: %v, and then the cursor %q", limit, joined, page.Next)
		}
	}
}

func TestFirstBadParameterIsNamed(t *testing.T) {
	for query, want := range map[string]string{
		"limit=0&only=good": `limit must be a whole number from 1 to 1000000, not "0"`,
		"cursor=-1":         `cursor must be the next_cursor of an earlier answer, not "-1"`,
		"since=today":       `since must be a time such as 2027-01-31T22:00:00Z, not "today"`,
		"only=good":         `only must be one of bad, not "good"`,
	} {
		_, err := (&records{}).reader().Runs(t.Context(), params(query), "buy", 10)
		if refused, ok := errors.AsType[*refusal.Error](err); !ok || refused.Kind != refusal.KindInvalid || refused.Message != want {
			t.Errorf("%s: %v", query, err)
		}
	}
}

func TestOpenIncidentIsListedAsTheMonitorHasIt(t *testing.T) {
	r := &records{
		open:   []alerting.Incident{{ID: "a", Title: "current"}},
		stored: []alerting.Incident{{ID: "a", Title: "stale", OpenedAt: time.UnixMilli(2000)}, {ID: "b"}},
	}
	page, err := r.reader().Incidents(t.Context(), params("limit=1"), 10)
	if err != nil || len(page.Items) != 1 || page.Items[0].Title != "current" || page.Next != "2000-a" {
		t.Errorf("%+v, %v", page, err)
	}
}

func TestHeldRunsCountAsFailedButHaveNoLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := checks.Result{StartedAt: time.Now(), Trigger: checks.Scheduled, Outcome: checks.Fail, Duration: time.Second}
		held := sent
		held.Duration = 0
		held.Failure = &checks.Failure{Class: checks.ClassHeld}
		r := &records{runs: []alerting.Run{{Result: held}, {Result: held}, {Result: sent}}}

		service := alerting.ServiceStatus{Journeys: []alerting.JourneyStatus{{Name: "buy"}}}
		series, err := r.reader().Series(t.Context(), params(""), service, params("range=1h").Window(time.UTC))
		if err != nil {
			t.Fatal(err)
		}
		if last := series.Buckets[60]; last.Failed != 3 || last.Measures.P50 != time.Second {
			t.Errorf("the last bucket is %+v", last)
		}
	})
}

func TestShortSpanIsSummedUpFromScheduledRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &records{}
		add := func(trigger checks.Trigger, outcome checks.Outcome, took time.Duration) {
			result := checks.Result{StartedAt: time.Now(), Trigger: trigger, Outcome: outcome, Duration: took}
			r.runs = append(r.runs, alerting.Run{Result: result})
		}
		add(checks.Scheduled, checks.Fail, 3*time.Second)
		add(checks.Scheduled, checks.Pass, time.Second)
		add(checks.Scheduled, checks.Slow, 2*time.Second)
		add(checks.Manual, checks.Fail, time.Minute)

		service := alerting.ServiceStatus{Journeys: []alerting.JourneyStatus{{Name: "buy"}}}
		series, err := r.reader().Series(t.Context(), params(""), service, params("range=1h").Window(time.UTC))
		if err != nil || len(series.Buckets) != 61 {
			t.Fatalf("%d buckets, %v", len(series.Buckets), err)
		}
		last := series.Buckets[60]
		if last.Runs != 3 || last.Failed != 1 || last.Slow != 1 ||
			last.Measures.P50 != 2*time.Second || last.Measures.P99 != 3*time.Second {
			t.Errorf("the last bucket is %+v", last)
		}
	})
}
