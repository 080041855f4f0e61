package operator

import "github.com/probe/probe/internal/api/refusal"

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
	if err := a.options.Agents.RunNow(journey); err != nil {
		return refusal.Unavailable(err.Error())
	}
	a.record("run", journey, by)
	return nil
}
