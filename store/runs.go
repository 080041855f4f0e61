package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// Runs returns a journey's runs, newest first, without their answers. On a hub, ids need not follow that order.
func (s *Store) Runs(ctx context.Context, q alerting.RunQuery) ([]alerting.Run, error) {
	journey, ok := s.history.lookUp(subjectKey{journeySubject, q.Journey})
	if !ok {
		return nil, nil
	}
	search := s.runsByID
	if s.history.isHub.Load() {
		search = s.runsByTime
	}
	runs, err := search(ctx, journey, q)
	if err != nil {
		return nil, fmt.Errorf("read the runs of %s: %w", q.Journey, err)
	}
	return runs, nil
}

func (s *Store) runsByID(ctx context.Context, journey subject, q alerting.RunQuery) ([]alerting.Run, error) {
	start, fallback := journey.lastRun, journey.lastBad
	if q.Before != 0 {
		start, fallback = q.Before, 0
	} else if q.OnlyBad {
		start = journey.lastBad
	}
	until := int64(math.MaxInt64)
	if !q.Until.IsZero() {
		until = q.Until.UnixMilli()
	}
	if q.Before == 0 && !q.Until.IsZero() {
		nearer, err := s.runSoonAfter(ctx, q.Journey, q.Until)
		if err != nil {
			return nil, err
		}
		// A run that has come since the look-up of the journey is no nearer.
		if nearer != 0 && nearer < start {
			start = nearer
		}
	}
	isThere := func(row string) string {
		return `(:location = '' OR :location IS (SELECT document ->> 'location' FROM outlines WHERE id = ` + row + `.outline))`
	}
	// Passing runs are pruned before the others, so where the full chain breaks off, the chain of bad runs goes on.
	// The chain carries whole rows, since each lies on a page of its own that a second visit would read again.
	runs, err := queryRuns(ctx, s.prepared, `
		WITH RECURSIVE chain AS (
			SELECT *, 0 AS taken FROM runs WHERE id = coalesce((SELECT id FROM runs WHERE id = :start), :fallback)
			UNION ALL
			SELECT earlier.*, r.taken + (earlier.started_at < :until AND `+isThere("earlier")+`) FROM chain r CROSS JOIN runs earlier
			ON earlier.id = coalesce((SELECT p.id FROM runs p WHERE NOT :only_bad AND p.id = r.id - r.back), r.id - r.back_bad)
			WHERE r.started_at >= :since AND r.taken < :limit)
		SELECT `+runColumns+` FROM chain r `+runJoins+`
		WHERE r.journey = :journey AND r.id != :before AND r.started_at >= :since AND r.started_at < :until AND `+isThere("r"),
		sql.Named("journey", journey.id),
		sql.Named("start", start),
		sql.Named("fallback", fallback),
		sql.Named("before", q.Before),
		sql.Named("since", q.Since.UnixMilli()),
		sql.Named("until", until),
		sql.Named("only_bad", q.OnlyBad),
		sql.Named("location", q.Location),
		sql.Named("limit", max(q.Limit, 0)))
	if err != nil {
		return nil, err
	}
	// The rows come in the chain's order in practice, but SQL does not promise that.
	slices.SortFunc(runs, func(a, b alerting.Run) int { return cmp.Compare(b.ID, a.ID) })
	return runs[:min(len(runs), max(q.Limit, 0))], nil
}

// Run returns one run, with any answers that are kept for it. ok is false if there is none with that id.
func (s *Store) Run(ctx context.Context, id int64) (run alerting.Run, ok bool, err error) {
	run, ok, err = oneRun(ctx, s.reader, id)
	if ok {
		err = s.addAnswers(ctx, &run)
	}
	return run, ok, err
}

func oneRun(ctx context.Context, db querier, id int64) (run alerting.Run, ok bool, err error) {
	runs, err := queryRuns(ctx, db, `SELECT `+runColumns+` FROM runs r `+runJoins+` WHERE r.id = ?`, id)
	if err != nil || len(runs) == 0 {
		return alerting.Run{}, false, err
	}
	return runs[0], true, nil
}

func queryRuns(ctx context.Context, db querier, query string, args ...any) ([]alerting.Run, error) {
	var runs []alerting.Run
	scanner := runScanner{}
	err := eachRow(ctx, db, func(rows *sql.Rows) error {
		r, err := scanner.scan(rows)
		if len(runs) == cap(runs) {
			runs = slices.Grow(runs, len(runs)+1) // runs are large, and append would copy them many times over
		}
		runs = append(runs, r)
		return err
	}, query, args...)
	return runs, err
}

func runsWithIDs(ctx context.Context, db querier, ids []int64) ([]alerting.Run, error) {
	return queryRuns(ctx, db, `SELECT `+runColumns+` FROM json_each(?) CROSS JOIN runs r ON r.id = value `+runJoins, document(ids))
}

// lastResults reads each journey's latest run: on a hub, the latest from each location that was not late.
// It leaves out a run at a pod, and one that probe's own network spoilt.
func (s *Store) lastResults(ctx context.Context) ([]checks.Result, error) {
	ids := s.history.lastIDs(func(e *ends) int64 {
		if s.history.isHub.Load() {
			return e.lastFresh
		}
		return e.lastRun
	})
	slices.Sort(ids)
	// Read all at once, the runs would take more memory than probe needs at any later time.
	const runsAtOnce = 250
	results := slices.Grow([]checks.Result(nil), len(ids))
	for some := range slices.Chunk(ids, runsAtOnce) {
		runs, err := runsWithIDs(ctx, s.reader, some)
		if err != nil {
			return nil, err
		}
		for _, r := range runs {
			if r.Target == "" && r.Excuse != alerting.OwnNetwork {
				results = append(results, r.Result)
			}
		}
	}
	return results, nil
}
