package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// State is what a restart carries on from.
type State struct {
	Memory alerting.Memory
	// Unsent and Receipts are for an [alerting.Outbox]; Quarantines and Proven for a [checks.Ledger].
	Unsent      []alerting.Notification
	Receipts    []alerting.Receipt
	Quarantines []checks.Quarantine
	Proven      []string
}

// Load reads the state that was stored before this process began.
func (s *Store) Load(ctx context.Context) (State, error) {
	var state State
	var errs [7]error
	state.Memory.Open, errs[0] = s.openIncidents(ctx)
	state.Memory.Silences, errs[1] = documents[alerting.Silence](ctx, s.reader, `SELECT document FROM silences WHERE until > ?`, time.Now().UnixMilli())
	state.Memory.LastRuns, errs[2] = s.lastResults(ctx)
	state.Unsent, errs[3] = documents[alerting.Notification](ctx, s.reader, `SELECT document FROM notifications WHERE ended_at IS NULL ORDER BY seq`)
	state.Receipts, errs[4] = s.receipts(ctx, `ref != '' AND incident IN (
		SELECT id FROM incidents WHERE resolved_at IS NULL UNION SELECT incident FROM notifications WHERE ended_at IS NULL)`)
	state.Quarantines, errs[5] = s.Quarantines(ctx)
	state.Proven, errs[6] = documents[string](ctx, s.reader, `SELECT json_quote(digest) FROM proofs`)
	if err := cmp.Or(errs[:]...); err != nil {
		s.noteDamage(err)
		return State{}, fmt.Errorf("database %s: %w", s.path, explain(err))
	}
	return state, nil
}

// openIncidents forgets that a destination was told if its page was given up, so that a restart offers it again.
func (s *Store) openIncidents(ctx context.Context) ([]alerting.Incident, error) {
	open, err := documents[alerting.Incident](ctx, s.reader, `SELECT document FROM incidents WHERE resolved_at IS NULL`)
	lost, lostErr := s.receipts(ctx, `error != '' AND seq IN (SELECT max(seq) FROM notifications
		WHERE event = 'opened' AND incident IN (SELECT id FROM incidents WHERE resolved_at IS NULL) GROUP BY incident, destination)`)
	for _, r := range lost {
		if i := slices.IndexFunc(open, func(i alerting.Incident) bool { return i.ID == r.IncidentID }); i >= 0 {
			open[i].Told = slices.DeleteFunc(open[i].Told, func(told alerting.Told) bool { return told.Destination == r.Destination })
		}
	}
	return open, errors.Join(err, lostErr)
}

// Save queues changes for one transaction. The channel is closed when they are on disk; it is nil if there are none.
func (s *Store) Save(changes alerting.Changes) <-chan struct{} {
	var statements []statement
	for _, i := range changes.Incidents {
		resolvedAt := sql.NullInt64{Int64: i.ResolvedAt.UnixMilli(), Valid: i.Resolved()}
		statements = append(statements, statement{
			key: "incident " + i.ID, query: `REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?)`, incident: &i,
			args: []any{i.ID, string(i.Kind), i.Service, i.OpenedAt.UnixMilli(), resolvedAt, document(i)},
		})
	}
	for _, n := range changes.Notifications {
		if n.Durable() {
			statements = append(statements, statement{
				key: "notification " + n.ID, args: []any{n.ID, n.Incident.ID, n.Destination, string(n.Event), document(n)},
				query: `INSERT OR IGNORE INTO notifications (id, incident, destination, event, document) VALUES (?, ?, ?, ?, ?)`,
			})
		}
	}
	for _, silence := range changes.Silences {
		statements = append(statements, statement{
			key: "silence " + silence.ID, query: `REPLACE INTO silences VALUES (?, ?, ?)`,
			args: []any{silence.ID, silence.Until.UnixMilli(), document(silence)},
		})
	}
	if len(statements) == 0 {
		return nil
	}
	return s.journal(statements...)
}

// SaveReceipt queues the end of a delivery.
func (s *Store) SaveReceipt(r alerting.Receipt) {
	s.journal(statement{
		key: "receipt " + r.NotificationID,
		query: `INSERT INTO notifications (id, incident, destination, event, ended_at, attempts, ref, error) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET document = NULL, ended_at = ?5, attempts = ?6, ref = ?7, error = ?8`,
		args: []any{r.NotificationID, r.IncidentID, r.Destination, string(r.Event), r.At.UnixMilli(), r.Attempts, r.Ref, r.Error},
	})
}

// SaveProof queues the digest of a dry run that has been proven.
func (s *Store) SaveProof(digest string) {
	s.journal(statement{key: "proof " + digest, query: `INSERT OR IGNORE INTO proofs VALUES (?)`, args: []any{digest}})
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
		err := rows.Scan(&r.NotificationID, &r.IncidentID, &r.Destination, &r.Event, &endedAt, &r.Attempts, &r.Ref, &r.Error)
		if endedAt.Valid {
			r.At = time.UnixMilli(endedAt.Int64).UTC()
		}
		receipts = append(receipts, r)
		return err
	}, `SELECT id, incident, destination, event, ended_at, attempts, ref, error FROM notifications WHERE `+where+` ORDER BY seq`, args...)
	return receipts, err
}
