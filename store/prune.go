package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"time"
)

// Retention says how long runs are kept. Rollups and incidents are kept for 400 days, and hourly rollups for 95.
type Retention struct {
	// Runs is for those that passed, and defaults to 7 days. Failures is for slow and failed ones, and defaults to 90
	// days, or to Runs if that is longer.
	Runs, Failures time.Duration
	// MaxSize, unless 0, prunes the oldest runs early while the data is larger: first those that passed.
	MaxSize int64
}

// WithDefaults fills in the periods that are 0.
func (r Retention) WithDefaults() Retention {
	r.Runs = cmp.Or(r.Runs, 7*day)
	r.Failures = cmp.Or(r.Failures, max(r.Runs, 90*day))
	return r
}

const (
	// A batch takes milliseconds, so that it holds up no other write. A backlog gets a tenth of the writer's time.
	pruneBatch  = 5000
	pruneSpell  = flushEvery / 10
	pruneRest   = time.Minute
	keepRecords = 400 * day
	keepHourly  = 95 * day // more than the longest SLO window
)

// pruner deletes a batch at a time. Only the writer uses it.
type pruner struct {
	Retention
	// passesFrom is the run after which the search for old passes goes on. Bad runs are all that is left before it.
	passesFrom int64
	restUntil  time.Time
}

// prune takes steps for a spell, and gives way to an incident that is waiting to be written.
func (s *Store) prune(ctx context.Context) {
	for began := time.Now(); s.damaged() == nil && !time.Now().Before(s.pruner.restUntil) && time.Since(began) < pruneSpell && len(s.wake) == 0; {
		err := s.pruner.step(ctx, s.writer, time.Now())
		if s.noteDamage(err); err != nil && !isDamage(err) && s.Health().Err == nil {
			s.logger.Warn("old runs could not be pruned; will try again", "error", err)
		}
	}
}

func (p *pruner) step(ctx context.Context, db *sql.DB, now time.Time) error {
	if now.Before(p.restUntil) {
		return nil
	}
	p.restUntil = now.Add(pruneRest)
	var used, free int64
	if err := db.QueryRowContext(ctx, `SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`).Scan(&used, &free); err != nil {
		return err
	}
	kept := p.WithDefaults()
	passesBefore, badBefore := now.Add(-kept.Runs), now.Add(-kept.Failures)
	tooLarge := p.MaxSize > 0 && used > p.MaxSize
	if tooLarge {
		passesBefore = now
	}
	last, err := pruneRuns(ctx, db, p.passesFrom, passesBefore, `outcome = 0`)
	if p.passesFrom = max(p.passesFrom, last); err == nil && last == 0 {
		if tooLarge {
			badBefore = now
		}
		last, err = pruneRuns(ctx, db, 0, badBefore, `true`)
	}
	more := last > 0
	if err == nil && !more {
		more, err = pruneRecords(ctx, db, now)
	}
	// New rows reuse free pages. They go back to the file system only when there are many, after a change of settings.
	const spare = 1 << 20
	if err == nil && !more && free > spare+used/10 {
		more = true
		_, err = db.ExecContext(ctx, `PRAGMA incremental_vacuum(1000)`)
	}
	if more && err == nil {
		p.restUntil = now
	}
	return err
}

// pruneRuns looks at the batch that follows a run, and returns the last that was old enough, or 0. It never passes
// the checkpoint, beyond which runs are not in the rollups yet.
func pruneRuns(ctx context.Context, db *sql.DB, after int64, before time.Time, which string) (last int64, err error) {
	err = db.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM (
		SELECT id, started_at FROM runs WHERE id > ? AND id <= (SELECT last_run FROM checkpoint) ORDER BY id LIMIT ?) WHERE started_at < ?`,
		after, pruneBatch, before.UnixMilli()).Scan(&last)
	if err == nil && last > 0 {
		_, err = db.ExecContext(ctx, `DELETE FROM runs WHERE id > ? AND id <= ? AND started_at < ? AND `+which, after, last, before.UnixMilli()) //nolint:gosec // which is a constant
	}
	if err != nil {
		return 0, err
	}
	return last, nil
}

// pruneRecords deletes from the first table that has something too old, and reports whether one had.
func pruneRecords(ctx context.Context, db *sql.DB, now time.Time) (bool, error) {
	old := now.Add(-keepRecords)
	for _, t := range []struct {
		table, key, where string
		limit             int64
	}{
		{"rollups", "span, slot, subject", "span = 1 AND slot < ?", now.Add(-keepHourly).Unix() / 3600},
		{"rollups", "span, slot, subject", "span = 24 AND slot < ?", old.Unix() / 86400},
		{"signals", "service, hour, name", "service IN (SELECT name FROM subjects WHERE kind = 1) AND hour < ?", now.Add(-keepHourly).Unix() / 3600},
		{"notifications", "seq", "incident IN (SELECT id FROM incidents WHERE opened_at < ?1 AND resolved_at < ?1)", old.UnixMilli()},
		{"incidents", "id", "opened_at < ?1 AND resolved_at < ?1", old.UnixMilli()},
		{"silences", "id", "until < ?", old.UnixMilli()},
		{"bulletins", "id", "changed_at < ?", old.UnixMilli()},
		{"actions", "id", "at < ?", old.UnixMilli()},
		{"dry_runs", "journey", "started_at < ?", old.UnixMilli()},
	} {
		result, err := db.ExecContext(ctx, fmt.Sprintf(`DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %[4]d)`,
			t.table, t.key, t.where, pruneBatch), t.limit)
		if err != nil {
			return false, err
		}
		if deleted, _ := result.RowsAffected(); deleted > 0 {
			return true, nil
		}
	}
	return false, nil
}
