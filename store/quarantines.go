package store

import (
	"context"
	"time"

	"github.com/probe/probe/checks"
)

const quarantinesInForce = `SELECT document FROM quarantines WHERE released_at IS NULL ORDER BY rowid`

func saveQuarantine(q checks.Quarantine) statement {
	return statement{
		key:   "quarantine " + q.ID,
		query: `INSERT INTO quarantines (id, document) VALUES (?, ?) ON CONFLICT DO UPDATE SET document = ?2`,
		args:  []any{q.ID, document(q)},
	}
}

func releaseQuarantine(id string) statement {
	return statement{
		key:   "release " + id,
		query: `UPDATE quarantines SET released_at = ? WHERE id = ?`,
		args:  []any{time.Now().UnixMilli(), id},
	}
}

// SaveQuarantine queues a new or changed quarantine.
func (s *Store) SaveQuarantine(q checks.Quarantine) { s.journal(saveQuarantine(q)) }

// ReleaseQuarantine queues the end of a quarantine. The channel is closed when that is on disk.
func (s *Store) ReleaseQuarantine(id string) <-chan struct{} { return s.journal(releaseQuarantine(id)) }

// Quarantines reads the quarantines in force, including those that another process has recorded through [Shared].
func (s *Store) Quarantines(ctx context.Context) ([]checks.Quarantine, error) {
	return documents[checks.Quarantine](ctx, s.reader, quarantinesInForce)
}
