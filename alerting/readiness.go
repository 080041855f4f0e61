package alerting

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

// pastReadiness is a readiness that has been replaced.
type pastReadiness struct {
	Readiness
	until time.Time
}

// SetReadiness records a service's readiness.
func (e *Engine) SetReadiness(service string, r Readiness, now time.Time) {
	s := e.byName[service]
	if s == nil {
		return
	}
	if r.State == Unready && s.readiness.State != Unready {
		s.unreadySince = now
	}
	if !s.readinessReported {
		s.pairWaitingRuns(r)
	} else if r != s.readiness {
		s.retireReadiness(now)
	}
	if s.readinessReported && r.State != s.readiness.State {
		// Only a run can change a failing verdict, and a rare journey's next one may be hours away.
		e.lookAgain(s, time.Second, func(j *journeyState) bool { return j.isFailing() && j.Interval > rareAfter })
	}
	s.readiness = r
	s.readinessReported = true
	s.calm = false
}

// isLowerThan orders readiness from the lowest: unready, then unknown, then ready, and within each by the ready pods.
func (r Readiness) isLowerThan(other Readiness) bool {
	if r.State == other.State {
		return r.Ready < other.Ready
	}
	return r.State == Unready || other.State == Ready
}

// retireReadiness moves the present readiness to the past. It drops past values that are not lower than this one, since
// they cannot be the lowest of any run. So the list has at most one entry for each state and count of pods.
func (s *serviceState) retireReadiness(now time.Time) {
	kept := slices.DeleteFunc(s.pastReadiness, func(p pastReadiness) bool { return !p.isLowerThan(s.readiness) })
	kept = append(kept, pastReadiness{s.readiness, now})
	s.pastReadiness = kept
}

// readinessSince is the readiness of a run that began at start and has just ended. It is the lowest during the run,
// so "ready, but failing" takes a run that failed while the pods were ready from its start to its end.
func (s *serviceState) readinessSince(start time.Time) Readiness {
	lowest := s.readiness
	for _, p := range slices.Backward(s.pastReadiness) {
		if !p.until.After(start) {
			break
		}
		if p.isLowerThan(lowest) {
			lowest = p.Readiness
		}
	}
	return lowest
}

// pair notes the readiness during the journey's latest bad run. Until the source first reports, it keeps the readiness
// from before the restart.
func (j *journeyState) pair(r *checks.Result) {
	if j.seat != nil {
		j.pairAtLocation()
	} else if s := j.service; s.readinessReported {
		j.lastBadReadiness.set(s.readinessSince(r.StartedAt))
	} else {
		j.awaitsReadiness = true
	}
}

// pairWaitingRuns gives the source's first report to the runs that came before it.
func (s *serviceState) pairWaitingRuns(r Readiness) {
	for _, j := range s.journeys {
		if j.awaitsReadiness && (j.lastBadReadiness.get().State == "" || j.last.Outcome != checks.Pass) {
			j.lastBadReadiness.set(r)
		}
		j.awaitsReadiness = false
	}
}

// readinessWhenBad is the readiness at the time of the journey's latest bad run.
func (j *journeyState) readinessWhenBad() Readiness {
	if j.CheckIn {
		return Readiness{State: Unknown} // the pods say nothing of a job
	}
	if !j.service.HasReadiness && !j.service.readinessReported || j.lastBadReadiness.get().State == "" {
		return j.service.readiness
	}
	return j.lastBadReadiness.get()
}

// readinessBehind is the readiness that a verdict rests on.
func (s *serviceState) readinessBehind(verdict Verdict, now time.Time) Readiness {
	var latest *journeyState
	for _, j := range s.journeys {
		if !j.inTrouble() || j.verdict(now) != verdict {
			continue
		}
		if latest == nil || j.lastBad.get().StartedAt.After(latest.lastBad.get().StartedAt) {
			latest = j
		}
	}
	if latest == nil {
		return s.readiness
	}
	return latest.readinessWhenBad()
}
