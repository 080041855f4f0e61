package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/config"
)

// PublishIncident tells customers of an incident that waits for an operator, or that ended while it waited for approval.
func (a *Actions) PublishIncident(incidentID, by, reason string) error {
	a.publishing.Lock()
	defer a.publishing.Unlock()
	published := a.options.Evaluator.Publish(incidentID, by)
	if !published {
		i, err := a.storedIncident(incidentID)
		if err != nil {
			return err
		}
		if published = a.options.Evaluator.PublishResolved(i, by); !published {
			return a.whyNotPublished(i)
		}
	}
	a.save(alerting.Action{At: time.Now().UTC(), By: by, What: "publish", Subject: incidentID, Reason: reason})
	return nil
}

func (a *Actions) storedIncident(id string) (alerting.Incident, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	i, found, err := a.options.Store.Incident(ctx, id)
	if err == nil && !found {
		err = refusal.NotFound(fmt.Sprintf("no incident has the id %q", id))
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
