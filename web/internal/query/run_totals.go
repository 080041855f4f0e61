package query

import (
	"context"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/totals"
)

// totalsFor returns the history itself if it has totals, as the store does. Any other is read by its runs or its rollups.
func (r *Reader) totalsFor(w Window, service alerting.ServiceStatus) totals.Reader {
	if _, hasTotals := r.history.(totals.Reader); hasTotals || w.Step >= time.Hour {
		return totals.ReaderOf(r.history)
	}
	return runTotals{r, service.Journeys}
}

// runTotals adds up every run of a service's journeys.
type runTotals struct {
	reader   *Reader
	journeys []alerting.JourneyStatus
}

func (t runTotals) Totals(ctx context.Context, q totals.Query, edges []time.Time) ([]totals.Totals, error) {
	all, err := totals.Begin(edges)
	if err != nil {
		return nil, err
	}
	journeys := t.journeys
	if q.Journey != "" {
		journeys = []alerting.JourneyStatus{{Name: q.Journey}}
	}
	durations := make([][]time.Duration, len(all))
	for _, j := range journeys {
		err := t.reader.eachRun(ctx, alerting.RunQuery{Journey: j.Name, Since: edges[0], Limit: LargestPage}, func(run alerting.Run) bool {
			i := sort.Search(len(edges), func(i int) bool { return edges[i].After(run.StartedAt) }) - 1
			if i >= 0 && i < len(all) && run.Trigger == checks.Scheduled && run.Target == "" {
				addRun(&all[i], &durations[i], run)
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	for i, sorted := range durations {
		slices.Sort(sorted)
		m := &all[i].Measures
		all[i].Covered, m.Covered = all[i].Asked, all[i].Asked
		m.P50, m.P95, m.P99 = percentile(sorted, 0.50), percentile(sorted, 0.95), percentile(sorted, 0.99)
	}
	return all, nil
}

func addRun(t *totals.Totals, durations *[]time.Duration, run alerting.Run) {
	counts := run.Tally()
	if run.Excuse != "" {
		t.LeaveOut(run.Excuse, counts.Runs)
		return
	}
	t.Add(counts)
	if run.Outcome == checks.Slow {
		t.Slow += counts.Runs
	}
	t.Measures.Readiness = t.Measures.Readiness.Lower(run.Readiness)
	if run.IsTimed() {
		*durations = append(*durations, run.Duration)
	}
}

func percentile(sorted []time.Duration, share float64) time.Duration {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[int(math.Ceil(share*float64(len(sorted))))-1]
}
