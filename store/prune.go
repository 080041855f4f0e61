package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/probe/probe/internal/readings"
)

// Retention says how long runs are kept. Rollups and incidents are kept for 400 days, and hourly rollups for 95.
type Retention struct {
	// Runs is how long runs that passed are kept, by default 7 days. Failures is how long slow and failed runs are
	// kept, by default 90 days, or as long as Runs if that is longer.
	Runs, Failures time.Duration
	// Answers is how long the answers of steps that did not pass are kept, by default 7 days. If it is negative, none are
	// stored, and those in the database are removed.
	Answers time.Duration
	// MaxSize, unless 0, prunes the oldest runs early while the data is larger: first those that passed.
	MaxSize int64
}

// WithDefaults fills in the periods that are 0.
func (r Retention) WithDefaults() Retention {
	r.Runs = cmp.Or(r.Runs, 7*day)
	r.Failures = cmp.Or(r.Failures, max(r.Runs, 90*day))
	r.Answers = cmp.Or(r.Answers, 7*day)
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

// prune deletes batches for up to pruneSpell. It stops early for an urgent write, such as an incident.
func (s *Store) prune(ctx context.Context) {
	began := time.Now()
	for time.Since(began) < pruneSpell {
		resting := time.Now().Before(s.pruner.restUntil)
		urgentWrite := len(s.wake) > 0
		if resting || urgentWrite || s.damaged() != nil {
			return
		}
		err := s.pruner.step(ctx, s.writer, time.Now())
		s.noteDamage(err)
		if err != nil && !isDamage(err) && s.Health().Err == nil {
			s.logger.Warn("old runs could not be pruned; will try again", "error", err)
		}
	}
}

// step deletes one batch. Unless there is more to do, the pruner then rests.
func (p *pruner) step(ctx context.Context, db *sql.DB, now time.Time) error {
	if now.Before(p.restUntil) {
		return nil
	}
	p.restUntil = now.Add(pruneRest)
	var used, free int64
	const sizes = `SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`
	if err := db.QueryRowContext(ctx, sizes).Scan(&used, &free); err != nil {
		return err
	}
	kept := p.WithDefaults()
	passesBefore := now.Add(-kept.Runs)
	badBefore := now.Add(-kept.Failures)
	tooLarge := p.MaxSize > 0 && used > p.MaxSize
	if tooLarge {
		passesBefore = now
	}
	last, err := pruneRuns(ctx, db, p.passesFrom, passesBefore, `outcome = 0`)
	p.passesFrom = max(p.passesFrom, last)
	if err == nil && last == 0 {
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

// pruneRuns deletes the old runs that match the SQL condition, in the batch after a given id. It returns the id of the
// batch's last old run, or 0. It stops at the checkpoint, since later runs are not in the rollups yet.
func pruneRuns(ctx context.Context, db *sql.DB, after int64, before time.Time, condition string) (last int64, err error) {
	// An old stray among newer runs waits its turn. To go on from it would pass over them for good.
	const lastOld = `WITH batch AS (
			SELECT id, started_at, back_bad FROM runs WHERE id > ?1 AND id <= (SELECT last_run FROM checkpoint) ORDER BY id LIMIT ?2)
		SELECT coalesce(max(id), 0) FROM batch WHERE started_at < ?3
		AND (` + chainedRows + ` OR id < coalesce((SELECT min(id) FROM batch WHERE started_at >= ?3), id + 1))`
	const deleteOld = `DELETE FROM runs WHERE id > ? AND id <= ? AND started_at < ? AND `
	err = db.QueryRowContext(ctx, lastOld, after, pruneBatch, before.UnixMilli()).Scan(&last)
	if err == nil && last > 0 {
		_, err = db.ExecContext(ctx, deleteOld+condition, after, last, before.UnixMilli())
	}
	if err != nil {
		return 0, err
	}
	return last, nil
}

const journalHasRuns = `EXISTS (SELECT 1 FROM runs WHERE id BETWEEN first_run AND first_run + last_number - first_number)`

// pruneRecords deletes from the first table that has something too old, and reports whether one had.
func pruneRecords(ctx context.Context, db *sql.DB, now time.Time) (bool, error) {
	old := now.Add(-keepRecords)
	oldHour := now.Add(-keepHourly).Unix() / 3600
	oldReading := now.Add(-readings.Kept).UnixMilli()
	for _, t := range []struct {
		table, key, where string
		limit             int64
	}{
		{"rollups", "span, slot, subject", "span = 1 AND slot < ?", oldHour},
		{"rollups", "span, slot, subject", "span = 24 AND slot < ?", old.Unix() / 86400},
		{"run_quarters", "quarter", "quarter < ?", quarterOf(old)},
		{"signals", "service, hour, name", "service IN (SELECT name FROM subjects WHERE kind = 1) AND hour < ?", oldHour},
		{"readings", "service, last_at, name", "service IN (" + servicesWithReadings + ") AND last_at < ?", oldReading},
		{"notifications", "seq", "incident IN (SELECT id FROM incidents WHERE opened_at < ?1 AND resolved_at < ?1)", old.UnixMilli()},
		{"incidents", "id", "opened_at < ?1 AND resolved_at < ?1", old.UnixMilli()},
		{"retracted_runs", "rowid", "started_at < ?", old.UnixMilli()},
		{"retractions", "id", "until < ?", old.UnixMilli()},
		{"silences", "id", "until < ?", old.UnixMilli()},
		{"pauses", "id", "until < ?", old.UnixMilli()},
		{"windows", "id", "until < ?", old.UnixMilli()},
		{"bulletins", "id", "changed_at < ?", old.UnixMilli()},
		{"public_entries", "id", "kept_from < ?", old.UnixMilli()},
		{"actions", "id", "at < ?", old.UnixMilli()},
		{"sign_ins", "id", "expires_at < ?", now.UnixMilli()},
		{"deploys", "service, at", "at < ?", old.UnixMilli()},
		{"subscriptions", "kind, id", "expires_at < ?", now.UnixMilli()},
		{"dry_runs", "journey", "started_at < ?", old.UnixMilli()},
		{"journal_runs", "journal, first_number", "last_number > ? AND NOT " + journalHasRuns, 0},
		{"journals", "rowid", "own AND changed_at < ? AND journal NOT IN (SELECT journal FROM journal_runs)", now.UnixMilli()},
		{"journals", "rowid", "NOT own AND changed_at < ?", old.UnixMilli()},
	} {
		const format = `DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %[4]d)`
		result, err := db.ExecContext(ctx, fmt.Sprintf(format, t.table, t.key, t.where, pruneBatch), t.limit)
		if err != nil {
			return false, err
		}
		if deleted, _ := result.RowsAffected(); deleted > 0 {
			return true, nil
		}
	}
	return false, nil
}
