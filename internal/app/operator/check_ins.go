package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/refusal"
)

// CheckIn takes what a job reports of itself. It returns nil only once that is on disk. It is no operator's action, so
// it is kept among the journey's runs, and not in the record of actions.
func (a *Actions) CheckIn(ctx context.Context, reported checks.Result) error {
	if a.options.Runner.Config().IsAgent() {
		return refusal.Conflict("this probe is an agent of a fleet, and takes no check-ins; send them to a hub")
	}
	stored, shared, awaited := a.options.CheckIns.Take(reported)
	switch {
	case !awaited && a.options.Runner.Journey(reported.Journey) == nil:
		return noSuchJourney(a.options.Runner.Config(), reported.Journey)
	case !awaited:
		return refusal.Conflict(fmt.Sprintf("journey %q runs steps, and awaits no check-ins", reported.Journey))
	}
	if !reachesDisk(ctx, stored) {
		return refusal.Unavailable("the check-in counts for now, but probe cannot store it, so a restart would lose it; send it again")
	}
	if shared != nil && !reachesDisk(ctx, shared) {
		return refusal.Unavailable("the check-in counts here, but this hub cannot reach the fleet, " +
			"which may find the job late; send it again")
	}
	return nil
}

// reachesDisk waits for a write, for as long as a script's request can be kept waiting.
func reachesDisk(ctx context.Context, stored <-chan struct{}) bool {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-stored:
		return true
	case <-ctx.Done():
		return false
	}
}
