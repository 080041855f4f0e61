package evidence

import (
	"time"

	"github.com/probe/probe/checks"
)

// usualRun is what the rules read of a good run. Every journey has one, so its size matters.
type usualRun struct {
	at    time.Time
	steps []usualStep
}

type usualStep struct {
	name          string
	redirects     int
	duration      time.Duration
	timings       checks.Timings
	serverTimings []checks.ServerTiming
}

// noteUsual reuses the memory of the run before, since nearly every run replaces one.
func (in *Investigator) noteUsual(r checks.Result) {
	u := in.usual[r.Journey]
	if u == nil {
		u = &usualRun{}
		in.usual[r.Journey] = u
	}
	u.at, u.steps = r.StartedAt, u.steps[:0]
	for i := range r.Steps {
		s := &r.Steps[i]
		u.steps = append(u.steps, usualStep{s.Name, s.Redirects, s.Duration, s.Timings, s.ServerTimings})
	}
}

// startedAt is zero for nil.
func (u *usualRun) startedAt() time.Time {
	if u == nil {
		return time.Time{}
	}
	return u.at
}

// result is empty for nil.
func (u *usualRun) result() checks.Result {
	if u == nil {
		return checks.Result{}
	}
	r := checks.Result{StartedAt: u.at}
	for _, s := range u.steps {
		r.Steps = append(r.Steps, checks.StepResult{
			Name: s.name, Redirects: s.redirects, Duration: s.duration, Timings: s.timings, ServerTimings: s.serverTimings,
		})
	}
	return r
}
