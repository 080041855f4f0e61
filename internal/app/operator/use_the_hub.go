package operator

import (
	"fmt"

	"github.com/probe/probe/internal/api/refusal"
)

// UseTheHub refuses, on an agent, what is the hub's to do. what is such as "change the status page".
func UseTheHub(what string) error {
	return refusal.Conflict(fmt.Sprintf("this probe is an agent of a fleet; %s on the hub", what))
}

// refuseOnAgent is nil unless probe is an agent.
func (a *Actions) refuseOnAgent(what string) error {
	if !a.options.Runner.Config().IsAgent() {
		return nil
	}
	return UseTheHub(what)
}

// refuseWhileHubIsThere lets a person stop harm or noise on an agent that no hub can reach. That holds for this agent alone.
func (a *Actions) refuseWhileHubIsThere(what string) error {
	if a.options.IsOutOfContact != nil && a.options.IsOutOfContact() {
		return nil
	}
	return a.refuseOnAgent(what)
}
