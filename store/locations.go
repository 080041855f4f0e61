package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
)

// locationMark parts the journey from the location in the name of a locatedSubject.
const locationMark = "\x1f"

func locatedKey(journey, location string) subjectKey {
	return subjectKey{locatedSubject, journey + locationMark + location}
}

// owner is the name of the journey or service.
func (k subjectKey) owner() string {
	if k.kind != locatedSubject {
		return k.name
	}
	return k.name[:strings.LastIndex(k.name, locationMark)]
}

// asSeenThere returns a run as it counts for its location, whatever other locations or an operator have made of it.
func asSeenThere(r *alerting.Run) *alerting.Run {
	isOverruled := r.Excuse == alerting.Outvoted || r.Excuse == alerting.Retracted
	if !isOverruled && r.StandsFor == 0 {
		return r
	}
	seen := *r // only a run that counted stands for others, so it has no other excuse
	seen.Excuse, seen.StandsFor = "", 0
	return &seen
}

// runPlace is where a run stands in the order of time.
type runPlace struct{ startedAt, id int64 }

func placeOf(r alerting.Run) runPlace { return runPlace{r.StartedAt.UnixMilli(), r.ID} }

func (p runPlace) compare(other runPlace) int {
	return cmp.Or(cmp.Compare(p.startedAt, other.startedAt), cmp.Compare(p.id, other.id))
}

// wantedRun is the SQL condition that the row r fits a query.
const wantedRun = `r.started_at >= :since AND r.started_at <= :end_at AND (r.started_at < :end_at OR r.id < :end_id)
	AND (r.outcome != 0 OR NOT :only_bad)
	AND (:location = '' OR :location IS (SELECT document ->> 'location' FROM outlines WHERE id = r.outline))`

// hubSearch is a query for runs whose ids need not follow their times.
type hubSearch struct {
	alerting.RunQuery
	journey int64
	chain   ends
	// end is where the page before has ended. since rises once enough runs have been found.
	end   runPlace
	since int64
	found []runPlace
}

func (h *hubSearch) add(p runPlace) {
	if h.found = append(h.found, p); len(h.found)%h.Limit == 0 {
		h.keepNewest()
		h.since = h.found[h.Limit-1].startedAt
	}
}

func (h *hubSearch) keepNewest() {
	slices.SortFunc(h.found, func(a, b runPlace) int { return b.compare(a) })
	h.found = h.found[:min(len(h.found), h.Limit)]
}

func (h *hubSearch) args(more ...any) []any {
	return append(more, sql.Named("since", h.since), sql.Named("end_at", h.end.startedAt), sql.Named("end_id", h.end.id),
		sql.Named("only_bad", h.OnlyBad), sql.Named("location", h.Location))
}

// runsByTime is [Store.Runs] for a hub. It merges the journey's chain with its strays.
func (s *Store) runsByTime(ctx context.Context, journey subject, q alerting.RunQuery) ([]alerting.Run, error) {
	h := &hubSearch{RunQuery: q, end: runPlace{millisOr(q.Until, math.MaxInt64), 0}, since: q.Since.UnixMilli()}
	if q.Limit <= 0 {
		return nil, nil
	}
	if q.Before != 0 {
		before, ok, err := oneRun(ctx, s.reader, q.Before)
		if !ok {
			return nil, err
		}
		h.end = slices.MinFunc([]runPlace{h.end, placeOf(before)}, runPlace.compare)
	}
	h.journey, h.chain = journey.id, journey.ends
	// What the first search finds spares the second from looking far back.
	searches := []func(context.Context, *hubSearch) error{s.searchChain, s.searchStrays}
	if q.Location != "" {
		located, ok := s.history.lookUp(locatedKey(q.Journey, q.Location))
		if !ok {
			return nil, nil
		}
		h.chain = located.ends
		slices.Reverse(searches) // after a cut, the chain has only the other locations' runs
	}
	for _, search := range searches {
		if err := search(ctx, h); err != nil {
			return nil, err
		}
	}

	h.keepNewest()
	ids := make([]int64, len(h.found))
	for i := range ids {
		ids[i] = h.found[i].id
	}
	runs, err := runsWithIDs(ctx, s.prepared, ids)
	slices.SortFunc(runs, func(a, b alerting.Run) int { return placeOf(b).compare(placeOf(a)) })
	return runs, err
}

func (s *Store) searchStrays(ctx context.Context, h *hubSearch) error {
	const query = `SELECT started_at, id FROM runs r WHERE journey = :journey AND ` + strayRows + ` AND ` + wantedRun + `
		ORDER BY started_at DESC, id DESC LIMIT :limit`
	return eachRow(ctx, s.prepared, func(rows *sql.Rows) error {
		var p runPlace
		err := rows.Scan(&p.startedAt, &p.id)
		h.add(p)
		return err
	}, query, h.args(sql.Named("journey", h.journey), sql.Named("limit", h.Limit))...)
}

// searchChain follows the chain until no earlier run of it can be among the newest that are wanted.
func (s *Store) searchChain(ctx context.Context, h *hubSearch) error {
	chain := h.chain
	start := chain.lastRun
	if h.OnlyBad {
		start = chain.lastBad
	}
	if h.end.startedAt != math.MaxInt64 {
		nearer, err := s.runSoonAfter(ctx, h.Journey, time.UnixMilli(h.end.startedAt+1))
		if err != nil {
			return err
		}
		if nearer != 0 && nearer < start {
			start = nearer
		}
	}
	// SQLite follows the chain only as far as its rows are read.
	const query = `WITH RECURSIVE chain AS (
			SELECT id, back, back_bad, started_at, outcome, outline FROM runs
			WHERE id = coalesce((SELECT id FROM runs WHERE id = :start), :fallback)
			UNION ALL
			SELECT e.id, e.back, e.back_bad, e.started_at, e.outcome, e.outline FROM chain r CROSS JOIN runs e
			ON e.id = coalesce((SELECT p.id FROM runs p WHERE NOT :only_bad AND p.id = r.id - r.back), r.id - r.back_bad)
			WHERE e.id >= :first)
		SELECT started_at, id, ` + wantedRun + ` FROM chain r`
	err := eachRow(ctx, s.prepared, func(rows *sql.Rows) error {
		var p runPlace
		var isWanted bool
		if err := rows.Scan(&p.startedAt, &p.id, &isWanted); err != nil {
			return err
		}
		if p.startedAt+chainSlack.Milliseconds() < h.since {
			return errAllFound
		}
		if isWanted {
			h.add(p)
		}
		return nil
	}, query, h.args(sql.Named("start", start), sql.Named("fallback", chain.lastBad), sql.Named("first", chain.firstRun))...)
	if errors.Is(err, errAllFound) {
		return nil
	}
	return err
}
