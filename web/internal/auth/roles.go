package auth

import (
	"maps"
	"strings"

	"github.com/probe/probe/internal/access"
)

const (
	viewer     = access.Viewer
	responder  = access.Responder
	admin      = access.Admin
	automation = access.Automation
	// Anyone marks a route that needs no credential, or that checks one of its own.
	Anyone access.Role = "anyone"
)

// assetRoutes is the row of every style sheet, script and icon.
const assetRoutes = "GET /assets/"

// roles gives each route of the admin listener the role that it needs. A route that is not here is refused.
//
// When you add a route, add its row. If it takes a form, wrap the form in {{if $.May "ACTION"}}.
var roles = map[string]access.Role{
	"GET /healthz":               Anyone,
	"GET /readyz":                Anyone,
	"GET /metrics":               Anyone,
	"POST /api/v1/slack/actions": Anyone,

	assetRoutes:          Anyone,
	"GET /sign-in":       Anyone,
	"GET /oidc-start":    Anyone,
	"GET /oidc-callback": Anyone,
	"POST /sign-in":      Anyone,
	"POST /sign-out":     Anyone,

	"GET /{$}":        viewer,
	"GET /incidents":  viewer,
	"GET /incident":   viewer,
	"GET /service":    viewer,
	"GET /run":        viewer,
	"GET /screenshot": viewer,
	"GET /publish":    viewer,
	"GET /activity":   viewer,

	"POST /run-now":     responder,
	"POST /acknowledge": responder,
	"POST /silence":     responder,
	"POST /unsilence":   responder,
	"POST /reload":      admin,
	"POST /release":     admin,

	"GET /maintenance":           viewer,
	"POST /pause":                responder,
	"POST /resume":               responder,
	"POST /schedule-maintenance": responder,
	"POST /extend-maintenance":   responder,
	"POST /end-maintenance":      responder,
	"POST /cancel-maintenance":   responder,

	"POST /publish-incident": responder,
	"POST /post":             responder,
	"POST /update":           responder,
	"POST /hide":             responder,
	"POST /unhide":           responder,

	"GET /entry":            viewer,
	"POST /postmortem":      responder,
	"POST /set-state":       responder,
	"POST /clear-state":     responder,
	"POST /retract":         admin,
	"POST /unretract":       admin,
	"POST /edit":            admin,
	"POST /edit-update":     admin,
	"POST /delete-update":   admin,
	"POST /edit-postmortem": admin,

	"GET /api/v1/services":                viewer,
	"GET /api/v1/services/{name}":         viewer,
	"GET /api/v1/services/{name}/history": viewer,

	"GET /api/v1/journeys/{name}/runs":     viewer,
	"GET /api/v1/journeys/{name}/runs.csv": viewer,
	"GET /api/v1/runs/{id}":                viewer,
	"GET /api/v1/runs/{id}/screenshot":     viewer,

	"POST /api/v1/journeys/{name}/run":      responder,
	"POST /api/v1/journeys/{name}/release":  admin,
	"POST /api/v1/journeys/{name}/check-in": automation,

	"GET /api/v1/incidents":                   viewer,
	"GET /api/v1/incidents/{id}":              viewer,
	"GET /api/v1/incidents/{id}/timeline.md":  viewer,
	"POST /api/v1/incidents/{id}/acknowledge": responder,
	"POST /api/v1/incidents/{id}/publish":     responder,

	"GET /api/v1/silences":         viewer,
	"POST /api/v1/silences":        responder,
	"DELETE /api/v1/silences/{id}": responder,

	"GET /api/v1/pauses":                   viewer,
	"POST /api/v1/journeys/{name}/pause":   responder,
	"POST /api/v1/journeys/{name}/resume":  responder,
	"GET /api/v1/maintenance":              viewer,
	"POST /api/v1/maintenance":             responder,
	"POST /api/v1/maintenance/{id}/extend": responder,
	"POST /api/v1/maintenance/{id}/end":    responder,
	"POST /api/v1/maintenance/{id}/cancel": responder,

	"GET /api/v1/deploys":  viewer,
	"POST /api/v1/deploys": automation,

	"POST /api/v1/gate":         automation,
	"POST /api/v1/gate/flagger": automation,

	"GET /api/v1/bulletins":               viewer,
	"POST /api/v1/bulletins":              responder,
	"POST /api/v1/bulletins/{id}/updates": responder,
	"POST /api/v1/bulletins/{id}/hide":    responder,
	"POST /api/v1/bulletins/{id}/unhide":  responder,

	"GET /subscribers":                viewer, // only admins see its addresses
	"POST /remove-subscriber":         admin,
	"GET /api/v1/subscriptions":       viewer,
	"GET /api/v1/subscribers":         admin,
	"GET /api/v1/subscribers.csv":     admin,
	"DELETE /api/v1/subscribers/{id}": admin,

	"GET /api/v1/record":                               viewer,
	"GET /api/v1/retractions":                          viewer,
	"GET /api/v1/states":                               viewer,
	"POST /api/v1/states":                              responder,
	"POST /api/v1/states/clear":                        responder,
	"POST /api/v1/record/{id}/postmortem":              responder,
	"POST /api/v1/record/{id}/edit":                    admin,
	"POST /api/v1/record/{id}/updates/{update}/edit":   admin,
	"POST /api/v1/record/{id}/updates/{update}/delete": admin,
	"POST /api/v1/incidents/{id}/retract":              admin,
	"POST /api/v1/incidents/{id}/unretract":            admin,

	"GET /report":            viewer,
	"GET /api/v1/report":     viewer,
	"GET /api/v1/report.csv": viewer,

	"GET /fleet":        viewer,
	"GET /api/v1/fleet": viewer,

	"GET /api/v1/notifiers":    viewer,
	"GET /api/v1/actions":      viewer,
	"GET /api/v1/openapi.json": viewer,
	"POST /api/v1/reload":      admin,
}

// RoleFor returns the role that a route needs. For a route without a row it returns "", which no role includes.
func RoleFor(pattern string) access.Role {
	if strings.HasPrefix(pattern, assetRoutes) {
		pattern = assetRoutes
	}
	return roles[pattern]
}

// Routes returns the table of routes and the roles that they need.
func Routes() map[string]access.Role { return maps.Clone(roles) }

// May reports whether someone may post to a form's action, such as "silence". Templates call it to hide buttons.
func (who Identity) May(action string) bool { return who.Role.Includes(RoleFor("POST /" + action)) }
