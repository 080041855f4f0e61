package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"
)

// The runs table has no index of chained runs. These find runs by their time all the same, from run_quarters and the journeys' chains.

// idsBetween returns the ids among which lie all the chained runs that started from one time up to another.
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

var errAllFound = errors.New("all the runs have been found")

// runsIn returns the runs of an hour or a quarter of an hour, as far as they are kept, in the order of time.
// It looks backwards for each journey's latest run, and follows its chain from there, until no run is missing.
func (v *view) runsIn(ctx context.Context, whole *piece) ([]piece, error) {
	ids, err := v.idsBetween(ctx, whole.start, whole.end())
	if err != nil {
		return nil, err
	}
	whose := `journey = (SELECT id FROM subjects WHERE kind = 0 AND name = ?3)`
	if v.key.kind == serviceSubject {
		whose = `outline IN (SELECT id FROM outlines WHERE document ->> 'service' = ?3)`
	}
	runs, err := v.straysIn(ctx, whole)
	if err != nil {
		return nil, err
	}
	if addUp(runs, whole) {
		ids = runIDs{}
	}
	var found counts
	for i := range runs {
		found.add(runs[i].counts)
	}
	followed := map[int64]bool{}
	err = eachRow(ctx, v.tx, func(rows *sql.Rows) error {
		var id, journey int64
		if err := rows.Scan(&id, &journey); err != nil || followed[journey] {
			return err
		}
		followed[journey] = true
		chain, err := v.chainIn(ctx, whole, runIDs{ids.first, id})
		for i := range chain {
			found.add(chain[i].counts)
		}
		runs = append(runs, chain...)
		if err == nil && found == whole.counts {
			return errAllFound
		}
		return err
	}, `SELECT id, journey FROM runs WHERE id BETWEEN ?1 AND ?2 AND `+whose+` AND `+chainedRows+` ORDER BY id DESC`,
		ids.first, ids.last, v.key.owner())
	if err != nil && !errors.Is(err, errAllFound) {
		return nil, err
	}
	slices.SortFunc(runs, func(a, b piece) int { return a.start.Compare(b.start) })
	return runs, nil
}

// chainIn follows a journey's runs from the last of the ids back to the first, and returns those that belong to a piece.
func (v *view) chainIn(ctx context.Context, whole *piece, ids runIDs) ([]piece, error) {
	const query = `WITH RECURSIVE chain AS (
			SELECT * FROM runs WHERE id = ?2
			UNION ALL
			SELECT earlier.* FROM chain r CROSS JOIN runs earlier ON earlier.id = r.id - r.back WHERE earlier.id >= ?1)
		SELECT ` + runColumns + ` FROM chain r ` + runJoins + ` WHERE r.started_at >= ?3 AND r.started_at < ?4`
	return v.runPieces(ctx, query, ids.first, ids.last, whole.start.UnixMilli(), whole.end().UnixMilli())
}

// runPieces reads rows of runColumns, and returns those that the view's subject has counted.
func (v *view) runPieces(ctx context.Context, query string, args ...any) (runs []piece, err error) {
	scanner := runScanner{}
	err = eachRow(ctx, v.tx, func(rows *sql.Rows) error {
		r, err := scanner.scan(rows)
		hasMoved := v.key.kind == serviceSubject && r.Service != v.key.name
		isElsewhere := v.key.kind == locatedSubject && v.key != locatedKey(r.Journey, r.Location)
		if !isTallied(&r) || hasMoved || isElsewhere {
			return err
		}
		run := piece{start: r.StartedAt}
		if v.key.kind == locatedSubject {
			run.count(asSeenThere(&r))
		} else {
			run.count(&r)
		}
		runs = append(runs, run)
		return err
	}, query, args...)
	return runs, err
}

// runSoonAfter returns the id of a chained run of a journey that was stored soon after all that started before a time.
// It returns 0 if there is none nearby. The journey then runs seldom or no more, and its chain is short.
func (s *Store) runSoonAfter(ctx context.Context, journey string, at time.Time) (id int64, err error) {
	const nearby = 200_000
	v, err := s.view(ctx, subjectKey{journeySubject, journey})
	if err != nil {
		return 0, err
	}
	defer v.close()
	ids, err := v.idsBetween(ctx, time.Unix(0, 0), at)
	if err != nil || ids.last == 0 {
		return 0, err
	}
	const query = `SELECT coalesce((SELECT id FROM (SELECT id, journey, back_bad FROM runs WHERE id > ? ORDER BY id LIMIT ?)
		WHERE journey = ? AND ` + chainedRows + `), 0)`
	err = v.tx.QueryRowContext(ctx, query, ids.last, nearby, v.subject.id).Scan(&id)
	return id, err
}
