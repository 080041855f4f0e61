package alerting

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/voters"
)

// SetReadinessAt records a service's readiness as one location sees it. The service's own is that of the quorum of the
// locations that know.
func (e internalEngine) SetReadinessAt(location, service string, r Readiness, now time.Time) {
	s := e.byName[service]
	if s == nil || e.fleet == nil || s.readinessAt[location] == r {
		return
	}
	if s.readinessAt == nil {
		s.readinessAt = map[string]Readiness{}
	}
	s.readinessAt[location] = r
	e.pollReadiness(s, now)
}

func (e *Engine) pollReadiness(s *serviceState, now time.Time) {
	if len(s.readinessAt) == 0 {
		return
	}
	isHeard := s.heardLocations()
	s.lostUnready = nil
	var known []Readiness
	found := Readiness{State: Unknown, Detail: "no location that reads it is being heard"}
	for _, location := range slices.Sorted(maps.Keys(s.readinessAt)) {
		switch r := s.readinessAt[location]; {
		case len(isHeard) > 0 && !isHeard[location]:
			if _, isSilent := isHeard[location]; isSilent && r.State == Unready {
				s.lostUnready = append(s.lostUnready, location)
			}
		case r.Known():
			known = append(known, r)
		default:
			found = r
		}
	}
	// After a start, the first location to report must not end an incident by itself.
	if s.incident != nil && !s.readinessReported && now.Sub(e.startedAt) < locationGrace && len(known) < len(isHeard) {
		return
	}
	if len(known) > 0 {
		unreadyFirst := func(a, b Readiness) int { return cmp.Or(cmp.Compare(b.State, a.State), a.Ready-b.Ready) }
		slices.SortStableFunc(known, unreadyFirst)
		found = known[s.Quorum.of(len(known))-1]
	}
	if !s.readinessReported || found != s.readiness {
		e.SetReadiness(s.Name, found, now)
	}
}

// heardLocations has the locations of the service's journeys, and is false for those that are silent.
func (s *serviceState) heardLocations() map[string]bool {
	isHeard := map[string]bool{}
	for _, j := range s.journeys {
		for _, m := range j.members() {
			isHeard[m.seat.location] = isHeard[m.seat.location] || m.seat.standing != voters.Silent
		}
	}
	return isHeard
}

// pairAtLocation takes the readiness that came with a bad run. A location that has just started has none yet, and
// says nothing of why.
func (j *journeyState) pairAtLocation() {
	if r := j.seat.runReadiness; r != (Readiness{State: Unknown}) || !j.inTrouble() || j.lastBadReadiness.get().State == "" {
		j.lastBadReadiness.set(r)
	}
}
