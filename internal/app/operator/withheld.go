package operator

import (
	"fmt"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/config"
)

// PublishIncident tells customers of an outage that waits for an operator.
func (a *Actions) PublishIncident(incidentID, by string) error {
	if a.options.Evaluator.Publish(incidentID, by) {
		a.record("publish", incidentID, by)
		return nil
	}
	open := a.options.Evaluator.Snapshot().OpenIncidents()
	at := slices.IndexFunc(open, func(i alerting.Incident) bool { return i.ID == incidentID })
	if at < 0 {
		return noOpenIncident(incidentID)
	}
	services := a.options.Runner.Config().Services
	isPublic := slices.ContainsFunc(services, func(s config.Service) bool { return s.Name == open[at].Service && s.OnStatusPage })
	if isPublic && open[at].Impact != "" {
		return nil // somebody else was quicker, or the button was pressed twice
	}
	return refusal.Conflict(fmt.Sprintf("incident %s is no outage of a public service; post one by hand instead", incidentID))
}
