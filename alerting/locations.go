package alerting

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
)

// Quorum says at how many locations a journey must be in trouble before its service is.
// It is Majority, AllLocations, AnyLocation, or a count in digits. Empty means Majority.
type Quorum string

// The quorums that have names. Each is of the locations that have a vote.
const (
	Majority     Quorum = "majority"
	AllLocations Quorum = "all"
	AnyLocation  Quorum = "any"
)

// of says how many of some voters make the quorum. That is at least one.
func (q Quorum) of(voters int) int {
	needed := voters/2 + 1
	switch q {
	case Majority, "":
	case AllLocations:
		needed = voters
	case AnyLocation:
		needed = 1
	default:
		if count, err := strconv.Atoi(string(q)); err == nil {
			needed = min(count, voters)
		}
	}
	return max(needed, 1)
}

// Outvoted excuses a run from a location that sees something else than the quorum does. See [Run.StandsFor].
const Outvoted Excuse = "outvoted"

// LocationVerdict is what one location says. One that has no vote says NoData.
type LocationVerdict struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
}

// Votes is what the locations of one journey say. Do not modify it.
type Votes struct {
	// Locations is in the order of their names.
	Locations []Vote `json:"locations"`
}

// Vote is what one location says of a journey.
type Vote struct {
	LocationVerdict
	// Outcome is Fail or Slow if the journey is in trouble there, or was when the location lost its vote.
	// Bad, Runs and Since are then as in [Trouble].
	Outcome checks.Outcome `json:"outcome,omitempty"`
	Bad     int            `json:"bad,omitempty"`
	Runs    int            `json:"runs,omitempty"`
	Since   time.Time      `json:"since,omitzero"`
	// Last is zero before the location's first run. It is not stored.
	Last LastRun `json:"-"`
}

// fleet is what only an engine with [Options.ByLocation] knows.
type fleet struct {
	// standings, by journey and location, also has the journeys that the engine has yet to be configured with.
	standings map[string]map[string]voters.Standing
	// looks has each location of a journey at most once.
	looks []*journeyState
}

// SetStanding says how a location stands for some journeys. It stays so over [Engine.Configure], and may come before it.
func (e internalEngine) SetStanding(location string, journeys []string, standing voters.Standing, now time.Time) {
	if e.fleet == nil {
		return
	}
	touched := map[*serviceState]bool{}
	for _, name := range journeys {
		if !e.fleet.note(name, location, standing) {
			continue
		}
		if p := e.pollOf(name); p != nil {
			e.setStanding(p, location, standing, now)
			p.elect(now)
			touched[p.view.service] = true
		}
	}
	for _, s := range e.services {
		if touched[s] {
			s.calm = false
			e.pollReadiness(s, now)
		}
	}
}

// note reports whether the standing is news.
func (f *fleet) note(journey, location string, standing voters.Standing) bool {
	known := f.standings[journey]
	was := known[location]
	switch {
	case standing == voters.Absent:
		delete(known, location)
		if len(known) == 0 {
			delete(f.standings, journey)
		}
		return true // its runs may have given it a seat
	case known == nil:
		f.standings[journey] = map[string]voters.Standing{location: standing}
	default:
		known[location] = standing
	}
	return was != standing
}

// ObserveFrom is [Engine.Observe] for a fresh run at run.Location, with the Readiness and Excuse that it was given there.
// It returns the run as it is to be stored. A location that has no standing gets a vote for as long as its runs are recent.
func (e internalEngine) ObserveFrom(run Run, now time.Time) (judged Run, urgent bool) {
	ownNetwork := run.Excuse == OwnNetwork
	p := e.pollOf(run.Journey)
	if p == nil {
		return e.Observe(run.Result, ownNetwork, now)
	}
	m := e.memberAt(p, run.Location, now)
	if run.Readiness.State == "" {
		run.Readiness.State = Unknown
	}
	m.seat.runReadiness = run.Readiness
	if p.unconfirmed.note(&run, false) {
		p.unconfirmed.repeats++
	}
	before, wasInTrouble := p.level, m.inTrouble()
	judged, urgent = e.weigh(m, run.Result, run.Readiness, ownNetwork, now)
	if run.Target == "" && judged.Excuse != InPause {
		p.hear(m, run.Result, ownNetwork, now)
		e.askOthers(m, wasInTrouble)
	}
	p.elect(now)
	if before == well && p.level != well {
		e.lookAtDependencies(m.service, p.view.leadingDetector().since, now)
	}
	m.service.calm = m.service.calm && !p.hasTrouble()
	return judged, urgent || p.level != before
}

// PostponeAt is [Engine.Postpone] for one location.
func (e internalEngine) PostponeAt(location, journey string, until time.Time) {
	if p := e.pollOf(journey); p != nil {
		if m := p.member(location); m != nil {
			m.postpone(until)
		}
	}
}

// Looks returns the extra runs that have been asked of the locations since the last call.
func (e internalEngine) Looks() []voters.Look {
	if e.fleet == nil {
		return nil
	}
	e.passOnExtraRuns()
	var looks []voters.Look
	for _, m := range e.fleet.looks {
		m.seat.isAsked = false
		looks = append(looks, voters.Look{Location: m.seat.location, Journey: m.Name})
	}
	e.fleet.looks = nil
	return looks
}

// votes is nil for a journey that has no locations.
func (j *journeyState) votes(now time.Time) *Votes {
	if j.seat == nil {
		return nil
	}
	votes := &Votes{Locations: make([]Vote, 0, len(j.seat.poll.members))}
	for _, m := range j.seat.poll.members {
		if !m.isListed(now) {
			continue
		}
		vote := Vote{LocationVerdict: LocationVerdict{m.seat.location, m.ownVerdict(now)}, Last: m.last}
		if m.inTrouble() {
			t := m.trouble()
			vote.Outcome, vote.Bad, vote.Runs, vote.Since = t.Outcome, t.Bad, t.Runs, t.Since
		}
		votes.Locations = append(votes.Locations, vote)
	}
	return votes
}

// locations gives each location's worst verdict among the service's journeys that it runs.
func (s *serviceState) locations(now time.Time) (all []LocationVerdict) {
	byName := func(v LocationVerdict, name string) int { return strings.Compare(v.Name, name) }
	for _, j := range s.journeys {
		for _, m := range j.members() {
			if !m.isListed(now) {
				continue
			}
			at, found := slices.BinarySearchFunc(all, m.seat.location, byName)
			if !found {
				all = slices.Insert(all, at, LocationVerdict{Name: m.seat.location})
			}
			if verdict := m.ownVerdict(now); verdict.Worse(all[at].Verdict) {
				all[at].Verdict = verdict
			}
		}
	}
	return all
}
