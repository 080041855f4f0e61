package query

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
)

// Incidents returns a page of incidents. It reads the parameters limit, state, service, kind and cursor.
func (r *Reader) Incidents(ctx context.Context, p *Params, defaultLimit int) (Page[alerting.Incident], error) {
	limit := p.limit(defaultLimit)
	state := oneOf(p, "state", "open", "resolved")
	q := alerting.IncidentQuery{
		Limit:        limit + 1,
		Service:      p.Text("service"),
		Kind:         oneOf(p, "kind", alerting.Kinds()...),
		OnlyOpen:     state == "open",
		OnlyResolved: state == "resolved",
	}
	q.BeforeTime, q.BeforeID = p.incidentCursor()
	if p.err != nil {
		return Page[alerting.Incident]{}, p.err
	}
	incidents, err := r.history.Incidents(ctx, q)
	if err != nil {
		return Page[alerting.Incident]{}, err
	}
	page := storedPage(incidents, limit, cursorAfterIncident)

	// The stored copy of an open incident can be a minute behind the monitor's.
	open := map[string]alerting.Incident{}
	for _, i := range r.monitor.OpenIncidents() {
		open[i.ID] = i
	}
	for at, stored := range page.Items {
		if current, ok := open[stored.ID]; ok {
			page.Items[at] = current
		}
	}
	return page, nil
}

func cursorAfterIncident(i alerting.Incident) string {
	return fmt.Sprintf("%d-%s", i.OpenedAt.UnixMilli(), i.ID)
}

// incidentCursor reads what cursorAfterIncident wrote.
func (p *Params) incidentCursor() (openedAt time.Time, id string) {
	if p.Text("cursor") == "" {
		return time.Time{}, ""
	}
	at, id, _ := strings.Cut(p.Text("cursor"), "-")
	millis, err := strconv.ParseInt(at, 10, 64)
	if err != nil || id == "" {
		p.refuseCursor()
	}
	return time.UnixMilli(millis), id
}

// Incident looks up one incident: in the monitor if it is open, and otherwise in storage.
func (r *Reader) Incident(ctx context.Context, id string) (alerting.Incident, error) {
	for _, open := range r.monitor.OpenIncidents() {
		if open.ID == id {
			return open, nil
		}
	}
	stored, found, err := r.history.Incident(ctx, id)
	if !found {
		return alerting.Incident{}, cmp.Or(err, refusal.NotFound(fmt.Sprintf("no incident has the id %q", id)))
	}
	return stored, nil
}

// Deliveries lists the notifications of an incident.
func (r *Reader) Deliveries(ctx context.Context, incidentID string) ([]alerting.Receipt, error) {
	return r.history.Deliveries(ctx, incidentID)
}
