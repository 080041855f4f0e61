package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// A retracted run is changed where it lies: in its row, and in the hourly and daily rollups of its journey and service.
// So whatever reads runs or totals needs to know nothing of retractions. The table retracted_runs keeps what each run
// had added to the totals, so that it can be put back exactly, even after the run itself has been pruned.

// retractedRun is a row of retracted_runs. Without an id, it stands for several runs that had been pruned.
type retractedRun struct {
	id                   sql.NullInt64
	journey, service     string
	startedAt            int64
	failed, slow, leaked int32
	latencyBin           sql.NullInt32
}

const retractedColumns = `run, journey, service, started_at, failed, slow, leaked, latency_bin`

func retractedRunOf(id int64, r *alerting.Run) retractedRun {
	x := retractedRun{
		id: sql.NullInt64{Int64: id, Valid: true}, journey: r.Journey, service: r.Service, startedAt: r.StartedAt.UnixMilli(),
		latencyBin: sql.NullInt32{Int32: binOf(r.Duration), Valid: r.IsTimed()},
	}
	counts := r.Tally()
	if r.Outcome == checks.Slow {
		x.slow = int32(counts.Runs)
	} else {
		x.failed, x.leaked = int32(counts.Runs), int32(counts.Leaked)
	}
	return x
}

func (x retractedRun) insert(ctx context.Context, tx *sql.Tx) error {
	const query = `INSERT INTO retracted_runs (` + retractedColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`
	_, err := tx.ExecContext(ctx, query, x.id, x.journey, x.service, x.startedAt, x.failed, x.slow, x.leaked, x.latencyBin)
	return err
}

// change is what putting the runs back (sign 1) or taking them out (sign -1) adds to a tally.
func (x retractedRun) change(sign int32) tally {
	var t tally
	t.counts[countRuns] = sign * (x.failed + x.slow)
	t.counts[countFailed], t.counts[countSlow], t.counts[countLeaked] = sign*x.failed, sign*x.slow, sign*x.leaked
	t.counts[countLeftOut(alerting.Retracted)] = -t.counts[countRuns]
	if x.latencyBin.Valid {
		t.addLatency(x.latencyBin.Int32, sign)
	}
	return t
}

// amendment is a change to a service's counts, which the error budgets in memory have yet to follow.
type amendment struct {
	service string
	at      time.Time
	alerting.Counts
}

// recounting is one transaction that brings the runs and the rollups into line with the retractions.
type recounting struct {
	tx      *sql.Tx
	history *history
	// changes has what is yet to be added to the rollups, by subject and quarter.
	changes    map[subjectQuarter]*tally
	amendments []amendment
}

type subjectQuarter struct{ subject, quarter int64 }

const uncovered = `FROM retracted_runs AS x WHERE NOT EXISTS (SELECT 1 FROM retractions r WHERE ` + covers + `)`

// followRetractions recounts if a batch that has been written calls for it. A failure is tried again later, and is
// no failure of the batch: incidents and runs must go on being stored.
func (s *Store) followRetractions(ctx context.Context, b *batch) {
	if s.isRecountDue() || slices.ContainsFunc(b.statements, func(st statement) bool { return st.recounts }) {
		s.tryRecount(ctx)
	}
}

// finishRetractions does what a crash cut off. Error budgets are seeded afterwards, so they need no amendments.
func (s *Store) finishRetractions(ctx context.Context) {
	s.tryRecount(ctx)
	s.amendments = nil
}

func (s *Store) isRecountDue() bool {
	at := s.recountAt.Load()
	return at != nil && time.Now().After(*at)
}

// OwesRecount reports whether the totals have failed to follow a retraction or its undoing. The store keeps trying.
func (s internalStore) OwesRecount() bool { return s.recountAt.Load() != nil }

func (s *Store) tryRecount(ctx context.Context) {
	const retryAfter = 30 * time.Second
	if err := s.recount(ctx); err != nil {
		s.noteDamage(err)
		s.recountAt.Store(new(time.Now().Add(retryAfter)))
		s.logger.Error("uptime does not follow a retraction yet; will try again", "error", err)
		return
	}
	s.recountAt.Store(nil)
}

// recount does all that the retractions call for, or nothing, so it can be repeated after an error or a crash.
// Only the writer calls it.
func (s *Store) recount(ctx context.Context) error {
	var due bool
	const query = `SELECT EXISTS (SELECT 1 FROM retractions WHERE NOT applied) OR EXISTS (SELECT 1 ` + uncovered + `)`
	if err := s.writer.QueryRowContext(ctx, query).Scan(&due); err != nil || !due {
		return err
	}
	// After this, no run is counted in memory, and none will be counted again after a crash.
	if err := s.history.checkpoint(ctx, s.writer); err != nil {
		return err
	}
	c := &recounting{history: s.history, changes: map[subjectQuarter]*tally{}}
	err := transact(ctx, s.writer, func(tx *sql.Tx) error {
		c.tx = tx
		if err := c.putBackUncovered(ctx); err != nil {
			return err
		}
		return c.applyPending(ctx)
	})
	if err != nil {
		return fmt.Errorf("recount the runs of a retraction: %w", err)
	}
	s.amend(c.amendments)
	return nil
}

func (s *Store) amend(amendments []amendment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.amendments = append(s.amendments, amendments...)
}

// putBackUncovered restores the runs whose retraction has been undone or cut short, unless another covers them.
func (c *recounting) putBackUncovered(ctx context.Context) error {
	const restore = `UPDATE runs SET excuse = 0 WHERE id IN (SELECT run ` + uncovered + `)`
	if _, err := c.tx.ExecContext(ctx, restore); err != nil {
		return err
	}
	err := eachRow(ctx, c.tx, func(rows *sql.Rows) error {
		var x retractedRun
		err := rows.Scan(&x.id, &x.journey, &x.service, &x.startedAt, &x.failed, &x.slow, &x.leaked, &x.latencyBin)
		c.note(x, 1)
		return err
	}, `DELETE `+uncovered+` RETURNING `+retractedColumns)
	if err != nil {
		return err
	}
	return c.writeRollups(ctx)
}

func (c *recounting) applyPending(ctx context.Context) error {
	pending, err := documents[alerting.Retraction](ctx, c.tx, `SELECT document FROM retractions WHERE NOT applied ORDER BY since`)
	if err != nil {
		return err
	}
	for _, r := range pending {
		var uncertain int64
		for _, journey := range r.Journeys {
			left, err := c.takeOutJourney(ctx, r, journey)
			if err != nil {
				return err
			}
			uncertain += left
		}
		const done = `UPDATE retractions SET applied = true, uncertain = ? WHERE id = ?`
		if _, err := c.tx.ExecContext(ctx, done, uncertain, r.ID()); err != nil {
			return err
		}
	}
	return nil
}

// takeOutJourney returns how many pruned failures it had to leave in.
func (c *recounting) takeOutJourney(ctx context.Context, r alerting.Retraction, name string) (uncertain int64, err error) {
	journey := c.history.subjects[subjectKey{journeySubject, name}]
	if journey == nil {
		return 0, nil
	}
	from, until := r.From.UnixMilli(), millisOr(r.Until, math.MaxInt64)
	bad, err := c.badRuns(ctx, journey, r)
	if err != nil {
		return 0, err
	}
	var others []retractedRun
	for _, x := range bad {
		if x.service != r.Service || x.startedAt < from || x.startedAt >= until {
			others = append(others, x)
		} else if err := c.takeOut(ctx, x); err != nil {
			return 0, err
		}
	}
	if err := c.writeRollups(ctx); err != nil {
		return 0, err
	}
	if uncertain, err = c.takeOutPruned(ctx, r, name, others); err != nil {
		return 0, err
	}
	return uncertain, c.writeRollups(ctx)
}

// badRuns returns a journey's slow and failed runs that count, from the UTC days that a retraction touches.
func (c *recounting) badRuns(ctx context.Context, journey *subject, r alerting.Retraction) ([]retractedRun, error) {
	from, until := r.From.Truncate(day), endOf(r).Truncate(day).Add(day)
	// Runs are chained in the order in which they ended, so the chain is followed for a little longer than their starts need.
	const query = `WITH RECURSIVE chain(id, back_bad, started_at) AS (
			SELECT id, back_bad, started_at FROM runs WHERE id = ?1
			UNION ALL
			SELECT p.id, p.back_bad, p.started_at FROM chain CROSS JOIN runs p ON p.id = chain.id - chain.back_bad
			WHERE chain.started_at >= ?2)
		SELECT ` + runColumns + ` FROM chain CROSS JOIN runs r ON r.id = chain.id ` + runJoins + `
		WHERE chain.started_at >= ?3 AND chain.started_at < ?4 AND r.excuse = 0
		UNION ALL SELECT ` + runColumns + ` FROM runs r ` + runJoins + `
		WHERE r.journey = ?5 AND ` + strayRows + ` AND r.started_at >= ?3 AND r.started_at < ?4 AND r.excuse = 0 AND r.outcome != 0`
	var bad []retractedRun
	scanner := runScanner{}
	err := eachRow(ctx, c.tx, func(rows *sql.Rows) error {
		run, err := scanner.scan(rows)
		if run.Counts() {
			bad = append(bad, retractedRunOf(run.ID, &run))
		}
		return err
	}, query, journey.lastBad, from.Add(-time.Hour).UnixMilli(), from.UnixMilli(), until.UnixMilli(), journey.id)
	return bad, err
}

// endOf is the present for a retraction that has no end yet.
func endOf(r alerting.Retraction) time.Time {
	if r.Until.IsZero() {
		return time.Now()
	}
	return r.Until
}

func (c *recounting) takeOut(ctx context.Context, x retractedRun) error {
	c.note(x, -1)
	_, err := c.tx.ExecContext(ctx, `UPDATE runs SET excuse = ? WHERE id = ?`, code(excuses, alerting.Retracted), x.id)
	return errors.Join(err, x.insert(ctx, c.tx))
}

func (c *recounting) note(x retractedRun, sign int32) {
	change, at := x.change(sign), time.UnixMilli(x.startedAt)
	for _, key := range [...]subjectKey{{journeySubject, x.journey}, {serviceSubject, x.service}} {
		if s := c.history.subjects[key]; s != nil {
			place := subjectQuarter{s.id, quarterOf(at)}
			if c.changes[place] == nil {
				c.changes[place] = &tally{}
			}
			c.changes[place].add(change)
		}
	}
	c.amendments = append(c.amendments, amendment{x.service, at, change.counts.counted()})
}

// writeRollups changes the rollups that are still kept.
func (c *recounting) writeRollups(ctx context.Context) error {
	if len(c.changes) == 0 {
		return nil
	}
	write, err := c.tx.PrepareContext(ctx, writeRollup)
	if err != nil {
		return err
	}
	defer func() { _ = write.Close() }()
	const query = `SELECT slot, ` + tallyColumns + ` FROM rollups WHERE span = ? AND slot = ? AND subject = ?`
	for place, change := range c.changes {
		for _, span := range [...]int64{hourly, daily} {
			slot, r, err := scanRollup(c.tx.QueryRowContext(ctx, query, span, place.quarter/quartersInAnHour/span, place.subject).Scan)
			if errors.Is(err, sql.ErrNoRows) {
				continue
			}
			if err != nil {
				return err
			}
			r.addQuarter(span, quarterTally{place.quarter, *change})
			if err := r.write(ctx, write, span, place.subject, slot); err != nil {
				return err
			}
		}
	}
	clear(c.changes)
	return nil
}
