// Package dashboard serves the pages that operators use, and takes their forms.
package dashboard

import (
	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/web/internal/command"
	"github.com/probe/probe/web/internal/publish"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/render"
	"github.com/probe/probe/web/internal/roster"
	"github.com/probe/probe/web/internal/router"
	"github.com/probe/probe/web/internal/signin"
)

// Monitor reports what the dashboard shows without a query.
type Monitor interface {
	publish.Monitor
	Silences() []alerting.Silence
	Notifiers() []alerting.DestinationStatus
	TraceURL(id checks.TraceID) string
	ConfigProblem() string
	ServiceOf(journey string) (service string, ok bool)
}

// Actions is what an operator can do on the dashboard, apart from editing bulletins.
type Actions interface {
	command.Silencer
	RunNow(journey, by string) error
	Release(journey, by string) error
	Acknowledge(incidentID, by string) error
	Unsilence(id, by string) error
	Reload(by string) error
}

// Dashboard has the handlers. Every field is required.
type Dashboard struct {
	Reader  *query.Reader
	Editor  *command.Editor
	Planner command.Planner
	Catalog publish.Catalog
	Records *publish.Records
	Monitor Monitor
	Actions Actions
	SignIn  *signin.Pages
	Roster  roster.Roster

	routes *router.Router
}

// AddRoutes adds the pages, their forms and their assets.
// Every page is at the top level, so that the same relative link works from all of them.
func (d *Dashboard) AddRoutes(routes *router.Router) {
	d.routes = routes
	routes.Protected("GET /{$}", d.overviewPage)
	routes.Protected("GET /incidents", d.incidentsPage)
	routes.Protected("GET /incident", d.incidentPage)
	routes.Protected("GET /service", d.servicePage)
	routes.Protected("GET /run", d.runPage)
	routes.Protected("GET /screenshot", d.findScreenshot)
	routes.Protected("GET /publish", d.publishPage)
	routes.Protected("GET /report", d.reportPage)
	routes.Protected("GET /fleet", d.fleetPage)
	routes.Protected("GET /activity", d.activityPage)
	routes.Protected("GET /subscribers", d.subscribersPage)
	routes.Protected("POST /remove-subscriber", form(d.removeSubscriber))

	d.addPlannedRoutes(routes)
	routes.Protected("POST /run-now", button(d.Actions.RunNow))
	routes.Protected("POST /release", button(d.Actions.Release))
	routes.Protected("POST /acknowledge", button(unlessOver(d.Actions.Acknowledge)))
	routes.Protected("POST /publish-incident", form(d.publishIncident))
	routes.Protected("POST /unsilence", button(unlessOver(d.Actions.Unsilence)))
	routes.Protected("POST /reload", button(func(_, by string) error { return d.Actions.Reload(by) }))
	routes.Protected("POST /silence", form(d.silence))
	routes.Protected("POST /post", form(d.postBulletin))
	routes.Protected("POST /update", form(d.updateBulletin))
	routes.Protected("POST /hide", form(d.hideBulletin))
	routes.Protected("POST /unhide", form(d.unhideBulletin))
	d.addCorrectionRoutes(routes)

	for pattern, handler := range d.SignIn.Routes() {
		routes.Open(pattern, handler)
	}
	for path, asset := range render.Assets(files) {
		routes.Open("GET "+path, asset)
	}
}
