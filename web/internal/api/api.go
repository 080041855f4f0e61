// Package api serves the JSON API under /api/v1/. openapi.json describes it.
package api

import (
	"context"
	_ "embed"
	"net/http"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/command"
	"github.com/probe/probe/web/internal/publish"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/render"
	"github.com/probe/probe/web/internal/roster"
	"github.com/probe/probe/web/internal/router"
)

const (
	// unnamedActor is who an action is recorded under if its caller gave no name.
	unnamedActor = "the API"
	// defaultLimit is the size of a page that comes from storage.
	defaultLimit = 100
)

//go:embed openapi.json
var openAPIDocument []byte

// Monitor reports what the API shows without a query.
type Monitor interface {
	Silences() []alerting.Silence
	Bulletins() []alerting.Bulletin
	Notifiers() []alerting.DestinationStatus
	TraceURL(id checks.TraceID) string
	ConfigProblem() string
}

// Actions is what an operator can do through the API, apart from editing bulletins.
type Actions interface {
	command.Silencer
	RunNow(journey, by string) error
	Release(journey, by string) error
	Acknowledge(incidentID, by string) error
	Unsilence(id, by string) error
	Reload(by string) error
}

// API has the handlers. Every field but the functions is required.
type API struct {
	Reader  *query.Reader
	Editor  *command.Editor
	Records *publish.Records
	Planner command.Planner
	Monitor Monitor
	Actions Actions
	Roster  roster.Roster
	CheckIn func(ctx context.Context, reported checks.Result) error

	// Gate is nil for a server without one.
	Gate Gate
	// Zone is that of a report which names none. Nil is UTC.
	Zone *time.Location

	MarkDeploy func(ctx context.Context, service, version, by string) (alerting.Deploy, error)
}

// AddRoutes adds every route of the API.
func (a *API) AddRoutes(routes *router.Router) {
	routes.Protected("GET /api/v1/services", read(a.listServices))
	routes.Protected("GET /api/v1/services/{name}", read(a.getService))
	routes.Protected("GET /api/v1/services/{name}/history", read(a.getHistory))

	routes.Protected("GET /api/v1/journeys/{name}/runs", read(a.listRuns))
	routes.Protected("GET /api/v1/journeys/{name}/runs.csv", a.exportRuns)
	routes.Protected("GET /api/v1/runs/{id}", read(a.getRun))
	routes.Protected("GET /api/v1/runs/{id}/screenshot", a.getScreenshot)
	routes.Protected("POST /api/v1/journeys/{name}/run", actOn("name", http.StatusAccepted, a.Actions.RunNow))
	routes.Protected("POST /api/v1/journeys/{name}/release", actOn("name", http.StatusOK, a.Actions.Release))
	routes.Protected("POST /api/v1/journeys/{name}/check-in", write(http.StatusOK, a.checkIn))

	routes.Protected("GET /api/v1/incidents", read(a.listIncidents))
	routes.Protected("GET /api/v1/incidents/{id}", read(a.getIncident))
	routes.Protected("GET /api/v1/incidents/{id}/timeline.md", a.getTimeline)
	routes.Protected("POST /api/v1/incidents/{id}/acknowledge", actOn("id", http.StatusOK, a.Actions.Acknowledge))
	routes.Protected("POST /api/v1/incidents/{id}/publish", write(http.StatusOK, a.publishIncident))

	routes.Protected("GET /api/v1/silences", read(a.listSilences))
	routes.Protected("POST /api/v1/silences", a.silence)
	routes.Protected("DELETE /api/v1/silences/{id}", actOn("id", http.StatusOK, a.Actions.Unsilence))

	a.addPlannedRoutes(routes)
	a.addGateRoutes(routes)

	routes.Protected("GET /api/v1/deploys", read(a.listDeploys))
	routes.Protected("POST /api/v1/deploys", write(http.StatusCreated, a.markDeploy))

	routes.Protected("GET /api/v1/bulletins", read(a.listBulletins))
	routes.Protected("POST /api/v1/bulletins", write(http.StatusCreated, a.postBulletin))
	routes.Protected("POST /api/v1/bulletins/{id}/updates", write(http.StatusCreated, a.updateBulletin))
	routes.Protected("POST /api/v1/bulletins/{id}/hide", write(http.StatusOK, a.hideBulletin))
	routes.Protected("POST /api/v1/bulletins/{id}/unhide", write(http.StatusOK, a.unhideBulletin))

	a.addSubscriberRoutes(routes)
	a.addCorrectionRoutes(routes)

	routes.Protected("GET /api/v1/report", read(a.getReport))
	routes.Protected("GET /api/v1/report.csv", a.exportReport)

	routes.Protected("GET /api/v1/fleet", read(a.getFleet))
	routes.Protected("GET /api/v1/notifiers", read(a.listNotifiers))
	routes.Protected("GET /api/v1/actions", read(a.listActions))
	routes.Protected("POST /api/v1/reload", write(http.StatusOK, a.reload))

	document := render.NewAsset(render.JSON, openAPIDocument)
	routes.Protected("GET /api/v1/openapi.json", func(w http.ResponseWriter, r *http.Request, _ auth.Identity) error {
		document.ServeHTTP(w, r)
		return nil
	})
}
