package alerting

import (
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
)

// CheckIn is where a journey that awaits check-ins stands.
type CheckIn struct {
	Journey string
	// The next check-in is due at DueAt, and is missed at LateAt. Once one has been missed, LateAt stays until one comes.
	DueAt, LateAt time.Time
	// LastAt and Message are those of the last check-in that came.
	LastAt  time.Time
	Message string
	// Latest is how the latest check-in went, whether it came or was missed.
	Latest LastRun
}

// forever is when a check-in stops being recent. Silence is no lack of data there: it is reported as a late check-in.
var forever = time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC)

// SetCheckIn says where a journey that awaits check-ins stands. The first call for a journey also gives it the verdict
// of c.Latest, which carries that verdict over a restart. Later results must go to [Engine.Observe].
func (e *Engine) SetCheckIn(c CheckIn) {
	j := e.journeys[c.Journey]
	if j == nil || !j.CheckIn {
		return
	}
	if j.checkIn == nil && c.Latest.Outcome != "" && !j.isPaused() {
		j.resumeCheckIn(c.Latest)
	}
	j.checkIn = &c
}

// resumeCheckIn lets the latest check-in overrule a stored incident, which a crash may have kept from resolving.
// If the two agree, the incident's counts are kept.
func (j *journeyState) resumeCheckIn(latest LastRun) {
	failing, slowness := j.failing, j.slowness
	j.forgetEvidence()
	j.observe(&checks.Result{StartedAt: latest.StartedAt, Duration: latest.Duration, Outcome: latest.Outcome, Failure: latest.Failure})
	if j.isFailing() && failing.get().active {
		j.failing = failing
	}
	if j.isSlow() && slowness.get().active {
		j.slowness = slowness
	}
	j.service.calm = false
}

// workBegan is when the work behind a result began. A check-in comes at the end of its job.
func (j *journeyState) workBegan(r checks.Result) time.Time {
	if j.CheckIn {
		return r.StartedAt.Add(-r.Duration)
	}
	return r.StartedAt
}

// slowMessage is what the job said with a slow check-in. A failure has that in its own message.
func (j *journeyState) slowMessage() string {
	if j.checkIn == nil || j.lastBad.get().Failure != nil || !j.checkIn.LastAt.Equal(j.lastBad.get().StartedAt) {
		return ""
	}
	return j.checkIn.Message
}

// cutOffCaveat begins the message of a check-in that only a hub without NATS has missed.
const cutOffCaveat = "the job may have checked in at another hub, since this one was cut off from NATS. Here, "

// doubtMiss says what a hub that is alone knows of a missed check-in. It still pages, but is not held against uptime.
func (e *Engine) doubtMiss(run *Run) {
	if e.standby.own != nil && run.Failure != nil && run.Failure.Class == checks.ClassLate {
		run.Failure = &checks.Failure{Class: checks.ClassLate, Message: cutOffCaveat + run.Failure.Message}
		run.Excuse = OwnNetwork
	}
}

// checkInHeadline is the title of an incident in which only check-ins are failing. It is empty for any other.
func checkInHeadline(i Incident) string {
	var late, failed []string
	isSure := false
	for _, t := range i.Journeys {
		switch {
		case t.Outcome != checks.Fail || t.Paused:
		case t.Failure != nil && t.Failure.Class == checks.ClassLate:
			late = append(late, t.Journey)
			isSure = isSure || !strings.HasPrefix(t.Failure.Message, cutOffCaveat)
		case t.Failure != nil && t.Failure.Class == checks.ClassReported:
			failed = append(failed, t.Journey)
		default:
			return ""
		}
	}
	all := slices.Concat(late, failed)
	who := i.Service + ": " + listNames(all)
	if len(all) == 1 && all[0] == i.Service {
		who = i.Service
	}
	switch {
	case len(all) == 0:
		return ""
	case len(failed) == 0 && !isSure:
		return who + " may not have checked in"
	case len(failed) == 0:
		return who + " did not check in on time"
	case len(late) == 0:
		return who + " reported a failure"
	}
	return who + " failed or did not check in"
}
