// Package web serves the dashboard and API for on-call, and the status page for customers.
//
// Pages are rendered on the server and link to each other relatively, so they work under any path prefix.
package web

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/refusal"
)

// Monitor is the present.
type Monitor interface {
	// Survey is as [alerting.Engine.Survey].
	Survey(search string) []alerting.ServiceVerdict
	Service(name string) (alerting.ServiceStatus, bool)
	ServiceOf(journey string) (service string, ok bool)
	OpenIncidents() []alerting.Incident
	Silences() []alerting.Silence
	Bulletins() []alerting.Bulletin
	Notifiers() []alerting.DestinationStatus
	// Signals gives every reading since from or, if hourly, each hour's highest.
	Signals(ctx context.Context, service string, from time.Time, hourly bool) ([]Signal, error)
	// TraceURL is "" if there is no link.
	TraceURL(id checks.TraceID) string
	// ConfigProblem says why the last reload was refused, or is empty.
	ConfigProblem() string
	Alive() bool
	Ready() bool
}

// History is the past, from storage. Lists are newest first; rollups are oldest first.
type History interface {
	Runs(ctx context.Context, q alerting.RunQuery) ([]alerting.Run, error)
	Run(ctx context.Context, id int64) (alerting.Run, bool, error)
	Incidents(ctx context.Context, q alerting.IncidentQuery) ([]alerting.Incident, error)
	Incident(ctx context.Context, id string) (alerting.Incident, bool, error)
	Deliveries(ctx context.Context, incidentID string) ([]alerting.Receipt, error)
	Rollups(ctx context.Context, q alerting.RollupQuery) ([]alerting.Rollup, error)
	Actions(ctx context.Context, limit int, before int64) ([]alerting.Action, error)
}

// Actions is what an operator can do. by says who did it. An error made by [NotFound] or [Conflict] is shown to them.
type Actions interface {
	RunNow(journey, by string) error
	Release(journey, by string) error
	Acknowledge(incidentID, by string) error
	Silence(s alerting.Silence) (alerting.Silence, error)
	Unsilence(id, by string) error
	Reload(by string) error
	// Publish keeps a bulletin. what says how it changed.
	Publish(b alerting.Bulletin, what, by string) alerting.Bulletin
}

// failure is an error that the client may see.
type failure struct {
	status        int
	code, message string
}

func (f *failure) Error() string { return f.message }

// NotFound is an error that is answered with 404.
func NotFound(message string) error { return refusal.NotFound(message) }

// Conflict is an error that is answered with 409.
func Conflict(message string) error { return refusal.Conflict(message) }

func badRequest(message string) error { return &failure{http.StatusBadRequest, "bad_request", message} }

// asFailure finds the part of err that the client may see, if there is one.
func asFailure(err error) (*failure, bool) {
	refused, ok := errors.AsType[*refusal.Error](err)
	switch {
	case !ok:
		return errors.AsType[*failure](err)
	case refused.Kind == refusal.KindNotFound:
		return &failure{http.StatusNotFound, "not_found", refused.Message}, true
	default:
		return &failure{http.StatusConflict, "conflict", refused.Message}, true
	}
}
