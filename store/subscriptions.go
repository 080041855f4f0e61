package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/probe/probe/internal/subscribers/journal"
)

// SaveSubscriptions queues, for one transaction, changes to the status page's subscribers and their mail. The channel is
// closed when they are on disk.
func (s internalStore) SaveSubscriptions(entries ...journal.Entry) <-chan struct{} {
	statements := make([]statement, len(entries))
	for i, e := range entries {
		st := statement{
			key:      "subscriptions " + e.Kind + " " + e.ID,
			query:    `DELETE FROM subscriptions WHERE kind = ? AND id = ?`,
			args:     []any{e.Kind, e.ID},
			unsynced: e.Unsynced,
		}
		if e.Document != nil {
			st.query = `REPLACE INTO subscriptions VALUES (?, ?, ?, ?)`
			st.args = append(st.args, sql.NullInt64{Int64: e.Expires.UnixMilli(), Valid: !e.Expires.IsZero()}, string(e.Document))
		}
		statements[i] = st
	}
	return s.journal(statements...)
}

// Subscriptions reads all that SaveSubscriptions has stored.
func (s internalStore) Subscriptions(ctx context.Context) ([]journal.Entry, error) {
	var entries []journal.Entry
	err := eachRow(ctx, s.reader, func(rows *sql.Rows) error {
		var e journal.Entry
		err := rows.Scan(&e.Kind, &e.ID, &e.Document)
		entries = append(entries, e)
		return err
	}, `SELECT kind, id, document FROM subscriptions`)
	if err != nil {
		s.noteDamage(err)
		return nil, fmt.Errorf("database %s: %w", s.path, explain(err))
	}
	return entries, nil
}
