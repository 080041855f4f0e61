// Package totals asks what the runs of a service or journey add up to, over any range of time or for days in a zone.
//
// The status page, the dashboard and reports all ask here, so that their figures agree. [Over] is the usual way in,
// and [Midnights] gives the edges of days.
package totals

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// Reader answers queries. The store is one, and [ReaderOf] makes one of any history.
type Reader interface {
	// Totals returns the totals between each of the edges and the next.
	Totals(ctx context.Context, q Query, edges []time.Time) ([]Totals, error)
}

// Query selects the runs of a journey or, if Journey is empty, of a service.
type Query struct {
	Journey, Service string
	// Location narrows a journey's runs to those that a hub has had from there. They count as that location saw them, even
	// if they were outvoted or retracted. A single probe keeps no such totals.
	Location string
	// Measure asks for [Totals.Measures] too, which costs more than the counts.
	Measure bool
	// MostRuns, unless 0, bounds how many single runs are read to make edges exact. Beyond it, edges move as if those were pruned.
	MostRuns int
}

// Range is the time from From up to, but not including, To.
type Range struct{ From, To time.Time }

// Equal reports whether both ranges are the same time, in whatever zone.
func (r Range) Equal(other Range) bool { return r.From.Equal(other.From) && r.To.Equal(other.To) }

// Totals sums up the scheduled runs that started in a range.
type Totals struct {
	// Asked is the range that was asked for, and Covered the one that the counts are of. They differ where an edge lies
	// inside a stretch of which only the sum is kept: the edge then moves to the nearer end of that stretch. Neighbours
	// share their edge, so no run is counted twice. If nothing would be left of a query's whole range, it covers the stretch.
	// Covered never starts before the oldest day that is kept.
	Asked, Covered Range
	// Counts and Slow are of the runs that count towards uptime.
	alerting.Counts
	Slow int64
	// LeftOut counts the other scheduled runs by their reason. It is nil if there were none.
	LeftOut map[alerting.Excuse]int64
	// Since is the start of the first quarter of an hour with a run that counts, or zero if there was none. Where only hours
	// or days are kept, it is the start of one of those.
	Since time.Time
	// Measures is zero unless the query asked for it.
	Measures Measures
}

// Exact reports whether the counts are of just the range that was asked for.
func (t Totals) Exact() bool { return t.Asked.Equal(t.Covered) }

// Measures is what the runs that count towards uptime measured.
type Measures struct {
	// Covered is as [Totals.Covered]. It can be coarser, since measures take more room to keep than counts.
	Covered Range
	// The percentiles are of the runs' durations, to within 5%. They are 0 if no run has one.
	P50, P95, P99 time.Duration
	// Readiness is the lowest that the runs saw.
	Readiness alerting.Readiness
}

// Over returns the totals from one time up to another.
func Over(ctx context.Context, r Reader, q Query, from, to time.Time) (Totals, error) {
	all, err := r.Totals(ctx, q, []time.Time{from, to})
	if err != nil {
		return Totals{}, err
	}
	return all[0], nil
}

// Midnights returns the start of each day in a zone from the one that holds first, and the end of the one that holds last.
func Midnights(first, last time.Time, zone *time.Location) []time.Time {
	year, month, day := first.In(zone).Date()
	var edges []time.Time
	for ; len(edges) <= mostEdges; day++ {
		edge := StartOfDay(year, month, day, zone)
		edges = append(edges, edge)
		if edge.After(last) {
			break
		}
	}
	return slices.CompactFunc(edges, time.Time.Equal) // a zone that crosses the date line skips a day
}

// StartOfDay returns the first moment of a date in a zone, even where a change of clocks skips midnight or repeats it.
func StartOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	// Walk through the zone's offsets from a day earlier, to the first under which the clock reaches the date.
	at := midnight.Add(-24 * time.Hour).In(zone)
	for {
		_, offset := at.Zone()
		_, change := at.ZoneBounds()
		start := midnight.Add(-time.Duration(offset) * time.Second).In(zone)
		switch {
		case start.Before(at):
			return at
		case !change.After(at) || start.Before(change):
			return start
		}
		at = change
	}
}

const (
	mostEdges    = 10_000
	longestRange = 10_000 * 24 * time.Hour
)

// Begin checks the edges, and returns an empty Totals between each and the next. It is for those who implement [Reader].
func Begin(edges []time.Time) ([]Totals, error) {
	if len(edges) < 2 || !slices.IsSortedFunc(edges, time.Time.Compare) {
		return nil, errors.New("a range must not end before it starts")
	}
	if len(edges) > mostEdges || edges[len(edges)-1].Sub(edges[0]) > longestRange {
		return nil, errors.New("a range must be shorter than 10,000 days, and have fewer than 10,000 parts")
	}
	all := make([]Totals, len(edges)-1)
	for i := range all {
		all[i].Asked = Range{edges[i], edges[i+1]}
	}
	return all, nil
}

// LeaveOut adds to LeftOut.
func (t *Totals) LeaveOut(reason alerting.Excuse, runs int64) {
	if runs == 0 {
		return
	}
	if t.LeftOut == nil {
		t.LeftOut = map[alerting.Excuse]int64{}
	}
	t.LeftOut[reason] += runs
}
