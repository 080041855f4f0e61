package hub

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/voters"
)

func (h *Hub) standingOf(s *seat, now time.Time) voters.Standing {
	switch {
	case s.isHeard(now):
		return voters.Voting
	case s.isSilent || h.isBlind(now):
		return voters.Silent
	}
	return voters.Awaited
}

// giveStandings tells the judge what has changed about who votes on which journey at a location.
func (h *Hub) giveStandings(l *location, now time.Time) {
	for _, s := range l.seats {
		if standing := h.standingOf(s, now); standing != s.standing {
			s.standing, l.mustStand = standing, true
		}
	}
	if !l.mustStand {
		return
	}
	wanted := h.wantedStandings(l)
	changes := map[voters.Standing][]string{}
	for journey, standing := range wanted {
		if l.standings[journey] != standing {
			changes[standing] = append(changes[standing], journey)
		}
	}
	for journey := range l.standings {
		if wanted[journey] == voters.Absent {
			changes[voters.Absent] = append(changes[voters.Absent], journey)
		}
	}
	for standing, journeys := range changes {
		h.options.Judge.SetStanding(l.name, journeys, standing)
	}
	l.standings, l.mustStand, h.mustFindUnrun = wanted, false, true
}

var bestFirst = []voters.Standing{voters.Voting, voters.Awaited, voters.Silent}

// wantedStandings gives each journey the best standing among the seats that run it. A seat without an outline may run any.
func (h *Hub) wantedStandings(l *location) map[string]voters.Standing {
	wanted := make(map[string]voters.Standing, len(l.standings))
	if l.isUnlisted {
		return wanted
	}
	offer := func(journey string, standing voters.Standing) {
		if wanted[journey] == voters.Absent {
			wanted[journey] = standing
		}
	}
	unknown := voters.Absent
	for _, standing := range bestFirst {
		for _, s := range l.seats {
			switch {
			case s.standing != standing:
			case s.outline != nil:
				for journey := range s.outline.journeys {
					offer(journey, standing)
				}
			default:
				unknown = cmp.Or(unknown, standing)
				for _, j := range s.extra {
					offer(j.Name, standing)
				}
			}
		}
	}
	for _, j := range h.settings.Journeys {
		if unknown != voters.Absent && j.runsAt(l.name) {
			offer(j.Name, unknown)
		}
	}
	return wanted
}

func (j *Journey) runsAt(location string) bool {
	return !j.IsCheckIn && (len(j.Locations) == 0 || slices.Contains(j.Locations, location))
}

// findUnrun lists the journeys that no location runs but silent ones.
func (h *Hub) findUnrun() (unrun []string) {
	for name, j := range h.judged {
		isRun := j.IsCheckIn
		for _, l := range h.locations {
			isRun = isRun || l.standings[name] == voters.Voting || l.standings[name] == voters.Awaited
		}
		if !isRun {
			unrun = append(unrun, name)
		}
	}
	slices.Sort(unrun)
	return unrun
}
