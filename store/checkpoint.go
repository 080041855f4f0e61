package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
)

// checkpoint moves the tallies and chain ends from memory to disk.
func (h *history) checkpoint(ctx context.Context, db *sql.DB) error {
	var dirty []*subject
	for _, s := range h.subjects {
		if s.dirty {
			dirty = append(dirty, s)
		}
	}
	if len(dirty) == 0 {
		return nil
	}
	slices.SortFunc(dirty, func(a, b *subject) int { return cmp.Compare(a.id, b.id) })
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := writeCheckpoint(ctx, tx, dirty, h.lastRun); err != nil {
		return err
	}
	if err := writeRunQuarters(ctx, tx, h.recent); err != nil {
		return err
	}
	h.moving.Lock()
	defer h.moving.Unlock()
	if err := tx.Commit(); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.recent)
	for _, s := range dirty {
		s.quarters = nil
		s.dirty = false
	}
	return nil
}

const writeRollup = `REPLACE INTO rollups (span, subject, slot, ` + tallyColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`

func writeCheckpoint(ctx context.Context, tx *sql.Tx, dirty []*subject, lastRun int64) error {
	const subjectsAtOnce = 1000
	// The transaction closes its statements.
	write, writeErr := tx.PrepareContext(ctx, writeRollup)
	move, moveErr := tx.PrepareContext(ctx, `UPDATE subjects SET last_run = ?, last_bad = ?, first_run = ?, last_fresh = ? WHERE id = ?`)
	if err := errors.Join(writeErr, moveErr); err != nil {
		return err
	}
	// A statement under a context that can end costs a goroutine, and the transaction ends with ctx in any case.
	ctx = context.WithoutCancel(ctx)
	for subjects := range slices.Chunk(dirty, subjectsAtOnce) {
		if err := errors.Join(addToRollups(ctx, tx, write, subjects, hourly), addToRollups(ctx, tx, write, subjects, daily)); err != nil {
			return err
		}
		for _, s := range subjects {
			if s.lastRun == 0 && s.lastFresh == 0 {
				continue // a service
			}
			if _, err := move.ExecContext(ctx, s.lastRun, s.lastBad, s.firstRun, s.lastFresh, s.id); err != nil {
				return err
			}
		}
	}
	_, err := tx.ExecContext(ctx, `UPDATE checkpoint SET last_run = ?`, lastRun)
	return err
}

// writeRunQuarters notes where the runs of each quarter of an hour lie.
func writeRunQuarters(ctx context.Context, tx *sql.Tx, recent map[int64]runIDs) error {
	const query = `INSERT INTO run_quarters VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET last_run = excluded.last_run`
	for q, ids := range recent {
		if _, err := tx.ExecContext(ctx, query, q, ids.first, ids.last); err != nil {
			return err
		}
	}
	return nil
}

// addToRollups adds the subjects' quarters to their stored rollups of span hours. The subjects must be sorted by id, so
// that one query finds a slot's rollups for them all.
func addToRollups(ctx context.Context, tx *sql.Tx, write *sql.Stmt, subjects []*subject, span int64) error {
	slotOf := func(t heldQuarter) int64 { return t.quarter / quartersInAnHour / span }
	bySlot := map[int64][]*subject{}
	for _, s := range subjects {
		for _, t := range s.quarters {
			if listed := bySlot[slotOf(t)]; len(listed) == 0 || listed[len(listed)-1] != s {
				bySlot[slotOf(t)] = append(listed, s)
			}
		}
	}
	const query = `SELECT subject, ` + tallyColumns + ` FROM rollups WHERE span = ? AND slot = ? AND subject BETWEEN ? AND ?`
	for slot, changed := range bySlot {
		stored := make(map[int64]rollup, len(changed))
		err := eachRow(ctx, tx, func(rows *sql.Rows) error {
			id, r, err := scanRollup(rows.Scan)
			stored[id] = r
			return err
		}, query, span, slot, changed[0].id, changed[len(changed)-1].id)
		if err != nil {
			return err
		}
		for _, s := range changed {
			r := stored[s.id]
			for _, t := range s.quarters {
				if slotOf(t) == slot {
					r.addQuarter(span, t.unpack(nil))
				}
			}
			if err := r.write(ctx, write, span, s.id, slot); err != nil {
				return err
			}
		}
	}
	return nil
}
