// Package web serves the dashboard and the API for operators, and the status page for customers.
//
// [NewAdmin] returns the handler for operators, and [NewStatusPage] the one for customers. Serve them on separate
// listeners. Both read from a [Monitor] and a [History]; only the first can take [Actions].
//
// Pages are rendered on the server and link to each other relatively, so they work under any path prefix.
package web

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/refusal"
)

// Monitor reports the current state of services and incidents. Its methods are called from many goroutines at once.
// The handlers do not change the slices that it returns.
type Monitor interface {
	// Survey lists every service with its verdict, as [alerting.Engine.Survey] does.
	Survey(search string) []alerting.ServiceVerdict
	Service(name string) (alerting.ServiceStatus, bool)
	// ServiceOf names the service that a journey belongs to.
	ServiceOf(journey string) (service string, ok bool)
	OpenIncidents() []alerting.Incident
	Silences() []alerting.Silence
	// Bulletins lists what operators have told customers, oldest first.
	Bulletins() []alerting.Bulletin
	Notifiers() []alerting.DestinationStatus
	// Signals returns every reading of a service's signals since from or, if hourly, each hour's highest.
	Signals(ctx context.Context, service string, from time.Time, hourly bool) ([]Signal, error)
	// TraceURL links to a run's trace, or is "" if there is no link.
	TraceURL(id checks.TraceID) string
	// ConfigProblem says why the last reload was refused, or is "".
	ConfigProblem() string
	// Alive answers /healthz.
	Alive() bool
	// Ready answers /readyz.
	Ready() bool
}

// History reads what is stored; a *store.Store is one. Lists are newest first, but rollups are oldest first.
//
// If it has the methods Deploys, AnsweredRuns and AnswersKeptFor of a *store.Store, the pages also show deploys and an
// incident's answers. Reports and exact totals need a *store.Store, or a History that embeds one.
type History interface {
	Runs(ctx context.Context, q alerting.RunQuery) ([]alerting.Run, error)
	Run(ctx context.Context, id int64) (alerting.Run, bool, error)
	Incidents(ctx context.Context, q alerting.IncidentQuery) ([]alerting.Incident, error)
	Incident(ctx context.Context, id string) (alerting.Incident, bool, error)
	Deliveries(ctx context.Context, incidentID string) ([]alerting.Receipt, error)
	Rollups(ctx context.Context, q alerting.RollupQuery) ([]alerting.Rollup, error)
	Actions(ctx context.Context, limit int, before int64) ([]alerting.Action, error)
}

// Actions is what an operator can do. In each method, by names the operator.
//
// An error made by [NotFound] or [Conflict] is shown to the operator. Any other is logged, and answered with 500.
type Actions interface {
	RunNow(journey, by string) error
	// Release lifts a journey's quarantine.
	Release(journey, by string) error
	Acknowledge(incidentID, by string) error
	// Silence starts a silence, and returns it with its id.
	Silence(s alerting.Silence) (alerting.Silence, error)
	Unsilence(id, by string) error
	// Reload reads the config again.
	Reload(by string) error
	// Publish keeps a bulletin. what says how it changed: post, update, hide or unhide.
	Publish(b alerting.Bulletin, what, by string) alerting.Bulletin
}

// NotFound returns an error that is answered with 404 and its message.
func NotFound(message string) error { return refusal.NotFound(message) }

// Conflict returns an error that is answered with 409 and its message.
func Conflict(message string) error { return refusal.Conflict(message) }
