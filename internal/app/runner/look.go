package runner

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
)

// Look gives a journey that a hub doubts an extra run, on the same terms as one that confirms a failure here.
func (r *Runner) Look(journey string, pause time.Duration) {
	if j := r.Journey(journey); j != nil && j.Rule.Confirm && !r.IsPaused(j) {
		r.askForExtraRuns([]alerting.ExtraRun{{Journey: journey, Pause: pause}})
	}
}

// placeOf keeps the agents of a fleet from all running a journey in the same second.
func placeOf(c *config.Config) string {
	if c.IsAgent() {
		return c.Location
	}
	return ""
}
