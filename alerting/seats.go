package alerting

import (
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/pick"
)

// With locations, a journey has a poll. Each location is a member of it: a journeyState that weighs that location's runs,
// as a single probe would. The rest of the engine sees only the poll's view, which is a copy of the member that stands for
// the quorum. So what the engine does to a journey, it must do to the members too; see [journeyState.each].

// locationGrace is how long a location that has no verdict yet keeps the others from deciding without it.
const locationGrace = 20 * time.Second

// seat is a member's place in its poll. The view has one too, with only poll and isView.
type seat struct {
	poll     *poll
	isView   bool
	location string
	// standing is Absent for a location that is known only by its runs.
	standing voters.Standing
	since    time.Time
	// awaitedUntil is set for a silent location when others, which fell silent with it, come back.
	awaitedUntil sparse[time.Time]
	// isHeard says that it has had a run since it was last silent, paused or quarantined.
	isHeard bool
	// isFading says that it was heard until it began to be awaited, which is how a hub that loses the bus sees it go.
	isFading bool
	// isBlind says that its latest run failed because of its own network.
	isBlind bool
	// runReadiness came with its latest run.
	runReadiness Readiness
	// passes counts its passes in a row since a doubt began elsewhere.
	passes int
	// strayRuns is for how many more runs its latest failure is remembered.
	strayRuns int
	// lateFailedAt is the start of the latest failure among its late runs.
	lateFailedAt sparse[time.Time]
	// troubleAt is when it was first seen to be in its present trouble.
	troubleAt sparse[time.Time]
	// minorityAt is when it was last known to be in trouble as one of a minority.
	minorityAt sparse[time.Time]
	isAsked    bool
	// say is as of the latest count.
	say say
}

// say is a member's part in a count.
type say uint8

const (
	noSay  say = iota
	waited     // it counts among the locations, but neither for nor against
	votes
)

func (e *Engine) pollOf(journey string) *poll {
	if j := e.journeys[journey]; j != nil && j.seat != nil {
		return j.seat.poll
	}
	return nil
}

// members is empty unless the journey is a poll's view.
func (j *journeyState) members() []*journeyState {
	if j.seat == nil || !j.seat.isView {
		return nil
	}
	return j.seat.poll.members
}

// each changes the journey, at every location if it has any.
func (j *journeyState) each(change func(*journeyState)) {
	change(j)
	for _, m := range j.members() {
		change(m)
	}
}

func (p *poll) find(location string) (at int, found bool) {
	return slices.BinarySearchFunc(p.members, location, func(m *journeyState, name string) int {
		return strings.Compare(m.seat.location, name)
	})
}

func (p *poll) member(location string) *journeyState {
	if at, found := p.find(location); found {
		return p.members[at]
	}
	return nil
}

// memberAt gives a location a seat, unless it has one.
func (e *Engine) memberAt(p *poll, location string, now time.Time) *journeyState {
	at, found := p.find(location)
	if !found {
		view := p.view
		m := &journeyState{Name: view.Name, quarantined: view.quarantined, pausedUntil: view.pausedUntil}
		m.seat = &seat{poll: p, location: location, since: now}
		e.configureJourney(m, view.terms, view.service, e.origins, now)
		p.members = slices.Insert(p.members, at, m)
	}
	return p.members[at]
}

// configureLocations comes after the journey itself has been configured.
func (e *Engine) configureLocations(j *journeyState, formerOrigins map[string]*origin, now time.Time) {
	if e.fleet == nil || j.CheckIn {
		j.seat = nil
		return
	}
	if j.seat == nil {
		j.seat = &seat{poll: &poll{view: j}, isView: true}
		for location, standing := range e.fleet.standings[j.Name] {
			e.memberAt(j.seat.poll, location, now).seat.standing = standing
		}
	}
	for _, m := range j.members() {
		e.configureJourney(m, j.terms, j.service, formerOrigins, now)
	}
}

func (e *Engine) setStanding(p *poll, location string, standing voters.Standing, now time.Time) {
	if standing == voters.Absent {
		m, t := p.member(location), p.view.service.incident
		if m != nil && m.inTrouble() && t != nil && !slices.Contains(t.departed, location) {
			t.departed = append(t.departed, location)
		}
		p.members = slices.DeleteFunc(p.members, func(m *journeyState) bool { return m.seat.location == location })
		if p.leader != nil && p.leader.seat.location == location {
			p.leader = nil
		}
		return
	}
	if standing != voters.Silent && p.isSilent() {
		// What cut them all off has ended, and one of them is always the first to be back.
		for _, m := range p.members {
			m.seat.awaitedUntil.set(now.Add(locationGrace))
		}
	}
	s := e.memberAt(p, location, now).seat
	s.isFading = standing == voters.Awaited && s.isHeard && s.standing == voters.Voting || standing == voters.Silent && s.isFading
	s.isHeard = s.isHeard && s.standing != voters.Silent && standing != voters.Awaited
	s.standing, s.since = standing, now
}

// isSilent reports whether the journey has locations, and all of them are silent.
func (p *poll) isSilent() bool {
	return len(p.members) > 0 && !slices.ContainsFunc(p.members, func(m *journeyState) bool { return m.seat.standing != voters.Silent })
}

// hear notes a run on the service's own path, once it has been weighed.
func (p *poll) hear(m *journeyState, r checks.Result, ownNetwork bool, now time.Time) {
	s := m.seat
	s.isHeard, s.isBlind = true, ownNetwork
	if ownNetwork {
		return
	}
	if !p.heardAt.IsZero() && now.After(m.expiry(p.heardAt)) {
		p.resumedAt = now
	}
	p.heardAt = now
	p.past.noteRun(m, r.StartedAt)
	s.passes++
	if r.Outcome != checks.Pass {
		s.passes = 0
	}
	if r.Outcome == checks.Fail {
		s.strayRuns = strayMemory
	} else if r.Trigger == checks.Scheduled {
		s.strayRuns = max(0, s.strayRuns-1)
	}
}

// startAfresh is for a journey whose earlier runs no longer say anything.
func (j *journeyState) startAfresh(now time.Time) {
	j.freshUntil = j.expiry(now)
	if j.seat != nil {
		j.seat.isHeard = false
	}
}

// lacksVote reports a lack of data that the journey's runs do not show.
func (j *journeyState) lacksVote() bool {
	switch s := j.seat; {
	case s == nil:
		return false
	case s.isView:
		return !s.poll.isDecided
	default:
		return s.standing == voters.Silent || s.isBlind && !j.inTrouble()
	}
}

func (j *journeyState) hasVote(now time.Time) bool {
	verdict := j.verdict(now)
	return verdict != NoData && verdict != Paused
}

func (j *journeyState) sayAt(now time.Time) say {
	switch {
	case j.hasVote(now):
		return votes
	case j.isWaitedFor(now):
		return waited
	}
	return noSay
}

// isWaitedFor reports whether a member that has no vote may be about to get one.
func (j *journeyState) isWaitedFor(now time.Time) bool {
	s, p := j.seat, j.seat.poll
	inGrace := func(since time.Time) bool { return now.Sub(since) < locationGrace }
	// When the bus fails, the locations lose their votes one by one. The last must not decide alone, unless it is still heard.
	justLost := func(at time.Time) bool { return (s.isHeard || s.isFading) && !p.heardAt.After(at) && inGrace(at) }
	switch {
	case j.isPaused() || j.quarantined || j.blocked || s.isBlind:
		return false
	case j.heldBack:
		return j.mayYetPass(now)
	case s.standing == voters.Silent:
		return now.Before(s.awaitedUntil.get()) || justLost(s.since)
	case s.isHeard && now.After(j.freshUntil):
		// After a time in which no location could run, the first to do so must not decide alone either.
		return justLost(j.freshUntil) || s.standing == voters.Voting && inGrace(pick.Later(s.since, p.resumedAt))
	case s.isHeard:
		return true // its runs are being weighed
	case s.standing == voters.Voting:
		return p.troubleAt.IsZero() || inGrace(pick.Later(s.since, p.troubleAt))
	}
	return inGrace(s.since)
}

// heldGrace is how long a location may wait for its turn, when the dry runs of others have failed.
const heldGrace = time.Minute

// mayYetPass is for a member whose runs are held back. That is the others' doing unless it has failed too, and must not let
// them make a quorum without it.
func (j *journeyState) mayYetPass(now time.Time) bool {
	hasFailed := j.last.Outcome == checks.Fail && (j.last.Failure == nil || j.last.Failure.Class != checks.ClassHeld)
	if hasFailed || j.seat.standing == voters.Silent || now.After(j.freshUntil) {
		return false
	}
	since := j.seat.poll.troubleAt
	if j.last.Outcome != checks.Fail && !since.IsZero() {
		since = pick.Later(since, j.last.StartedAt)
	}
	return since.IsZero() || now.Sub(since) < heldGrace
}

// isListed leaves out a location that is known only by runs which are no longer recent.
func (j *journeyState) isListed(now time.Time) bool {
	return j.seat.standing != voters.Absent || j.inTrouble() || !now.After(j.freshUntil)
}

// ownVerdict is a member's verdict, by its own location's readiness.
func (j *journeyState) ownVerdict(now time.Time) Verdict {
	verdict := j.verdict(now)
	switch {
	case verdict != Healthy && verdict != AtRisk:
		return verdict
	case j.service.readinessAt[j.seat.location].State == Unready:
		return AtRisk
	}
	return Healthy
}

// resumeLocations puts the locations of a stored trouble back in trouble. One that is in trouble already stays as it is.
func (e *Engine) resumeLocations(p *poll, t Trouble, i *Incident) {
	if t.Votes == nil {
		return
	}
	for _, vote := range t.Votes.Locations {
		m := e.memberAt(p, vote.Name, e.startedAt)
		own := t
		if vote.Name != t.Location {
			own.Addresses = nil
		}
		switch {
		case m.inTrouble():
		case t.Paused:
			m.resumePausedTrouble(t)
		case vote.Outcome != "":
			own.Outcome, own.Bad, own.Runs, own.Since = vote.Outcome, vote.Bad, vote.Runs, vote.Since
			m.resumeTrouble(own, i)
			if i.Minority {
				m.seat.minorityAt.set(pick.Later(m.seat.minorityAt.get(), e.startedAt))
			}
		}
	}
	p.leader = p.member(t.Location)
}
