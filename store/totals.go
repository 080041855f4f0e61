package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/probe/probe/internal/totals"
)

// Totals adds up the runs of a journey or service between each of the edges and the next.
//
// It starts from UTC days, and takes apart whatever has an edge inside it: a day into quarters or hours, and those into runs.
// It uses the parts only if they add up to the whole, so whatever has been pruned, or format 1 left out, does no harm.
func (s internalStore) Totals(ctx context.Context, q totals.Query, edges []time.Time) ([]totals.Totals, error) {
	all, err := totals.Begin(edges)
	if err != nil {
		return nil, err
	}
	key := keyOf(q.Journey, q.Service)
	if q.Location != "" {
		key = locatedKey(q.Journey, q.Location)
	}
	v, err := s.view(ctx, key)
	if err != nil {
		return nil, err
	}
	defer v.close()
	kept := keptOf(edges, time.Now())
	measured, err := v.sum(ctx, kept, q)
	counted := measured
	if err == nil && q.Measure && !slices.EqualFunc(measured.edges, kept, time.Time.Equal) {
		counted, err = v.sum(ctx, kept, totals.Query{MostRuns: q.MostRuns}) // counts alone are kept in finer parts
	}
	if err != nil {
		return nil, fmt.Errorf("add up the runs of %s: %w", v.key.owner(), err)
	}
	for i := range all {
		t, c := &all[i], &counted.tallies[i].counts
		t.Covered, t.Since = counted.covered(i, t.Asked.From.Location()), counted.since(i)
		t.Counts, t.Slow = c.counted(), int64(c[countSlow])
		for _, reason := range excuses[1:] {
			t.LeaveOut(reason, int64(c[countLeftOut(reason)]))
		}
		if m := &measured.tallies[i]; q.Measure {
			t.Measures = totals.Measures{
				Covered:   measured.covered(i, t.Asked.From.Location()),
				P50:       m.percentile(0.50),
				P95:       m.percentile(0.95),
				P99:       m.percentile(0.99),
				Readiness: m.readiness,
			}
		}
	}
	return all, nil
}

// keptOf moves the edges that lie before the oldest day that is kept to its start.
func keptOf(edges []time.Time, now time.Time) []time.Time {
	oldest := now.Add(-keepRecords).Truncate(day)
	kept := slices.Clone(edges)
	for i, edge := range kept {
		if edge.Before(oldest) {
			kept[i] = oldest
		}
	}
	return kept
}

// piece is a day, an hour, a quarter of an hour or, with no length, a run.
type piece struct {
	start  time.Time
	length time.Duration
	rollup
}

func (p *piece) end() time.Time { return p.start.Add(p.length) }

// summing shares pieces out among the ranges between edges.
type summing struct {
	view *view
	// measuring says that latencies and readiness are wanted, which quarters lack.
	measuring bool
	// room is how many more single runs may be read.
	room    int
	edges   []time.Time
	tallies []tally
	// earliest has the first piece of each range in which a run counts.
	earliest []*piece
	// asked is the length of all the ranges, before any edge moved.
	asked time.Duration
}

func (v *view) sum(ctx context.Context, edges []time.Time, q totals.Query) (*summing, error) {
	ranges := len(edges) - 1
	s := &summing{
		view: v, measuring: q.Measure, room: cmp.Or(q.MostRuns, math.MaxInt), asked: edges[ranges].Sub(edges[0]),
		edges: slices.Clone(edges), tallies: make([]tally, ranges), earliest: make([]*piece, ranges),
	}
	days, err := v.pieces(ctx, daily, edges[0], edges[ranges])
	if err != nil {
		return nil, err
	}
	return s, s.add(ctx, days)
}

func (s *summing) covered(i int, zone *time.Location) totals.Range {
	return totals.Range{From: s.edges[i].In(zone), To: s.edges[i+1].In(zone)}
}

// add takes pieces in the order of time. It starts with the latest, so that those get what room there is.
func (s *summing) add(ctx context.Context, pieces []piece) error {
	for i := range slices.Backward(pieces) {
		p := &pieces[i]
		if p.counts == (counts{}) {
			continue
		}
		if first, end := s.edgesInside(p); first < end {
			parts, err := s.partsOf(ctx, p)
			if err != nil {
				return err
			}
			if parts != nil {
				if err := s.add(ctx, parts); err != nil {
					return err
				}
				continue
			}
			s.moveEdges(p, first, end)
		}
		s.addWhole(p)
	}
	return nil
}

// firstAfter returns the position of the first edge after a time.
func (s *summing) firstAfter(t time.Time) int {
	return sort.Search(len(s.edges), func(i int) bool { return s.edges[i].After(t) })
}

// edgesInside returns the positions from first up to end, of the edges that may have runs of a piece on both sides.
func (s *summing) edgesInside(p *piece) (first, end int) {
	return s.firstAfter(p.start), min(s.firstAfter(p.end().Add(-1)), s.firstAfter(s.view.latest))
}

// moveEdges moves edges out of a piece that cannot be taken apart.
func (s *summing) moveEdges(p *piece, first, end int) {
	isUnderWay := p.end().After(s.view.latest)
	for i := first; i < end; i++ {
		s.edges[i] = s.edges[i].Round(p.length)
		if isUnderWay {
			s.edges[i] = p.start // its end has not come
		}
	}
	// A range that has shrunk to nothing gets the whole piece instead.
	if last := len(s.edges) - 1; s.edges[0].Equal(s.edges[last]) && s.asked > 0 {
		if first == 0 {
			s.edges[0] = p.start
		}
		if end > last {
			s.edges[last] = p.end()
		}
	}
}

func (s *summing) addWhole(p *piece) {
	i := s.firstAfter(p.start) - 1
	if i < 0 || i >= len(s.tallies) {
		return
	}
	if s.measuring {
		s.tallies[i].add(p.tally)
	} else {
		s.tallies[i].counts.add(p.counts)
	}
	if p.counts[countRuns] > 0 {
		s.earliest[i] = p
	}
}

// since is [totals.Totals.Since] of a range.
func (s *summing) since(i int) time.Time {
	p := s.earliest[i]
	if p == nil {
		return time.Time{}
	}
	start := p.start.Truncate(quarter)
	if parts := p.quarterPieces(); addUp(parts, p) {
		start = parts[slices.IndexFunc(parts, func(part piece) bool { return part.counts[countRuns] > 0 })].start
	}
	return slices.MaxFunc([]time.Time{start, s.edges[i]}, time.Time.Compare)
}

// partsOf takes a piece apart. It returns nil if not all of its parts are kept, or they are too many to read.
func (s *summing) partsOf(ctx context.Context, p *piece) (parts []piece, err error) {
	if p.length < day {
		if p.counts.scheduled() <= s.room {
			parts, err = s.view.runsIn(ctx, p)
			s.room -= len(parts)
		}
	} else if parts = p.quarterPieces(); !addUp(parts, p) && time.Since(p.end()) > keepHourly {
		return nil, nil // a day of format 1 without its hours. Asking for them would be most of the work for a year's days
	} else if s.measuring || !addUp(parts, p) {
		parts, err = s.view.pieces(ctx, hourly, p.start, p.end().Add(-1))
	}
	if err != nil || !addUp(parts, p) {
		return nil, err
	}
	return parts, nil
}

func addUp(parts []piece, whole *piece) bool {
	var sum counts
	for i := range parts {
		sum.add(parts[i].counts)
	}
	return sum == whole.counts
}

// quarterPieces returns the quarters of a day that had runs.
func (p *piece) quarterPieces() []piece {
	if len(p.quarters) == 0 {
		return nil
	}
	var q quarters
	q.unpack(p.quarters)
	parts := make([]piece, 0, len(q))
	for i := range q {
		if q[i] != (counts{}) {
			parts = append(parts, piece{p.start.Add(time.Duration(i) * quarter), quarter, rollup{tally: tally{counts: q[i]}}})
		}
	}
	return parts
}

// pieces returns the hours or days from the one that holds first to the one that holds last.
func (v *view) pieces(ctx context.Context, span int64, first, last time.Time) ([]piece, error) {
	length := time.Duration(span) * time.Hour
	rollups, err := v.rollups(ctx, span, first.Unix()/3600/span, last.Unix()/3600/span)
	pieces := make([]piece, len(rollups))
	for i, r := range rollups {
		pieces[i] = piece{first.Truncate(length).Add(time.Duration(i) * length).UTC(), length, r}
	}
	return pieces, err
}
