package alerting

import (
	"time"

	"github.com/probe/probe/checks"
)

// Memory is what an engine needs to carry on after a restart.
type Memory struct {
	Open []Incident
	// Resolved has the availability incidents that resolved within [RecurrenceWindow], and those that an open
	// incident names in [Told.Under].
	Resolved []Incident
	Silences []Silence
	// LastRuns has each journey's latest result.
	LastRuns []checks.Result
	// Retractions has those without an end.
	Retractions []Retraction
}

// resumeLastRun takes in a run from before the restart, if it is still recent.
func (e *Engine) resumeLastRun(r checks.Result, now time.Time) {
	j := e.journeys[r.Journey]
	if j == nil || j.CheckIn || !now.Before(j.expiry(r.StartedAt)) {
		return
	}
	switch {
	case wasHeldBack(r):
		j.noteHeldBack(r)
	case wasBlocked(r):
		j.noteBlocked(r)
	case isQuarantining(r):
		j.record(r)
	default:
		j.observe(r)
	}
	j.freshUntil = later(j.freshUntil, j.expiry(now.Add(-j.Interval)))
}

// resumeTroubles puts the journeys of a stored incident back in trouble.
func (e *Engine) resumeTroubles(s *serviceState) {
	// The latest runs, which have been observed again, are in the incident's counts already.
	for _, j := range s.journeys {
		j.forgetUnconfirmed()
	}
	for _, t := range s.incident.Journeys {
		j := e.journeys[t.Journey]
		if j == nil || j.service != s || j.CheckIn != t.CheckIn || t.Outcome == checks.Pass {
			continue
		}
		if t.Paused {
			j.resumePausedTrouble(t)
			continue
		}
		j.resumeAddresses(t)
		j.slowness = resumed(t)
		if t.Outcome == checks.Fail {
			j.failing = j.slowness
			j.resumeRefusal(s.incident.Refusal)
		}
		j.badInMaintenance = t.InMaintenance
		if t.InMaintenance {
			j.failing.excused = j.failing.bad
		}
		j.lastBad.Failure, j.lastBad.Duration = t.Failure, t.Duration
		j.lastBadReadiness = s.incident.Readiness
		j.awaitsReadiness = false
	}
}
