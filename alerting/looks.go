package alerting

import (
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
)

// Each location confirms its own doubts. This file asks the others to look too, so that the quorum need not wait for
// their schedules.

const (
	// lookSpacing is the time between the looks that tell a minority from an outage which is partial everywhere.
	lookSpacing = 2 * time.Second
	// passesToSpare is how many passes in a row show that a location is spared by the trouble of another.
	passesToSpare = 5
)

func (e *Engine) ask(m *journeyState) {
	if s := m.seat; !s.isAsked && s.standing != voters.Silent && m.Rule.Confirm && !m.isPaused() && !m.quarantined {
		s.isAsked = true
		e.fleet.looks = append(e.fleet.looks, m)
	}
}

// askOthers comes after a member's run, and before the election that follows it.
func (e *Engine) askOthers(m *journeyState, wasInTrouble bool) {
	p := m.seat.poll
	doubts := !wasInTrouble && m.last.Outcome != checks.Pass && (m.suspect() || m.inTrouble())
	// Where the journey is rare, the others may not run again for hours.
	recovers := m.inTrouble() && m.leadingDetector().passes == 1 && m.weights.rare
	if m.seat.isBlind || !doubts && !recovers {
		return
	}
	for _, other := range p.members {
		if doubts && !p.hasTrouble() {
			other.seat.passes = 0
		}
		isBusy := other.inTrouble() || other.suspect()
		if other != m && (doubts && !isBusy || recovers && other.isStillBad()) {
			e.ask(other)
		}
	}
}

// lookAtDependencies asks for the runs that a first page would otherwise wait for. An agent makes them unasked, but only
// for the dependencies that it knows of and runs itself.
func (e *Engine) lookAtDependencies(s *serviceState, since, now time.Time) {
	for _, d := range s.dependencies {
		if claimLook(&d.lookedUpAt, now) {
			e.lookAtDependencies(d, since, now)
			e.lookAgain(d, 0, func(j *journeyState) bool { return !j.looksBad() && j.last.StartedAt.Before(since) })
		}
	}
}

// isSpared reports whether a member has been seen to pass while another is in trouble.
func (j *journeyState) isSpared() bool {
	needed := passesToSpare
	if !j.Rule.Confirm || j.Writes {
		needed = 1
	}
	return j.seat.say == votes && !j.inTrouble() && j.seat.passes >= needed
}

// keepAsking has the locations look until it is clear how far a new trouble reaches.
func (e *Engine) keepAsking(p *poll, now time.Time) {
	spacing, isNew := lookSpacing, now.Sub(p.troubleAt) <= longestDoubt
	if !isNew {
		spacing = longestPageDelay // a load budget has turned the looks down so far
	}
	if p.level != well && p.isDecided || now.Sub(p.askedAt) < spacing {
		return
	}
	p.askedAt = now
	for _, m := range p.members {
		isBusy := m.seat.isHeard && (m.inTrouble() || m.suspect())
		hasRun := m.last.StartedAt.After(p.troubleAt)
		if m.seat.say != noSay && !isBusy && !m.isSpared() && (isNew || !hasRun) {
			e.ask(m)
		}
	}
}

// passOnExtraRuns turns the extra runs that were asked of a journey into looks at all its locations.
func (e *Engine) passOnExtraRuns() {
	for _, run := range e.extraRuns {
		if j := e.journeys[run.Journey]; j != nil {
			for _, m := range j.members() {
				e.ask(m)
			}
		}
	}
	e.extraRuns = nil
}
