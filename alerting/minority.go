package alerting

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/pick"
)

// Trouble at fewer locations than the quorum leaves the journeys' views well, so customers, dependents and recurrences
// know nothing of it. This file gives it a warning, and hands that incident over when the quorum is reached.

const (
	// An outage seldom reaches all locations in the same second, so a warning waits at least so long.
	shortestDoubt = 10 * time.Second
	// After longestDoubt it is sent even if some locations have not said how they do.
	longestDoubt = 2 * time.Minute
	// stragglerWait is how long an incident waits for the last locations to recover, or to be heard again.
	stragglerWait = 2 * time.Minute
)

// evaluateLocations is evaluateAvailability for an engine with locations.
func (e *Engine) evaluateLocations(s *serviceState, now time.Time) {
	s.electAll(now)
	if !s.readinessReported {
		e.pollReadiness(s, now)
	}
	if s.inMinority() && s.warrantsIncident(s.verdict(now), false, now) {
		e.outgrowMinority(s, now)
	}
	if !s.inMinority() {
		s.noteLocations(now)
		e.evaluateAvailability(s, now)
	}
	if s.incident == nil && slices.ContainsFunc(s.journeys, func(j *journeyState) bool { return j.deservesWarning(now) }) {
		s.incident = e.openIncident(Incident{Kind: Availability, Subject: s.Name, Minority: true}, now)
	}
	s.noteLocations(now)
	if s.inMinority() {
		e.followMinority(s, now)
	}
	for _, j := range s.journeys {
		if j.seat == nil || !j.seat.poll.hasTrouble() {
			continue
		}
		e.keepAsking(j.seat.poll, now)
		if s.incident == nil || s.incident.Held() {
			j.seat.poll.forgetLostTroubles()
		}
	}
}

// noteMinority marks the members in trouble, if too few others are even in doubt for a quorum.
func (p *poll) noteMinority(c count, now time.Time) {
	mayBeBad := c.waited
	for _, m := range p.members {
		if m.seat.say == votes && (m.inTrouble() || m.suspect()) {
			mayBeBad++
		}
	}
	for _, m := range p.members {
		if m.inTrouble() && mayBeBad < c.needed() {
			m.seat.minorityAt.set(now)
		}
	}
}

// troubledSince leaves out the time for which the trouble was a minority's. It can become the quorum's without spreading,
// when the locations that pass lose their votes.
func (j *journeyState) troubledSince() time.Time {
	since := j.leadingDetector().since
	if j.seat != nil && j.seat.poll.leader != nil {
		since = pick.Later(since, j.seat.poll.leader.seat.minorityAt.get())
	}
	return since.UTC()
}

func (s *serviceState) inMinority() bool { return s.incident != nil && s.incident.Minority }

func (s *serviceState) hasTroubleSomewhere() bool {
	return slices.ContainsFunc(s.journeys, func(j *journeyState) bool { return j.seat != nil && j.seat.poll.hasTrouble() })
}

func (s *serviceState) noteLocations(now time.Time) {
	if t := s.incident; t != nil {
		locations := s.locations(now)
		t.changed = t.changed || !slices.Equal(t.Locations, locations)
		t.Locations, t.lostUnready = locations, s.lostUnready
		if len(locations) > 0 {
			t.Quorum = cmp.Or(s.Quorum, Majority)
		}
	}
}

// deservesWarning reports trouble that goes on at some location, and does not look like the start of an outage everywhere.
func (j *journeyState) deservesWarning(now time.Time) bool {
	if j.seat == nil || !j.seat.poll.hasTrouble() || !slices.ContainsFunc(j.members(), (*journeyState).votesBad) {
		return false
	}
	p := j.seat.poll
	c := p.count(now)
	unspared := c.voters + c.waited
	for _, m := range p.members {
		if m.isSpared() {
			unspared--
		}
	}
	patience := longestDoubt
	if !j.Rule.Confirm { // the others find out by their schedules alone
		patience += time.Duration(max(j.Rule.Consecutive, 3)) * j.Interval
	}
	lasted := now.Sub(p.troubleAt)
	return c.waited == 0 && lasted >= shortestDoubt && unspared < c.needed() || lasted >= patience
}

// votesBad reports a member that has a vote, and whose trouble goes on outside maintenance.
func (j *journeyState) votesBad() bool {
	return j.seat.say == votes && j.isStillBad() && j.deservesPage()
}

// worstMember returns the location in trouble that has most to tell, or nil.
func (j *journeyState) worstMember() (worst *journeyState) {
	for _, m := range j.members() {
		if m.inTrouble() && (worst == nil || cmp.Or(cmp.Compare(m.seat.say, worst.seat.say), cmp.Compare(m.level(), worst.level())) > 0) {
			worst = m
		}
	}
	return worst
}

// followMinority describes a warning about some locations, or ends it.
func (e *Engine) followMinority(s *serviceState, now time.Time) {
	t := s.incident
	t.belongTo(s)
	before := t.Journeys
	removed := e.updateMinorityTroubles(s, now)
	t.changed = t.changed || !slices.EqualFunc(before, t.Journeys, sameTrouble)
	t.Readiness = s.readiness
	t.Detail = locationDetail(t.Journeys)
	isSeen := func(trouble Trouble) bool { return len(trouble.Votes.names(isFailingVote, isSlowVote)) > 0 }
	is := func(verdict Verdict) func(Trouble) bool {
		return func(trouble Trouble) bool { return e.journeys[trouble.Journey].verdict(now) == verdict }
	}
	switch {
	case slices.ContainsFunc(t.Journeys, isSeen):
		t.easedAt = time.Time{}
		t.describe(Warning, minorityHeadline(t.Incident), t.Detail, now)
		e.relateMinority(s, now)
	case len(t.Journeys) == 0:
		e.resolve(t, e.whyLeft(s.Name, removed), now)
	case slices.ContainsFunc(t.Journeys, is(NoData)):
		t.easedAt = time.Time{}
	case t.awaitsStragglers(now):
	case slices.ContainsFunc(t.Journeys, is(Paused)):
		e.resolve(t, s.Name+" was paused before it was seen to recover", now)
	default:
		e.resolve(t, cmp.Or(t.partialRecovery(), s.Name+" has recovered"), now)
	}
}

// updateMinorityTroubles is updateTroubles for a warning. Each trouble is that of the journey's worst location.
func (e *Engine) updateMinorityTroubles(s *serviceState, now time.Time) (removed []string) {
	t := s.incident
	listed := make(map[string]Trouble, len(t.Journeys))
	for _, trouble := range t.Journeys {
		listed[trouble.Journey] = trouble
		if j := e.journeys[trouble.Journey]; j == nil || j.service != s || j.seat == nil {
			removed = append(removed, trouble.Journey)
		}
	}
	var troubles []Trouble
	for _, j := range s.journeys {
		trouble, isListed := listed[j.Name]
		unconfirmed := trouble.Unconfirmed
		switch worst := j.worstMember(); {
		case worst != nil && (isListed || worst.seat.say == votes):
			trouble = worst.trouble()
			if trouble.Since.Before(t.Since) {
				t.Since = trouble.Since
			}
		case isListed && j.seat != nil:
			trouble.Outcome = checks.Pass
		default:
			t.noteAlsoUnconfirmed(j)
			continue
		}
		trouble.Unconfirmed = unconfirmed + t.takeUnconfirmed(j) + t.takeAlsoUnconfirmed(j.Name)
		trouble.Votes = j.votes(now)
		troubles = append(troubles, trouble)
	}
	slices.SortStableFunc(troubles, byUrgency)
	t.Journeys = troubles
	return removed
}

// relateMinority spares a warning if a dependency's incident covers the same locations, and waits for one that may.
func (e *Engine) relateMinority(s *serviceState, now time.Time) {
	t := s.incident
	cause := e.suspectsBehind(s, now).paging.name
	var unclear string
	looksBadSomewhere := func(j *journeyState) bool { return slices.ContainsFunc(j.members(), (*journeyState).looksBad) }
	for _, d := range s.dependencies {
		switch {
		case d.inMinority() && d.incident.covers(t) && e.mutedBy(d.incident, now) == "" && len(e.audience(d.incident)) > 0:
			cause = cmp.Or(cause, d.incident.Cause, d.Name)
		case d.incident == nil && now.Sub(t.OpenedAt) < longestPageDelay && slices.ContainsFunc(d.journeys, looksBadSomewhere):
			unclear = d.Name
		}
	}
	t.changed = t.changed || t.Cause != cause
	t.Cause, t.waitsFor = cause, cmp.Or(cause, unclear)
}

// covers reports whether the incident is in trouble at each location at which the other is.
func (t *tracked) covers(other *tracked) bool {
	isBad := func(l LocationVerdict) bool { return l.Verdict.Worse(AtRisk) }
	return !slices.ContainsFunc(other.Locations, func(l LocationVerdict) bool {
		return isBad(l) && !slices.ContainsFunc(t.Locations, func(own LocationVerdict) bool { return own.Name == l.Name && isBad(own) })
	})
}

// outgrowMinority turns a warning about some locations into the service's incident. The warning ends instead if
// an outage that has just ended returns, or if an operator has called the warning a false alarm.
func (e *Engine) outgrowMinority(s *serviceState, now time.Time) {
	t := s.incident
	_, endedLately := e.recent[s.Name]
	if s.hasTrouble() && (endedLately && e.mayRecur(s, now) || s.isRetracted()) {
		s.noteLocations(now)
		t.Detail = ""
		e.supersede(t, s.Name+" has got worse: its trouble has reached the quorum, and goes on in another incident", now)
		return
	}
	var kept []Trouble
	for _, trouble := range t.Journeys {
		if j := e.journeys[trouble.Journey]; j != nil && j.inTrouble() {
			kept = append(kept, trouble)
		} else if trouble.Unconfirmed > 0 {
			t.AlsoUnconfirmed = append(slices.Clip(t.AlsoUnconfirmed), UnconfirmedRuns{trouble.Journey, trouble.Unconfirmed, trouble.Since})
		}
	}
	t.Journeys, t.outgrownAt = kept, now
	t.Minority, t.wasSuppressed, t.changed = false, false, true
}

// awaitsStragglers is asked while the quorum is well. It reports whether the incident still waits for locations that have
// not been seen to recover, so that locations which recover one by one give a single resolution.
func (t *tracked) awaitsStragglers(now time.Time) bool {
	if t.Held() || len(locationsThat(t.Journeys, isFailingVote, isSlowVote))+len(t.lostLocations()) == 0 {
		return false
	}
	t.easedAt = cmp.Or(t.easedAt, now)
	return now.Sub(t.easedAt) < stragglerWait
}
