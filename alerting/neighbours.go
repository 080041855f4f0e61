package alerting

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

const (
	// Services that fail within this time of each other share one look at their indirect neighbours.
	sharedLook = 2 * time.Second
	// The search for affected services may go over the whole graph so many times in an evaluation, for incidents that
	// no dependency explains. Any other search follows the direct links and nearbyLinks more.
	fullSearches, nearbyLinks = 16, 32
)

// lookAtNeighbours runs related services early, so that the first page can already say who else is in trouble.
func (e *Engine) lookAtNeighbours(s *serviceState, now time.Time) {
	// Spread out, since one dependency can have hundreds of dependents.
	const spacing = 100 * time.Millisecond
	var pause time.Duration
	look := func(neighbour *serviceState) {
		pause += spacing
		e.lookAgain(neighbour, pause, func(j *journeyState) bool { return !j.suspect() && !j.inTrouble() })
	}
	var up, down func(from *serviceState)
	up = func(from *serviceState) {
		for _, d := range from.dependencies {
			if claimLook(&d.lookedUpAt, now) {
				up(d)
				look(d)
			} else if from == s {
				look(d)
			}
		}
	}
	down = func(from *serviceState) {
		for _, d := range from.dependents {
			if claimLook(&d.lookedDownAt, now) {
				look(d)
				down(d)
			}
		}
	}
	up(s)
	down(s)
}

// claimLook reports whether a service is due another early run, and if so notes the time.
func claimLook(lookedAt *time.Time, now time.Time) bool {
	if now.Sub(*lookedAt).Abs() < sharedLook {
		return false
	}
	*lookedAt = now
	return true
}

// lookAgain asks for an extra run of a few of the service's journeys.
func (e *Engine) lookAgain(s *serviceState, pause time.Duration, wanted func(*journeyState) bool) {
	const most = 5
	asked := 0
	for _, j := range s.journeys {
		if asked < most && j.Rule.Confirm && !j.isPaused() && wanted(j) {
			asked++
			e.extraRuns = append(e.extraRuns, ExtraRun{j.Name, pause * time.Duration(asked)})
		}
	}
}

// noteAffected lists the services in trouble that depend on s, the nearest first. A service stays listed after it has
// recovered, so that the resolution can name it too. isRoot says that no dependency explains the trouble of s.
func (e *Engine) noteAffected(s *serviceState, isRoot bool) {
	limit := len(s.dependents) + nearbyLinks
	if isRoot {
		limit = max(limit, fullSearches*e.links-e.linksSearched)
	}
	found, followed := e.dependentsWithin(s, limit)
	if isRoot {
		e.linksSearched += followed
	}
	t := s.incident
	if t.affected == nil && len(found) > 0 {
		t.affected = make(map[string]bool, len(t.Affected))
		for _, name := range t.Affected {
			t.affected[name] = true
		}
	}
	t.Affected = slices.Clip(t.Affected)
	for _, d := range found {
		if !t.affected[d.Name] && slices.ContainsFunc(d.journeys, (*journeyState).looksBad) {
			t.affected[d.Name] = true
			t.Affected = append(t.Affected, d.Name)
			t.changed = true
		}
	}
}

// dependentsWithin searches breadth first, along at most limit links.
func (e *Engine) dependentsWithin(s *serviceState, limit int) (found []*serviceState, followed int) {
	e.searches++
	s.foundBySearch = e.searches
	queue := []*serviceState{s}
	for at := 0; at < len(queue) && followed < limit; at++ {
		next := queue[at].dependents
		for _, d := range next[:min(len(next), limit-followed)] {
			followed++
			if d.foundBySearch != e.searches {
				d.foundBySearch = e.searches
				queue = append(queue, d)
			}
		}
	}
	return queue[1:], followed
}

func (j *journeyState) looksBad() bool {
	return j.inTrouble() || j.suspect() && j.last.Outcome != checks.Pass
}
