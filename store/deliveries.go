package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/probe/probe/alerting"
)

// A notification's document holds all of it while it may still be sent. Afterwards it holds only the fingerprint.
const (
	fingerprint = `coalesce(document ->> 'fingerprint', '')`
	// isKept matches a notification that was given up, but is still sent if its destination comes back.
	isKept = `(ended_at IS NOT NULL AND document ->> 'id' IS NOT NULL)`
)

func saveNotification(n alerting.Notification) statement {
	return statement{
		key:   "notification " + n.ID,
		query: `INSERT OR IGNORE INTO notifications (id, incident, destination, event, document) VALUES (?, ?, ?, ?, ?)`,
		args:  []any{n.ID, n.Incident.ID, n.Destination, string(n.Event), document(n)},
	}
}

// SaveReceipt queues the end of a delivery, or the new destination of a notification that still waits.
func (s *Store) SaveReceipt(r alerting.Receipt) {
	query := `INSERT INTO notifications (id, incident, destination, event, ended_at, attempts, ref, error, document)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, iif(?9 = '', NULL, json_object('fingerprint', ?9)))
		ON CONFLICT DO UPDATE SET destination = ?3, ended_at = ?5, attempts = ?6, ref = ?7, error = ?8,
			document = excluded.document`
	waits := r.At.IsZero() && r.Fingerprint != ""
	if waits || r.Kept {
		query = `UPDATE notifications SET destination = ?3, ended_at = ?5, attempts = ?6, ref = ?7, error = ?8,
			document = json_set(document, '$.destination', ?3, '$.fingerprint', ?9)
			WHERE id = ?1 AND incident = ?2 AND event = ?4 AND document ->> 'id' IS NOT NULL`
	}
	endedAt := sql.NullInt64{Int64: r.At.UnixMilli(), Valid: !waits}
	s.journal(statement{
		key:   "receipt " + r.NotificationID,
		query: query,
		args:  []any{r.NotificationID, r.IncidentID, r.Destination, string(r.Event), endedAt, r.Attempts, r.Ref, r.Error, r.Fingerprint},
	})
}

// Deliveries lists an incident's notifications, oldest first. One that is still waiting has a zero At.
func (s *Store) Deliveries(ctx context.Context, incidentID string) ([]alerting.Receipt, error) {
	return s.receipts(ctx, `incident = ? AND event != 'updated'`, incidentID)
}

func (s *Store) receipts(ctx context.Context, where string, args ...any) ([]alerting.Receipt, error) {
	var receipts []alerting.Receipt
	err := eachRow(ctx, s.reader, func(rows *sql.Rows) error {
		var r alerting.Receipt
		var endedAt sql.NullInt64
		err := rows.Scan(&r.NotificationID, &r.IncidentID, &r.Destination, &r.Event, &endedAt, &r.Attempts, &r.Ref, &r.Error,
			&r.Fingerprint, &r.Kept)
		if endedAt.Valid {
			r.At = time.UnixMilli(endedAt.Int64).UTC()
		}
		receipts = append(receipts, r)
		return err
	}, `SELECT id, incident, destination, event, ended_at, attempts, ref, error, `+fingerprint+`, `+isKept+`
		FROM notifications WHERE `+where+` ORDER BY seq`, args...)
	return receipts, err
}
