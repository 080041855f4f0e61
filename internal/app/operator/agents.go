package operator

import (
	"fmt"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/config"
)

// Agents makes the runs that are asked of a hub.
type Agents interface {
	// ServiceOf also knows the journeys that only agents have.
	ServiceOf(journey string) (service string, ok bool)
	RunNow(journey string) error
}

var errGateOnHub = refusal.Conflict("this probe is a hub, which makes no runs; ask the gate of an agent that can reach the canary")

func (a *Actions) isAgentsOnly(journey string) bool {
	if a.options.Agents == nil {
		return false
	}
	_, isKnown := a.options.Agents.ServiceOf(journey)
	return isKnown
}

func (a *Actions) runAtAgents(journey, by string) error {
	if a.options.Evaluator.IsPaused(journey) {
		return refusal.Conflict(fmt.Sprintf("journey %q is paused; resume it first", journey))
	}
	if err := a.options.Agents.RunNow(journey); err != nil {
		return refusal.Unavailable(err.Error())
	}
	a.record("run", journey, by)
	return nil
}

// servicesWith finds the service of a journey that only a hub's agents have. It returns nil for any other probe.
func servicesWith(c *config.Config, journey string) []string {
	for _, s := range c.Services {
		if c.IsHub() && slices.ContainsFunc(s.Journeys, func(j alerting.Journey) bool { return j.Name == journey }) {
			return []string{s.Name}
		}
	}
	return nil
}
