package alerting

import (
	"fmt"
	"strings"
)

// elsewhere names the shard of each service and journey that is another engine's.
type elsewhere struct{ services, journeys map[string]string }

func newElsewhere(shards map[string][]Service) elsewhere {
	e := elsewhere{map[string]string{}, map[string]string{}}
	for shard, services := range shards {
		for _, s := range services {
			e.services[s.Name] = shard
			for _, j := range s.Journeys {
				e.journeys[j.Name] = shard
			}
		}
	}
	return e
}

// whyGone is the resolution of an incident whose service is no longer here. It must not read as a recovery.
func (e *Engine) whyGone(incident *Incident) string {
	service := incident.Service
	if shard := e.elsewhere.services[service]; shard != "" {
		return service + " has moved to shard " + shard + ", which will alert if it is still in trouble"
	}
	// A service that its journey implied has the journey's name, so the journey must not seem gone.
	for _, trouble := range incident.Journeys {
		if e.journeys[trouble.Journey] != nil || e.elsewhere.journeys[trouble.Journey] != "" {
			return e.whyLeft(service, []string{trouble.Journey})
		}
	}
	return service + " is no longer in the config"
}

// whyLeft is the resolution of an incident whose journeys have all left its service.
func (e *Engine) whyLeft(service string, journeys []string) string {
	for _, name := range journeys {
		if shard := e.elsewhere.journeys[name]; shard != "" {
			return fmt.Sprintf("%s: %s has moved to a service on shard %s", service, name, shard)
		}
		switch j := e.journeys[name]; {
		case j == nil:
		case j.service.Name != service:
			return fmt.Sprintf("%s: %s has moved to the service %s", service, name, j.service.Name)
		case j.CheckIn:
			return fmt.Sprintf("%s: %s now awaits check-ins in place of its steps", service, name)
		default:
			return fmt.Sprintf("%s: %s now has steps in place of check-ins", service, name)
		}
	}
	return fmt.Sprintf("%s: %s no longer in the config", service, isOrAre(journeys))
}

// ownTitle says which shard a Monitor incident is about, and gives the label that keeps it apart from the others'.
func (e *Engine) ownTitle(title string) (string, map[string]string) {
	if e.shard == "" {
		return title, nil
	}
	index, _, _ := strings.Cut(e.shard, "/")
	return title + " (shard " + e.shard + ")", map[string]string{"shard": index}
}
