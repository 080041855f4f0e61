package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/probe/probe/internal/totals"
)

// Totals adds up the runs of a journey or service between each of the edges and the next.
//
// It starts from UTC days, and takes apart whatever has an edge inside it: a day into quarters or hours, and those into runs.
// It uses the parts only if they add up to the whole. So it need not know what has been pruned, or what format 1 left out.
func (s *Store) Totals(ctx context.Context, q totals.Query, edges []time.Time) ([]totals.Totals, error) {
	all, err := totals.Begin(edges)
	if err != nil {
		return nil, err
	}
	v, err := s.view(ctx, keyOf(q.Journey, q.Service))
	if err != nil {
		return nil, err
	}
	defer v.close()
	kept := keptOf(edges, time.Now())
	counted, err := v.sum(ctx, kept, false)
	measured := counted
	if err == nil && q.Measure {
		measured, err = v.sum(ctx, kept, true)
	}
	if err != nil {
		return nil, fmt.Errorf("add up the runs of %s: %w", v.key.name, err)
	}
	for i := range all {
		t, c := &all[i], &counted.tallies[i].counts
		t.Covered, t.Since = counted.covered(i, t.Asked.From.Location()), counted.since[i]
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

// summing shares pieces out among the ranges between edges.
type summing struct {
	view *view
	// measuring says that latencies and readiness are wanted, which quarters lack.
	measuring bool
	edges     []time.Time
	tallies   []tally
	since     []time.Time
}

func (v *view) sum(ctx context.Context, edges []time.Time, measuring bool) (*summing, error) {
	ranges := len(edges) - 1
	s := &summing{v, measuring, slices.Clone(edges), make([]tally, ranges), make([]time.Time, ranges)}
	days, err := v.pieces(ctx, daily, edges[0], edges[ranges])
	if err != nil {
		return nil, err
	}
	return s, s.add(ctx, days)
}

func (s *summing) covered(i int, zone *time.Location) totals.Range {
	return totals.Range{From: s.edges[i].In(zone), To: s.edges[i+1].In(zone)}
}

// add takes pieces in the order of time.
func (s *summing) add(ctx context.Context, pieces []piece) error {
	for i := range pieces {
		p := &pieces[i]
		if p.counts == (counts{}) {
			continue
		}
		if inside := s.edgesInside(p); len(inside) > 0 {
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
			for i, edge := range inside {
				inside[i] = edge.Round(p.length)
			}
		}
		s.addWhole(p)
	}
	return nil
}

// firstAfter returns the position of the first edge after a time.
func (s *summing) firstAfter(t time.Time) int {
	return sort.Search(len(s.edges), func(i int) bool { return s.edges[i].After(t) })
}

func (s *summing) edgesInside(p *piece) []time.Time {
	first := s.firstAfter(p.start)
	return s.edges[first:max(first, s.firstAfter(p.start.Add(p.length-1)))]
}

func (s *summing) addWhole(p *piece) {
	i := s.firstAfter(p.start) - 1
	if i < 0 || i >= len(s.tallies) {
		return
	}
	if s.measuring {
		s.tallies[i].add(p.tally)
		return
	}
	s.tallies[i].counts.add(p.counts)
	if s.since[i].IsZero() && p.counts[countRuns] > 0 {
		s.since[i] = p.start.Truncate(quarter)
		if parts := p.quarterPieces(); addUp(parts, p) {
			s.since[i] = parts[slices.IndexFunc(parts, func(part piece) bool { return part.counts[countRuns] > 0 })].start
		}
		if s.since[i].Before(s.edges[i]) {
			s.since[i] = s.edges[i]
		}
	}
}

// partsOf takes a piece apart. It returns nil if not all of its parts are kept.
func (s *summing) partsOf(ctx context.Context, p *piece) (parts []piece, err error) {
	end := p.start.Add(p.length)
	if p.length < day {
		parts, err = s.view.runs(ctx, p.start, end)
	} else if parts = p.quarterPieces(); s.measuring || !addUp(parts, p) {
		parts, err = s.view.pieces(ctx, hourly, p.start, end.Add(-1))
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

// runs returns the subject's runs that started in whole quarters of an hour, as far as they are kept.
func (v *view) runs(ctx context.Context, from, to time.Time) ([]piece, error) {
	ids, err := v.idsBetween(ctx, from, to)
	if err != nil {
		return nil, err
	}
	whose := `r.journey = (SELECT id FROM subjects WHERE kind = 0 AND name = ?)`
	if v.key.kind == serviceSubject {
		whose = `r.outline IN (SELECT id FROM outlines WHERE document ->> 'service' = ?)`
	}
	var pieces []piece
	scanner := runScanner{}
	err = eachRow(ctx, v.tx, func(rows *sql.Rows) error {
		r, err := scanner.scan(rows)
		if isTallied(&r) {
			p := piece{start: r.StartedAt}
			p.count(&r)
			pieces = append(pieces, p)
		}
		return err
	}, `SELECT `+runColumns+` FROM runs r `+runJoins+` WHERE r.id BETWEEN ? AND ? AND `+whose+` AND r.started_at >= ? AND r.started_at < ?`,
		ids.first, ids.last, v.key.name, from.UnixMilli(), to.UnixMilli())
	slices.SortFunc(pieces, func(a, b piece) int { return a.start.Compare(b.start) })
	return pieces, err
}

// idsBetween returns the ids among which lie all the runs that started from one time up to another.
func (v *view) idsBetween(ctx context.Context, from, to time.Time) (ids runIDs, err error) {
	first, last := quarterOf(from), quarterOf(to.Add(-1))
	const query = `SELECT coalesce(min(first_run), 0), coalesce(max(last_run), 0) FROM run_quarters WHERE quarter BETWEEN ? AND ?`
	err = v.tx.QueryRowContext(ctx, query, first, last).Scan(&ids.first, &ids.last)
	for q, recent := range v.recent {
		if first <= q && q <= last {
			ids = ids.with(recent.first).with(recent.last)
		}
	}
	return ids, err
}
