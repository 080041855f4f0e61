package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/retractions"
)

// PublishIncident tells customers of an incident that waits for an operator, or that ended while it waited for approval.
func (a *Actions) PublishIncident(incidentID, by, reason string) error {
	if err := a.refuseOnAgent("publish the incident"); err != nil {
		return err
	}
	a.publishing.Lock()
	defer a.publishing.Unlock()
	i, err := a.incidentToPublish(incidentID)
	if err != nil {
		return err
	}
	if !a.options.Evaluator.Publish(incidentID, by) && !a.options.Evaluator.PublishResolved(i, by) {
		return a.whyNotPublished(i)
	}
	a.save(alerting.Action{At: time.Now().UTC(), By: by, What: "publish", Subject: incidentID, Reason: reason})
	return nil
}

// incidentToPublish refuses a false alarm. It does not read the store for an outage that lasts, so a stuck disk cannot delay that.
func (a *Actions) incidentToPublish(id string) (alerting.Incident, error) {
	for _, i := range a.options.Evaluator.Snapshot().OpenIncidents() {
		if i.ID == id && i.Withheld != "" && !i.Held() {
			return i, nil
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	i, found, err := a.options.Store.Incident(ctx, id)
	if err != nil {
		return i, err
	}
	if !found {
		return i, refusal.NotFound(fmt.Sprintf("no incident has the id %q", id))
	}
	all, err := a.options.Store.Retractions(ctx, retractions.Query{Incident: id})
	if slices.ContainsFunc(all, func(r retractions.Counted) bool { return r.Episode == i.LatestEpisode().Number }) {
		return i, refusal.Conflict(fmt.Sprintf("incident %s was retracted as a false alarm; undo that first", id))
	}
	return i, err
}

// whyNotPublished is nil for an incident that is public already: somebody else was quicker, or the button was pressed twice.
func (a *Actions) whyNotPublished(i alerting.Incident) error {
	services := a.options.Runner.Config().Services
	isPublic := slices.ContainsFunc(services, func(s config.Service) bool { return s.Name == i.Service && s.OnStatusPage })
	switch {
	case isPublic && i.Impact != "":
		return nil
	case i.Withheld != "":
		return refusal.Conflict(fmt.Sprintf("incident %s ended while it might have been only probe's; post one by hand instead", i.ID))
	}
	return refusal.Conflict(fmt.Sprintf("incident %s is no outage of a public service; post one by hand instead", i.ID))
}
