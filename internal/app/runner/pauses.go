package runner

import (
	"errors"
	"time"

	"github.com/probe/probe/internal/config"
)

// A paused journey keeps its place in the schedule, and its runs are left out. So the end of a pause starts no burst.

var errPaused = errors.New("the journey is paused")

// IsPaused reports whether an operator has paused the journey, or it is among [Settings.Leaving].
func (r *Runner) IsPaused(j *config.Journey) bool {
	return r.evaluator.IsPaused(j.Name()) || r.settings.Load().Leaving[j.Name()]
}

// rests reports a paused journey that has no cleanup to take either.
func (r *Runner) rests(j *config.Journey) bool { return r.IsPaused(j) && (!j.Writes() || !r.Owes(j)) }

// isIdleByChoice reports whether pauses are why no journey has run lately. Silence must then not be taken for a dead probe.
func (r *Runner) isIdleByChoice(now time.Time) bool {
	var paused []*config.Journey
	for _, j := range r.settings.Load().journeys {
		switch {
		case j.CheckIn != nil:
		case r.IsPaused(j):
			paused = append(paused, j)
		case !j.Schedule.IsCron():
			return false // it should have run
		}
	}
	for _, j := range paused {
		r.liveness.noteRun(j, now) // which also covers the wait for its first run after the pause
	}
	return len(paused) > 0
}
