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

// replacedBy reuses the memory of u, since nearly every run replaces one.
func (u usualRun) replacedBy(r checks.Result) usualRun {
	steps := u.steps[:0]
	for i := range r.Steps {
		s := &r.Steps[i]
		steps = append(steps, usualStep{s.Name, s.Redirects, s.Duration, s.Timings, s.ServerTimings})
	}
	return usualRun{at: r.StartedAt, steps: steps}
}

func (u usualRun) result() checks.Result {
	r := checks.Result{StartedAt: u.at}
	for _, s := range u.steps {
		r.Steps = append(r.Steps, checks.StepResult{
			Name: s.name, Redirects: s.redirects, Duration: s.duration, Timings: s.timings, ServerTimings: s.serverTimings,
		})
	}
	return r
}
