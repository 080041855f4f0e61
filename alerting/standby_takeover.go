package alerting

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

// groundsGrace is how long a hub that has taken over waits to hear of an incident's journeys, quarantine or debt.
const groundsGrace = time.Minute

// TakeOver makes an engine that stood by decide again, on the incidents that it has adopted. unended has the resolved
// incidents whose end some destination has yet to be told of, with only those destinations in Told.
func (e internalEngine) TakeOver(unended []Incident, now time.Time) {
	for _, r := range e.standby.early {
		e.pending.Retractions = append(e.pending.Retractions, e.watchFalseAlarm(r, now))
	}
	for _, i := range e.recent {
		e.forgetEndedTrouble(i, now)
	}
	for _, s := range e.services {
		s.calm = false
		if s.incident != nil {
			e.catchUp(s, now)
		}
		s.oweUnconfirmed()
	}
	for _, t := range e.open {
		t.wasSuppressed = t.wasSuppressed || t.SuppressedBy != ""
		t.affected, t.easedAt = nil, time.Time{}
	}
	e.closing = nil
	for _, i := range unended {
		former := &tracked{Incident: i}
		former.followDestinations(nil, e.destinations)
		e.keepPagesOpen(former.Incident, func(Told) bool { return true })
	}
	// As after a start, conditions and readiness get time to be reported before their absence means anything.
	e.startedAt, e.blindAt = now, now
	e.resumePages(nil)
	e.standby = standby{watchedSince: e.standby.watchedSince, parked: map[string]*tracked{}, parkedUntil: now.Add(groundsGrace)}
}

// catchUp puts a service's journeys in the trouble that its incident reports, unless they have been seen to get over it.
func (e *Engine) catchUp(s *serviceState, now time.Time) {
	t := s.incident
	e.forgetEndedTrouble(t.Incident, now)
	all := t.Journeys
	t.Journeys = nil
	for _, trouble := range all {
		if j := e.journeys[trouble.Journey]; j != nil && !j.CheckIn {
			t.Journeys = append(t.Journeys, e.unseenPart(j, trouble))
		}
	}
	e.resumeTroubles(s)
	t.Journeys = all
	s.electAll(now)
}

// unseenPart returns a trouble without the locations of which this engine knows at least as much. If that is all, it is a Pass.
func (e *Engine) unseenPart(j *journeyState, trouble Trouble) Trouble {
	knowsEnough := func(m *journeyState, outcome checks.Outcome, since time.Time) bool {
		if m == nil {
			return false
		}
		sawItAll := e.standby.watchedSince.Before(since) && !m.lastBad.get().StartedAt.Before(since)
		gotOverIt := sawItAll && !m.suspect() && m.last.Outcome == checks.Pass
		return gotOverIt || m.isFailing() || m.owedPasses > 0 || m.isSlow() && outcome == checks.Slow
	}
	isKnown := knowsEnough(j, trouble.Outcome, trouble.Since)
	if j.seat != nil && trouble.Votes != nil {
		unseen := slices.DeleteFunc(slices.Clone(trouble.Votes.Locations), func(v Vote) bool {
			return v.Outcome == "" && !trouble.Paused || knowsEnough(j.seat.poll.member(v.Name), v.Outcome, v.Since)
		})
		trouble.Votes = &Votes{Locations: unseen}
		isKnown = len(unseen) == 0 || j.isFailing()
	}
	if isKnown {
		trouble.Outcome = checks.Pass
	}
	return trouble
}

// forgetEndedTrouble clears the detectors that lag behind the end of an outage, which they would otherwise open again.
func (e *Engine) forgetEndedTrouble(i Incident, now time.Time) {
	endedAt := i.LatestEpisode().EndedAt
	for _, trouble := range i.Journeys {
		j := e.journeys[trouble.Journey]
		if j == nil || j.CheckIn || trouble.Outcome != checks.Pass || endedAt.IsZero() {
			continue
		}
		stillBad := trouble.Votes.names(isFailingVote, isSlowVote)
		j.each(func(m *journeyState) {
			isSpared := m != j && slices.Contains(stillBad, m.seat.location)
			if !isSpared && m.inTrouble() && m.lastBad.get().StartedAt.Before(endedAt) {
				m.forgetEvidence()
			}
		})
		if j.seat != nil {
			j.seat.poll.level = j.level()
			j.seat.poll.elect(now)
		}
	}
}

// awaitGrounds keeps out of the evaluation, for a while, the incidents that would resolve only because this hub has not
// yet heard what they are about.
func (e *Engine) awaitGrounds(now time.Time) {
	if e.standby.parked == nil {
		return
	}
	isOver := !now.Before(e.standby.parkedUntil)
	for id, t := range e.standby.parked {
		if isOver || e.hasGrounds(t) {
			delete(e.standby.parked, id)
			e.unite(t, now)
			if s := e.byName[t.Service]; s != nil && s.incident == t {
				e.catchUp(s, now)
			}
		} else if t.changed {
			t.changed = false
			e.pending.Incidents = append(e.pending.Incidents, t.Incident)
		}
	}
	if isOver {
		e.standby.parked = nil
		return
	}
	for _, t := range e.open {
		if t.OpenedAt.Before(e.startedAt) && !e.hasGrounds(t) {
			e.remove(t)
			e.standby.parked[t.ID] = t
		}
	}
}

func (e *Engine) hasGrounds(t *tracked) bool {
	switch {
	case t.DebtID != "":
		return slices.ContainsFunc(e.debts, func(d checks.Debt) bool { return d.ID == t.DebtID })
	case t.QuarantineID != "":
		return slices.ContainsFunc(e.quarantines, func(q checks.Quarantine) bool { return q.ID == t.QuarantineID })
	case t.Kind == Monitor:
		return true
	}
	s := e.byName[t.Service]
	isUnknown := func(trouble Trouble) bool { return e.journeys[trouble.Journey] == nil }
	return s != nil && (s.hasTrouble() || !slices.ContainsFunc(t.Journeys, isUnknown))
}

func (s *standby) withParked(open []Incident) []Incident {
	if len(s.parked) == 0 {
		return open
	}
	for _, t := range s.parked {
		open = append(open, t.Incident)
	}
	slices.SortStableFunc(open, func(a, b Incident) int { return a.OpenedAt.Compare(b.OpenedAt) })
	return open
}
