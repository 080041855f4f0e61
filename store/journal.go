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

// A notification's document is the whole of it while it may yet be sent, and afterwards only its fingerprint.
const (
	fingerprint = `coalesce(document ->> 'fingerprint', '')`
	isKept      = `(ended_at IS NOT NULL AND document ->> 'id' IS NOT NULL)`
	// liveIncidents are those of which a destination may hear more. Its parameter is the earliest time that counts.
	liveIncidents = `SELECT id FROM incidents WHERE resolved_at IS NULL
		UNION SELECT incident FROM notifications WHERE ended_at IS NULL OR ended_at > ?`
)

// Load reads the state that was stored before this process began.
func (s *Store) Load(ctx context.Context) (State, error) {
	var state State
	var errs [8]error
	state.Memory.Open, errs[0] = s.openIncidents(ctx)
	state.Memory.Silences, errs[1] = documents[alerting.Silence](ctx, s.reader, `SELECT document FROM silences WHERE until > ?`, time.Now().UnixMilli())
	state.Memory.LastRuns, errs[2] = s.lastResults(ctx)
	recently := time.Now().Add(-alerting.DeliveryMemory).UnixMilli()
	state.Unsent, errs[3] = documents[alerting.Notification](ctx, s.reader, `SELECT document FROM notifications
		WHERE (ended_at IS NULL OR `+isKept+`) AND incident IN (`+liveIncidents+`) ORDER BY seq`, recently)
	state.Receipts, errs[4] = s.receipts(ctx, `(ref != '' OR `+fingerprint+` != '') AND ended_at IS NOT NULL AND NOT `+isKept+`
		AND incident IN (`+liveIncidents+`)`, recently)
	state.Quarantines, errs[5] = s.Quarantines(ctx)
	state.Proven, errs[6] = documents[string](ctx, s.reader, `SELECT json_quote(digest) FROM proofs`)
	state.Memory.Resolved, errs[7] = s.recentlyResolved(ctx)
	if err := cmp.Or(errs[:]...); err != nil {
		s.noteDamage(err)
		return State{}, fmt.Errorf("database %s: %w", s.path, explain(err))
	}
	return state, nil
}

// openIncidents forgets that a destination was told if its page was given up, so that a restart offers it again.
func (s *Store) openIncidents(ctx context.Context) ([]alerting.Incident, error) {
	open, err := documents[alerting.Incident](ctx, s.reader, `SELECT document FROM incidents WHERE resolved_at IS NULL`)
	pages, pagesErr := s.receipts(ctx, `event = 'opened' AND incident IN (SELECT id FROM incidents WHERE resolved_at IS NULL)`)
	byIncident := map[string][]alerting.Receipt{}
	for _, r := range pages {
		byIncident[r.IncidentID] = append(byIncident[r.IncidentID], r)
	}
	for i, incident := range open {
		open[i].Told = slices.DeleteFunc(incident.Told, func(told alerting.Told) bool {
			page := latestPage(byIncident[incident.ID], told)
			// An escalation has paged in its place, and the resolution must end that one too.
			return page.Error != "" && !page.Kept && told.Raises == 0
		})
	}
	return open, errors.Join(err, pagesErr)
}

// latestPage goes by a destination's fingerprint, or else by its name: one of them may have changed since.
func latestPage(pages []alerting.Receipt, told alerting.Told) alerting.Receipt {
	var same, samePlace, sameName alerting.Receipt
	for _, r := range pages {
		switch {
		case r.Destination == told.Destination && r.Fingerprint == told.Fingerprint:
			same = r
		case r.Fingerprint != "" && r.Fingerprint == told.Fingerprint:
			samePlace = r
		case r.Destination == told.Destination:
			sameName = r
		}
	}
	return cmp.Or(same, samePlace, sameName)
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

// SaveReceipt queues the end of a delivery, or the new destination of one that still waits.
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
		key: "receipt " + r.NotificationID, query: query,
		args: []any{
			r.NotificationID, r.IncidentID, r.Destination, string(r.Event), endedAt, r.Attempts, r.Ref, r.Error, r.Fingerprint,
		},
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
