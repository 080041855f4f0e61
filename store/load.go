package store

import (
	"cmp"
	"context"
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

// sharedPages selects the incidents whose page an open incident shares.
const sharedPages = `SELECT told.value ->> 'under' FROM incidents, json_each(document, '$.told') AS told WHERE resolved_at IS NULL`

// liveIncidents selects the incidents of which a destination may hear more: those that are open or shared, those with an unsent
// notification, and those with a delivery that ended after the time in its parameter.
const liveIncidents = `SELECT id FROM incidents WHERE resolved_at IS NULL UNION ` + sharedPages + `
	UNION SELECT incident FROM notifications WHERE ended_at IS NULL OR ended_at > ?`

// Load reads the state that was stored before this process began.
func (s *Store) Load(ctx context.Context) (State, error) { return s.loadAt(ctx, time.Now()) }

// loadAt leaves out what has expired by now.
func (s *Store) loadAt(ctx context.Context, now time.Time) (State, error) {
	var state State
	var errs [9]error
	state.Memory.Open, errs[0] = s.openIncidents(ctx)
	state.Memory.Resolved, errs[1] = s.recentlyResolved(ctx, now)
	state.Memory.Silences, errs[2] = s.silencesInForce(ctx, now)
	state.Memory.LastRuns, errs[3] = s.lastResults(ctx)
	state.Unsent, errs[4] = s.unsent(ctx, now)
	state.Receipts, errs[5] = s.liveReceipts(ctx, now)
	state.Quarantines, errs[6] = s.Quarantines(ctx)
	state.Proven, errs[7] = documents[string](ctx, s.reader, `SELECT json_quote(digest) FROM proofs`)
	state.Memory.Retractions, errs[8] = s.retractionsWithoutEnd(ctx)
	if err := cmp.Or(errs[:]...); err != nil {
		s.noteDamage(err)
		return State{}, fmt.Errorf("database %s: %w", s.path, explain(err))
	}
	return state, nil
}

// recentlyResolved reads the incidents that an outage's return would continue, and those whose page an open incident shares.
func (s *Store) recentlyResolved(ctx context.Context, now time.Time) ([]alerting.Incident, error) {
	const query = `SELECT document FROM incidents WHERE kind = ? AND resolved_at >= ?
		UNION SELECT document FROM incidents WHERE resolved_at IS NOT NULL AND id IN (` + sharedPages + `)`
	since := now.Add(-alerting.RecurrenceWindow)
	return documents[alerting.Incident](ctx, s.reader, query, string(alerting.Availability), since.UnixMilli())
}

func (s *Store) silencesInForce(ctx context.Context, now time.Time) ([]alerting.Silence, error) {
	return documents[alerting.Silence](ctx, s.reader, `SELECT document FROM silences WHERE until > ?`, now.UnixMilli())
}

func (s *Store) unsent(ctx context.Context, now time.Time) ([]alerting.Notification, error) {
	const query = `SELECT document FROM notifications
		WHERE (ended_at IS NULL OR ` + isKept + `) AND incident IN (` + liveIncidents + `) ORDER BY seq`
	return documents[alerting.Notification](ctx, s.reader, query, now.Add(-alerting.DeliveryMemory).UnixMilli())
}

// liveReceipts reads the receipts from which an outbox learns its threads, and where its destinations led.
func (s *Store) liveReceipts(ctx context.Context, now time.Time) ([]alerting.Receipt, error) {
	const where = `(ref != '' OR ` + fingerprint + ` != '') AND ended_at IS NOT NULL AND NOT ` + isKept + `
		AND incident IN (` + liveIncidents + `)`
	return s.receipts(ctx, where, now.Add(-alerting.DeliveryMemory).UnixMilli())
}

// openIncidents reads the open incidents. If a destination's page was given up, it leaves that destination out of
// Told, so that the page is offered again after the restart.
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
			// A destination that has had an escalation stays: that paged instead, and the resolution must end it.
			return page.Error != "" && !page.Kept && told.Raises == 0
		})
	}
	return open, errors.Join(err, pagesErr)
}

// latestPage finds the receipt of a destination's first page. Either its name or its fingerprint may have changed since.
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
