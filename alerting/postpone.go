package alerting

import (
	"time"

	"github.com/probe/probe/internal/pick"
)

// Postpone says that a journey's runs are being held back on purpose until the given time. A journey that is in
// trouble keeps its verdict and its evidence meanwhile, as if its next run were due then. Any other is not affected.
func (e *Engine) Postpone(journey string, until time.Time) {
	if j := e.journeys[journey]; j != nil {
		j.each(func(j *journeyState) { j.postpone(until) })
	}
}

func (j *journeyState) postpone(until time.Time) {
	if !j.inTrouble() {
		return
	}
	j.postponedUntil.set(until)
	j.setFreshUntil(j.freshUntil)
}

// IsFailing reports whether a journey's failures amount to an outage.
func (e *Engine) IsFailing(journey string) bool {
	j := e.journeys[journey]
	return j != nil && j.isFailing()
}

func (j *journeyState) isPostponed() bool { return !j.postponedUntil.get().IsZero() }

// setFreshUntil says how long the journey's latest run stays recent, allowing for a postponement.
func (j *journeyState) setFreshUntil(until time.Time) {
	j.freshUntil = until
	if j.isPostponed() {
		j.freshUntil = pick.Later(until, j.expiry(j.postponedUntil.get().Add(-j.Interval)))
	}
}
