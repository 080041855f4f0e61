// Package query finds what operators ask to see. The API and the dashboard both read through it, so they share their
// filters, their paging and their errors. It never changes a slice that the monitor hands out.
package query

import (
	"context"
	"strconv"
	"time"

	"github.com/probe/probe/alerting"
)

// Monitor reports the current state of services and incidents.
type Monitor interface {
	Survey(search string) []alerting.ServiceVerdict
	Service(name string) (alerting.ServiceStatus, bool)
	ServiceOf(journey string) (service string, ok bool)
	OpenIncidents() []alerting.Incident
}

// History reads storage. Lists are newest first; rollups are oldest first.
type History interface {
	Runs(ctx context.Context, q alerting.RunQuery) ([]alerting.Run, error)
	Run(ctx context.Context, id int64) (alerting.Run, bool, error)
	Incidents(ctx context.Context, q alerting.IncidentQuery) ([]alerting.Incident, error)
	Incident(ctx context.Context, id string) (alerting.Incident, bool, error)
	Deliveries(ctx context.Context, incidentID string) ([]alerting.Receipt, error)
	Rollups(ctx context.Context, q alerting.RollupQuery) ([]alerting.Rollup, error)
	Actions(ctx context.Context, limit int, before int64) ([]alerting.Action, error)
}

// SignalSource returns every reading of a service's signals since from or, if hourly, each hour's highest.
type SignalSource func(ctx context.Context, service string, from time.Time, hourly bool) ([]Signal, error)

// Reader answers queries. What the caller got wrong comes back as a [refusal.Error].
type Reader struct {
	monitor Monitor
	history History
	signals SignalSource
	recent  *recentCache
}

// NewReader returns a reader.
func NewReader(monitor Monitor, history History, signals SignalSource) *Reader {
	return &Reader{monitor: monitor, history: history, signals: signals, recent: newRecentCache()}
}

// Actions returns a page of what operators did. It reads the parameters limit and cursor.
func (r *Reader) Actions(ctx context.Context, p *Params, defaultLimit int) (Page[alerting.Action], error) {
	limit := p.limit(defaultLimit)
	before := p.cursor()
	if p.err != nil {
		return Page[alerting.Action]{}, p.err
	}
	actions, err := r.history.Actions(ctx, limit+1, before)
	return storedPage(actions, limit, func(a alerting.Action) string { return strconv.FormatInt(a.ID, 10) }), err
}
