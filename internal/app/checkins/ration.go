package checkins

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

const (
	// A journey may store this many check-ins in a burst. It then earns one in half its period, or in slowestRefill.
	burst         = 20
	slowestRefill = time.Minute
)

// ration bounds the runs, and so the incidents, that a job can cause by checking in without pause.
type ration struct {
	// paidUntil is when the journey has its whole burst again.
	paidUntil time.Time
	// reported is the outcome that the evaluator has heard last.
	reported checks.Outcome
	// waiting is the latest result, until it is reported. A newer one replaces it.
	waiting *checks.Result
}

// take returns the waiting result, if the ration has room for it. Bad news never waits.
func (r *ration) take(period time.Duration, now time.Time) *checks.Result {
	if r.waiting == nil {
		return nil
	}
	refill := min(period/2, slowestRefill)
	debt := min(max(r.paidUntil.Sub(now), 0), burst*refill)
	if debt > (burst-1)*refill && !isWorse(r.waiting.Outcome, r.reported) {
		r.paidUntil = now.Add(debt) // which only differs if the clock has been put back
		return nil
	}
	r.paidUntil = now.Add(min(debt+refill, burst*refill))
	return r.takeAnyway()
}

// takeAnyway returns the waiting result, or nil.
func (r *ration) takeAnyway() *checks.Result {
	result := r.waiting
	r.waiting = nil
	if result != nil {
		r.reported = result.Outcome
	}
	return result
}

func isWorse(a, b checks.Outcome) bool {
	order := []checks.Outcome{checks.Pass, checks.Slow, checks.Fail}
	return slices.Index(order, a) > slices.Index(order, b)
}
