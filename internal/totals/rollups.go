package totals

import (
	"context"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// History is what every history has.
type History interface {
	Rollups(ctx context.Context, q alerting.RollupQuery) ([]alerting.Rollup, error)
}

// ReaderOf returns the history itself if it is a [Reader]. Any other is read in whole hours or UTC days.
func ReaderOf(history History) Reader {
	if reader, ok := history.(Reader); ok {
		return reader
	}
	return rollupReader{history}
}

type rollupReader struct{ history History }

func (r rollupReader) Totals(ctx context.Context, q Query, edges []time.Time) ([]Totals, error) {
	const day, hoursReach = 24 * time.Hour, 92 * 24 * time.Hour
	all, err := Begin(edges)
	if err != nil {
		return nil, err
	}
	from, to := edges[0], edges[len(edges)-1]
	splitsADay := slices.ContainsFunc(edges, func(edge time.Time) bool { return !edge.Truncate(day).Equal(edge) })
	step := day
	if splitsADay && time.Since(from) < hoursReach && to.Sub(from) < hoursReach {
		step = time.Hour
	}
	selected := alerting.RollupQuery{Journey: q.Journey, Service: q.Service, Daily: step == day, From: from, To: to.Add(-1)}
	if to.Equal(from) {
		selected.To = to
	}
	rollups, err := r.history.Rollups(ctx, selected)
	if err != nil {
		return nil, err
	}
	for i := range all {
		t := &all[i]
		t.Covered = Range{t.Asked.From.Round(step), t.Asked.To.Round(step)}
		for ; len(rollups) > 0 && rollups[0].Start.Before(t.Covered.To); rollups = rollups[1:] {
			if !rollups[0].Start.Before(t.Covered.From) {
				t.addRollup(rollups[0])
			}
			// Percentiles cannot be added, so only a range of one rollup has them.
			if one := rollups[0]; q.Measure && t.Covered.Equal(Range{one.Start, one.Start.Add(step)}) {
				t.Measures = Measures{t.Covered, one.P50, one.P95, one.P99, one.Readiness}
			}
		}
	}
	return all, nil
}

func (t *Totals) addRollup(r alerting.Rollup) {
	t.Add(r.Counts)
	t.Slow += r.Slow
	t.LeaveOut(alerting.InMaintenance, r.Maintenance)
	if t.Since.IsZero() && r.Runs > 0 {
		t.Since = r.Start
	}
}
