package hub

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/pick"
)

const (
	// patience lets an agent or a NATS server restart without a warning.
	patience = time.Minute
	// rolloutPatience lets a new config or release reach every probe.
	rolloutPatience = 10 * time.Minute
	// unreadableFor is how long a warning outlasts the last report that could not be read.
	unreadableFor = 5 * time.Minute
	// A clock's error is corrected in runs. From this size it also shifts the agent's schedules and maintenance windows noticeably.
	notableClockError = 30 * time.Second

	shown = 5
)

// The subjects of conditions about the whole fleet. Those about one location have a word, a colon and its name.
const (
	blindSubject   = "fleet"
	driftSubject   = "fleet:drift"
	crowdedSubject = "fleet:size"
	silentPrefix   = "location:"
)

// findings is the conditions of one evaluation.
type findings struct {
	*Hub
	found    map[string]alerting.Condition
	now      time.Time
	isRaised func(subject string) bool
}

// AddConditions adds what is wrong with the fleet to what is wrong with the hub itself.
// isRaised reports whether a condition has an open incident, which may be from before a restart or from another hub.
func (h *Hub) AddConditions(found map[string]alerting.Condition, isRaised func(subject string) bool) {
	h.locked(func() {
		f := findings{h, found, time.Now(), isRaised}
		h.noteWaking(f.now)
		f.checkHearing()
		f.checkDrift()
		for _, l := range h.locations {
			f.checkSilence(l)
			f.checkReports(l)
			f.checkAgents(l)
		}
		f.relay()
		if f.now.Sub(h.crowdedAt) < unreadableFor {
			f.warn(crowdedSubject, "probe: its fleet has too many locations or agents", fmt.Sprintf(
				"A hub takes %d locations beyond those that its config names, and %d agents at each. Others are ignored. "+
					"Check that no agent takes a new location at each start.", mostLocations, mostAgents))
		}
	})
}

func (f findings) warn(subject, title, detail string) {
	f.found[subject] = alerting.Condition{Severity: alerting.Warning, Title: title, Detail: detail}
}

// hasLasted is true at once for a condition that is raised, since a restart must not make a fault look mended.
func (f findings) hasLasted(subject string, since time.Time, patience time.Duration) bool {
	return !since.IsZero() && (f.now.Sub(since) >= patience || f.isRaised(subject))
}

// checkHearing raises one condition for a hub that hears nobody, whatever the reason.
func (f findings) checkHearing() {
	var latest time.Time
	var expected []string
	for _, l := range inOrder(f.locations) {
		if l.isUnlisted {
			continue
		}
		expected = append(expected, l.name)
		for _, s := range l.seats {
			if s.isHeard(f.now) {
				return
			}
			latest = pick.Later(latest, s.heardAt)
		}
	}
	if len(expected) == 0 && !f.hasWork() || !f.hasLasted(blindSubject, pick.Later(latest, f.startedAt), patience) {
		return
	}
	// Agents get the time to follow a hub that has only just woken, or found the bus again.
	isWaking := f.now.Sub(f.wokeAt) < reconnectTime
	if (isWaking || f.isUpToDate(f.now) && !f.allSilent) && !f.isRaised(blindSubject) {
		return
	}
	c := alerting.Condition{Severity: alerting.Critical, Blinding: true}
	c.Title = "probe: its hub hears no agent, so it cannot see production"
	const meanwhile = " Agents that still run page by themselves after two minutes."
	switch {
	case f.problem != nil:
		c.Detail = fmt.Sprintf("The hub cannot use NATS: %s.", strings.TrimSuffix(f.problem.Error(), ".")) + meanwhile
	case len(expected) == 0:
		c.Severity = alerting.Warning // it is being set up
		c.Detail = "No agent has reported yet. Start one with this config, a location, and fleet: {role: agent}."
	default:
		c.Detail = "No report that it can read comes from " + humanize.List(expected, shown) +
			". See those agents' logs: they may have stopped, be cut off, or have a wrong token." + meanwhile
	}
	f.found[blindSubject] = c
}

func (f findings) checkSilence(l *location) {
	subject := silentPrefix + l.name
	if l.isUnlisted {
		f.checkUnlisted(l, "unlisted:"+l.name)
		return
	}
	var silent []string
	var heardAt time.Time
	for _, s := range inOrder(l.seats) {
		isOverdue := s.isSilent && f.now.Sub(pick.Later(s.heardAt, s.knownAt)) >= patience && f.now.Sub(s.silentAt) >= reconnectTime
		if !s.isHeard(f.now) && (isOverdue || f.isRaised(subject)) {
			silent, heardAt = append(silent, s.shard), pick.Later(heardAt, s.heardAt)
		}
	}
	if len(silent) == 0 || l.isUnreadable(f.now) && !f.isRaised(subject) {
		return
	}
	title := "probe: location " + l.name + " is silent, and has no vote"
	if len(silent) < len(l.seats) {
		title = fmt.Sprintf("probe: location %s has no vote on the services of shard %s", l.name, humanize.List(silent, shown))
	}
	detail := "It has never been heard. Start its agent. If that runs, see its log: it may be cut off, or have a wrong token."
	if !heardAt.IsZero() {
		detail = "It was last heard at " + heardAt.UTC().Format("15:04 UTC on 2 January") +
			". See its agent's log: it may have stopped, be cut off, or have a wrong token."
	}
	detail += f.unrunNote(func(journey string) bool { return l.standings[journey] != voters.Absent })
	if !f.named[l.name] && len(silent) == len(l.seats) {
		detail += " If it is retired, list the others in fleet.locations; or else it is forgotten after 24 hours."
	}
	f.found[subject] = alerting.Condition{Severity: alerting.Warning, Title: title, Detail: detail, Since: heardAt}
}

// unrunNote names those of some journeys that no location runs.
func (f findings) unrunNote(isConcerned func(journey string) bool) string {
	unrun := slices.DeleteFunc(slices.Clone(f.unrun), func(journey string) bool { return !isConcerned(journey) })
	if len(unrun) == 0 || f.isBlind(f.now) {
		return ""
	}
	return " No location runs " + humanize.List(unrun, shown) + ", so an outage there would go unnoticed."
}

func (f findings) checkUnlisted(l *location, subject string) {
	for _, s := range l.seats {
		if s.isHeard(f.now) && f.hasLasted(subject, s.heardSince, patience) {
			f.warn(subject, "probe: location "+l.name+" is not in fleet.locations, and has no vote",
				"An agent reports from there, and its runs page nobody. Add the location to fleet.locations, or stop that agent.")
		}
	}
}

func (l *location) isUnreadable(now time.Time) bool { return now.Sub(l.unreadableAt) < unreadableFor }

func (f findings) checkReports(l *location) {
	if l.isUnreadable(f.now) {
		f.warn("reports:"+l.name, "probe: its hub cannot read reports from "+l.name,
			humanize.Line(l.unreadable.Error(), longestText)+". Those reports are left out.")
	}
}

func (f findings) checkAgents(l *location) {
	twins, clock := "twins:"+l.name, "clock:"+l.name
	for _, a := range inOrder(l.agents) {
		if !a.isHeard(f.now) || l.isUnlisted {
			continue
		}
		if f.now.Sub(a.heardAt) <= lately && f.hasLasted(twins, a.spareSince, rolloutPatience) {
			f.warn(twins, "probe: two agents say that they are "+placeOf(l, a.shard),
				"They have one vote between them, and both send runs to production. Give each a location or a shard of its own.")
		}
		if a.clockError.Abs() >= notableClockError && f.hasLasted(clock, a.wrongSince, patience) {
			side := map[bool]string{true: "ahead of", false: "behind"}[a.clockError > 0]
			f.warn(clock, "probe: the clock at "+placeOf(l, a.shard)+" is not the hub's", fmt.Sprintf(
				"It is %s %s the hub's. The times of its runs are corrected, but its cron schedules are not. Set the clock that is wrong.",
				humanize.Duration(a.clockError.Abs().Round(10*time.Second)), side))
		}
	}
}

func placeOf(l *location, shard string) string {
	if shard == "" {
		return l.name
	}
	return l.name + ", shard " + shard
}

// checkDrift raises one condition for all locations, since a config that has reached only the hub differs from each.
func (f findings) checkDrift() {
	var names, sentences []string
	for _, l := range inOrder(f.locations) {
		isKnown := l.isHeard(f.now) || f.isRaised(driftSubject)
		if l.isUnlisted || !isKnown || !f.hasLasted(driftSubject, l.driftSince, rolloutPatience) {
			continue
		}
		var parts []string
		d := l.drift()
		for what, journeys := range map[string][]string{"differs in ": d.Different, "lacks ": d.Missing, "also runs ": d.Extra} {
			if len(journeys) > 0 {
				parts = append(parts, what+humanize.List(journeys, shown))
			}
		}
		slices.Sort(parts)
		names, sentences = append(names, l.name), append(sentences, l.name+" "+strings.Join(parts, "; ")+".")
	}
	if len(names) > 0 {
		f.warn(driftSubject, "probe: the journeys at "+humanize.List(names, shown)+" are not the hub's",
			strings.Join(first(sentences, shown), " ")+f.unrunNote(func(string) bool { return true })+" Give every probe the same config.")
	}
}

func (l *location) drift() Drift {
	d := Drift{Missing: l.missing}
	for _, s := range inOrder(l.seats) {
		d.Different, d.Extra = append(d.Different, s.different...), append(d.Extra, s.unexpected...)
	}
	return d
}
