package alerting

import (
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
)

// CheckIn is where a journey that awaits check-ins stands. Its JSON form is what the store keeps.
type CheckIn struct {
	Journey string `json:"journey"`
	// Service, Schedule and Grace are its settings, by which it is known again after a rename. Schedule is in words, and
	// is empty for a journey that is never late.
	Service  string        `json:"service"`
	Schedule string        `json:"schedule,omitempty"`
	Grace    time.Duration `json:"grace_ns,omitempty"`

	// The next check-in is due at the schedule's first time after SettledAt. That is DueAt, and it is missed at LateAt.
	// Once one has been missed, LateAt stays as it was until a check-in comes.
	SettledAt time.Time `json:"settled_at"`
	DueAt     time.Time `json:"due_at,omitzero"`
	LateAt    time.Time `json:"late_at,omitzero"`
	// Doubt says why that check-in may have been lost through no fault of the job, and DoubtUntil when the reason ended.
	Doubt      string    `json:"doubt,omitempty"`
	DoubtUntil time.Time `json:"doubt_until,omitzero"`
	// ExtendedTo is set once a doubt has earned the job more time. That happens once for each check-in.
	ExtendedTo time.Time `json:"extended_to,omitzero"`

	// LastAt and Message are those of the last check-in that came.
	LastAt  time.Time `json:"last_at,omitzero"`
	Message string    `json:"message,omitempty"`
	// Latest is how the latest check-in went, whether it came or was missed.
	Latest LastRun `json:"latest,omitzero"`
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
	j.failing, j.slowness = detector{}, detector{}
	j.observe(checks.Result{StartedAt: latest.StartedAt, Duration: latest.Duration, Outcome: latest.Outcome, Failure: latest.Failure})
	if j.failing.active && failing.active {
		j.failing = failing
	}
	if j.slowness.active && slowness.active {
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
	if j.checkIn == nil || j.lastBad.Failure != nil || !j.checkIn.LastAt.Equal(j.lastBad.StartedAt) {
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
