package store

import (
	"context"
	"time"

	"github.com/probe/probe/internal/planned"
)

// SavePause queues a new or changed pause. The channel is closed when it is on disk.
func (s internalStore) SavePause(p planned.Pause) <-chan struct{} {
	return s.journal(statement{
		key:   "pause " + p.ID,
		query: `REPLACE INTO pauses VALUES (?, ?, ?)`,
		args:  []any{p.ID, p.Until.UnixMilli(), document(p)},
	})
}

// Pauses reads the pauses that end after the given time, in the order of their ends.
func (s internalStore) Pauses(ctx context.Context, from time.Time) ([]planned.Pause, error) {
	return documents[planned.Pause](ctx, s.reader, `SELECT document FROM pauses WHERE until > ? ORDER BY until`, from.UnixMilli())
}

// SaveWindow queues a maintenance window that an operator has scheduled or changed. The channel is closed when it is on disk.
func (s internalStore) SaveWindow(w planned.Window) <-chan struct{} {
	return s.journal(statement{
		key:   "window " + w.ID,
		query: `REPLACE INTO windows VALUES (?, ?, ?)`,
		args:  []any{w.ID, w.KeptFrom().UnixMilli(), document(w)},
	})
}

// Windows reads the operators' maintenance windows that end, or were to end, after the given time.
func (s internalStore) Windows(ctx context.Context, from time.Time) ([]planned.Window, error) {
	return documents[planned.Window](ctx, s.reader, `SELECT document FROM windows WHERE until > ? ORDER BY until`, from.UnixMilli())
}
