package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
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
	h.moving.Lock()
	defer h.moving.Unlock()
	if err := tx.Commit(); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range dirty {
		s.hours = nil
		s.dirty = false
	}
	return nil
}

func writeCheckpoint(ctx context.Context, tx *sql.Tx, dirty []*subject, lastRun int64) error {
	const subjectsAtOnce = 1000
	const writeRollup = `REPLACE INTO rollups (span, subject, ` + rollupColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	// The transaction closes its statements.
	write, writeErr := tx.PrepareContext(ctx, writeRollup)
	move, moveErr := tx.PrepareContext(ctx, `UPDATE subjects SET last_run = ?, last_bad = ? WHERE id = ?`)
	if err := errors.Join(writeErr, moveErr); err != nil {
		return err
	}
	// A statement under a context that can end costs a goroutine, and the transaction ends with ctx in any case.
	ctx = context.WithoutCancel(ctx)
	for subjects := range slices.Chunk(dirty, subjectsAtOnce) {
		if err := errors.Join(addToRollups(ctx, tx, write, subjects, 1), addToRollups(ctx, tx, write, subjects, 24)); err != nil {
			return err
		}
		for _, s := range subjects {
			if s.lastRun == 0 {
				continue // a service
			}
			if _, err := move.ExecContext(ctx, s.lastRun, s.lastBad, s.id); err != nil {
				return err
			}
		}
	}
	_, err := tx.ExecContext(ctx, `UPDATE checkpoint SET last_run = ?`, lastRun)
	return err
}

// addToRollups adds the subjects' hours to their stored rollups of span hours. The subjects must be sorted by id, so
// that one query finds a slot's rollups for them all.
func addToRollups(ctx context.Context, tx *sql.Tx, write *sql.Stmt, subjects []*subject, span int64) error {
	bySlot := map[int64]map[int64]*tally{}
	for _, s := range subjects {
		for _, t := range s.hours {
			slot := t.hour / span
			if bySlot[slot] == nil {
				bySlot[slot] = make(map[int64]*tally, len(subjects))
			}
			if bySlot[slot][s.id] == nil {
				bySlot[slot][s.id] = &tally{}
			}
			bySlot[slot][s.id].add(t.tally)
		}
	}
	const query = `SELECT subject, ` + tallyColumns + ` FROM rollups WHERE span = ? AND slot = ? AND subject BETWEEN ? AND ?`
	for slot, tallies := range bySlot {
		err := eachRow(ctx, tx, func(rows *sql.Rows) error {
			id, stored, err := scanRollup(rows.Scan)
			if fresh := tallies[id]; fresh != nil {
				stored.add(*fresh)
				*fresh = stored
			}
			return err
		}, query, span, slot, subjects[0].id, subjects[len(subjects)-1].id)
		if err != nil {
			return err
		}
		for _, s := range subjects {
			r := tallies[s.id]
			if r == nil {
				continue
			}
			_, err := write.ExecContext(ctx, span, s.id, slot, r.Runs, r.Slow, r.Failed, r.Leaked, r.Maintenance,
				code(states, r.readiness.State), r.readiness.Ready, r.readiness.Total, r.packedLatencies())
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *tally) packedLatencies() []byte {
	packed := make([]byte, 0, 2*len(r.latencies))
	for _, b := range r.latencies {
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(b.bin)), uint64(b.count))
	}
	return packed
}
