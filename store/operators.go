package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"time"

	"github.com/probe/probe/alerting"
)

// SaveBulletin queues a new or changed bulletin. The channel is closed when it is on disk.
func (s *Store) SaveBulletin(b alerting.Bulletin) <-chan struct{} {
	return s.journal(statement{
		key:   "bulletin " + b.ID,
		query: `REPLACE INTO bulletins VALUES (?, ?, ?)`,
		args:  []any{b.ID, b.ChangedAt.UnixMilli(), document(b)},
	})
}

// Bulletins reads the bulletins that have changed since the given time, oldest first.
func (s *Store) Bulletins(ctx context.Context, since time.Time) ([]alerting.Bulletin, error) {
	const query = `SELECT document FROM bulletins WHERE changed_at >= ? ORDER BY changed_at`
	return documents[alerting.Bulletin](ctx, s.reader, query, since.UnixMilli())
}

// SaveAction queues a record of what an operator did. The channel is closed when it is on disk.
func (s *Store) SaveAction(a alerting.Action) <-chan struct{} { return s.journal(saveAction(a)) }

func saveAction(a alerting.Action) statement {
	record := document(a)
	return statement{
		key:   "action " + record,
		query: `INSERT INTO actions (at, document) VALUES (?, ?)`,
		args:  []any{a.At.UnixMilli(), record},
	}
}

// Actions reads what operators did, newest first. before continues after the action with that id, unless it is 0.
func (s *Store) Actions(ctx context.Context, limit int, before int64) ([]alerting.Action, error) {
	if before == 0 {
		before = math.MaxInt64
	}
	var actions []alerting.Action
	err := eachRow(ctx, s.reader, func(rows *sql.Rows) error {
		var id int64
		var record []byte
		var a alerting.Action
		if err := rows.Scan(&id, &record); err != nil {
			return err
		}
		err := json.Unmarshal(record, &a)
		a.ID = id
		actions = append(actions, a)
		return err
	}, `SELECT id, document FROM actions WHERE id < ? ORDER BY id DESC LIMIT ?`, before, limit)
	return actions, err
}
