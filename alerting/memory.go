package alerting

import (
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/pick"
)

// Memory is what an engine needs to carry on after a restart.
type Memory struct {
	Open []Incident
	// Resolved has the availability incidents that resolved within [RecurrenceWindow], and those that an open
	// incident names in [Told.Under].
	Resolved []Incident
	Silences []Silence
	// LastRuns has each journey's latest result, or with [Options.ByLocation] its latest at each location.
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
	if j.seat != nil {
		if r.Location == "" {
			return
		}
		j = e.memberAt(j.seat.poll, r.Location, now)
	}
	switch {
	case wasHeldBack(r):
		j.noteHeldBack(r)
	case wasBlocked(r):
		j.noteBlocked(r)
	case isQuarantining(r):
		j.record(&r)
	default:
		j.observe(&r)
	}
	j.freshUntil = pick.Later(j.freshUntil, j.expiry(now.Add(-j.Interval)))
}

// resumeTroubles puts the journeys of a stored incident back in trouble, at each location that it names.
func (e *Engine) resumeTroubles(s *serviceState) {
	// The latest runs, which have been observed again, are in the incident's counts already.
	for _, j := range s.journeys {
		j.forgetUnconfirmed()
	}
	for _, t := range s.incident.Journeys {
		j := e.journeys[t.Journey]
		if j == nil || j.service != s || j.CheckIn != t.CheckIn {
			continue
		}
		if j.seat != nil {
			e.resumeLocations(j.seat.poll, t, &s.incident.Incident)
		}
		if t.Outcome == checks.Pass || s.incident.Minority {
			continue
		}
		if t.Paused {
			j.resumePausedTrouble(t)
			continue
		}
		j.resumeTrouble(t, &s.incident.Incident)
		if j.seat != nil {
			j.seat.poll.level = j.level()
		}
	}
	s.calm = false
}

func (j *journeyState) resumeTrouble(t Trouble, i *Incident) {
	j.resumeAddresses(t)
	j.slowness.set(resumed(t))
	if t.Outcome == checks.Fail {
		j.failing = j.slowness
		j.resumeRefusal(i.Refusal)
	}
	j.badInMaintenance = t.InMaintenance
	if t.InMaintenance {
		j.failing.change(func(d *detector) { d.excused = d.bad })
	}
	j.lastBad.change(func(r *LastRun) { r.Failure, r.Duration = t.Failure, t.Duration })
	j.lastBadReadiness.set(i.Readiness)
	j.awaitsReadiness = false
}
