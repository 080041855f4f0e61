package web

import (
	"context"
	"io"
	"log/slog"
	"net/http"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/api/repeats"
	"github.com/probe/probe/internal/retractions"
	"github.com/probe/probe/web/internal/api"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/command"
	"github.com/probe/probe/web/internal/dashboard"
	"github.com/probe/probe/web/internal/publish"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/router"
	"github.com/probe/probe/web/internal/signin"
)

// AdminOptions is what the admin handler serves. Monitor, History and Actions are required.
type AdminOptions struct {
	Monitor Monitor
	History History
	Actions Actions
	// CheckIn, if set, takes what a job reports of itself. The result has Journey, Outcome (Pass or Fail), Duration and
	// Message, which is as it was sent. A failure's own message says how the job reported it. Errors are as for [Actions].
	CheckIn func(ctx context.Context, reported checks.Result) error
	// MarkDeploy, if set, notes that a version of a service is being deployed. Errors are as for [Actions].
	MarkDeploy func(ctx context.Context, service, version, by string) (alerting.Deploy, error)
	// PublishIncident, if set, tells customers of an outage that is [alerting.Incident.Withheld]. Errors are as for [Actions].
	PublishIncident func(incidentID, by, reason string) error
	// Metrics, if set, serves /metrics.
	Metrics http.Handler
	// SlackActions, if set, takes Slack's button clicks. It must check their signature itself.
	SlackActions http.Handler
	// Token is required for everything but /metrics, /healthz and /readyz. Without one, the handler must listen on
	// loopback only, and it answers only to a loopback host name or to that of URL.
	Token string
	// URL is how people reach the handler, if not directly.
	URL string
	// Site says what is on the status page.
	Site Site
	// Logger may be nil.
	Logger *slog.Logger
}

// repeatKeeper is Actions that remember what was asked of them for longer than one handler lives.
type repeatKeeper interface{ Repeats() *repeats.Book }

// NewAdmin returns the handler for the dashboard, the API, metrics and health.
func NewAdmin(options AdminOptions) http.Handler {
	options.History = withInternal(options.History)
	monitor := options.Monitor
	catalog := options.Site.catalog()
	logger := orDiscard(options.Logger)
	authenticator := auth.New(peopleOf(options), access.Dashboard, logger)
	reader := query.NewReader(monitor, options.History, signalSource(monitor))
	records := publish.NewRecords(catalog, monitor, options.History, options.Actions)
	editor := command.NewEditor(catalog, records, reader)
	editor.Retractor, _ = options.Actions.(retractions.Retractor)
	editor.Approve = options.PublishIncident
	pages := &dashboard.Dashboard{
		Reader: reader, Editor: editor, Catalog: catalog, Monitor: monitor, Actions: options.Actions,
		SignIn:  signin.New(authenticator, "probe", logger),
		Records: records,
		Roster:  rosterOf(options),
	}
	pages.Planner.Plans, _ = options.Actions.(command.Plans)
	routes := router.New(authenticator, pages.ShowFailure, logger)
	if lasting, ok := options.Actions.(repeatKeeper); ok {
		routes.Repeats = lasting.Repeats()
	}

	jsonAPI := &api.API{
		Reader: reader, Editor: editor, Monitor: monitor, Actions: options.Actions, CheckIn: options.CheckIn,
		MarkDeploy: options.MarkDeploy, Planner: pages.Planner, Roster: pages.Roster,
	}
	jsonAPI.Records = pages.Records
	jsonAPI.Gate, _ = options.Actions.(api.Gate)
	jsonAPI.Zone = catalog.Zone
	jsonAPI.AddRoutes(routes)
	pages.AddRoutes(routes)

	routes.Open("GET /healthz", healthCheck(monitor.Alive, "the scheduler or the evaluation loop has stalled"))
	routes.Open("GET /readyz", healthCheck(monitor.Ready, "starting or shutting down"))
	if options.Metrics != nil {
		routes.Open("GET /metrics", options.Metrics)
	}
	if options.SlackActions != nil {
		routes.Webhook("/api/v1/slack/actions", options.SlackActions)
	}
	return routes
}

func healthCheck(ok func() bool, problem string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !ok() {
			http.Error(w, problem, http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // fails only if the client has gone
	}
}
