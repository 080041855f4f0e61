package hub

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/internal/pick"
)

const (
	// reconnectTime is how long agents get to find the bus again, once the hub has.
	reconnectTime = 30 * time.Second
	// lately is long enough for an agent to miss a beat or two.
	lately = 3 * wire.BeatEvery
	// retiredAfter is how long a silent location is expected back, unless the config names it.
	retiredAfter = 24 * time.Hour

	mostLocations = 100
	// mostAgents is for one location, and counts each start until it is silent.
	mostAgents = 2 * shard.Most
)

// location is a place that the hub expects.
type location struct {
	name       string
	isUnlisted bool
	// seats is by shard, and agents by boot.
	seats  map[string]*seat
	agents map[string]*agent

	unreadable   error
	unreadableAt time.Time
	// missing has the hub's journeys that no agent here has. driftSince is since when any journeys have differed.
	missing    []string
	driftSince time.Time

	// standings is what the judge has been told, by journey.
	standings map[string]voters.Standing
	mustStand bool
	// These are by journey.
	tracks    map[string]track
	looks     map[string]bool
	owedLooks map[string]int
	// awaitsJourneys says that something has been said of a journey or a service that is not in force yet.
	awaitsJourneys bool

	mustSave bool
	savedAt  time.Time
}

// seat is one shard of a location, or the whole of one that has none. It has one vote, however many agents claim it.
type seat struct {
	shard string
	// holder is nil until an agent has been heard.
	holder *agent
	// heardAt is zero if none ever was. knownAt is when the seat came to be expected.
	heardAt, heardSince, knownAt time.Time
	// isSilent lasts until the seat is heard again, even while the hub cannot listen.
	isSilent bool
	silentAt time.Time
	standing voters.Standing

	// outline is nil until one has come. Until then, extra is as it was before the hub's restart.
	outline   *outline
	extra     []wire.Journey
	different []string
	// unexpected has the journeys that the hub's config does not have for this location. Resources are not among them.
	unexpected []string
}

// agent is one start of a probe.
type agent struct {
	boot, shard      string
	firstAt, heardAt time.Time
	// backAt is when it was first heard, or heard again after a silence.
	backAt     time.Time
	isLeaving  bool
	release    string
	conditions map[string]alerting.Condition
	// spareSince is set while another agent holds its seat.
	spareSince time.Time

	clockError time.Duration
	wrongSince time.Time

	backlog int64
	resends

	// digest names the outline that it says it has. outline is the latest that has come whole, and parts the one that is coming.
	digest         string
	outline, parts *outline
	mustSendAll    bool
	askedAt        time.Time
}

func newLocation(name string, now time.Time) *location {
	return &location{
		name: name, seats: map[string]*seat{"": {knownAt: now}}, agents: map[string]*agent{},
		standings: map[string]voters.Standing{}, mustStand: true,
		tracks: map[string]track{}, looks: map[string]bool{}, owedLooks: map[string]int{},
	}
}

// locationOf returns nil for a location that the hub has no room for.
func (h *Hub) locationOf(name string, now time.Time) *location {
	if l := h.locations[name]; l != nil {
		return l
	}
	if len(h.locations) >= mostLocations+len(h.named) || checkName("location", name) != nil {
		h.crowdedAt = now
		return nil
	}
	l := newLocation(name, now)
	l.isUnlisted = len(h.settings.Locations) > 0
	h.locations[name] = l
	return l
}

// pastLocation is locationOf for an old report, which is no reason to expect a location.
func (h *Hub) pastLocation(name string, now time.Time) *location {
	if l := h.locations[name]; l != nil {
		return l
	}
	if h.past[name] == nil && len(h.past) < mostLocations && checkName("location", name) == nil {
		h.past[name] = newLocation(name, now)
		h.past[name].isUnlisted = len(h.settings.Locations) > 0
	}
	return h.past[name]
}

func (a *agent) isHeard(now time.Time) bool { return now.Sub(a.heardAt) <= wire.SilentAfter }

func (s *seat) isHeard(now time.Time) bool { return s.holder != nil && s.holder.isHeard(now) }

func (l *location) isHeard(now time.Time) bool {
	for _, s := range l.seats {
		if s.isHeard(now) {
			return true
		}
	}
	return false
}

func (l *location) hasVote(a *agent) bool {
	s := l.seats[a.shard]
	return !l.isUnlisted && s != nil && s.holder == a
}

// hear notes that an agent was there at some time. It returns nil for one that the hub has no room for.
func (h *Hub) hear(l *location, r *wire.Report, at, now time.Time) *agent {
	a := l.agents[r.Boot]
	if a == nil && len(l.agents) >= mostAgents {
		h.crowdedAt = now
		return nil
	}
	if a == nil {
		a = &agent{boot: r.Boot, shard: r.Shard, firstAt: at}
		l.agents[r.Boot] = a
	}
	wasHeard := a.isHeard(now)
	a.heardAt = pick.Later(a.heardAt, at)
	if r.Beat != nil {
		a.noteBeat(r.Beat, now)
	}
	if !a.isHeard(now) {
		return a
	}
	if !wasHeard {
		a.backAt = now
		a.askForAll()
		wakeup.Send(h.mustTell)
	}
	if h.allSilent {
		// What cut them all off has ended, and one of them is always the first to be back.
		h.allSilent, h.listeningSince = false, now
	}
	h.seat(l, a, wasHeard, now)
	return a
}

func (a *agent) noteBeat(b *wire.Beat, now time.Time) {
	a.release, a.digest, a.conditions, a.isLeaving, a.backlog = b.Release, b.Outline, b.Conditions, b.Leaving, b.Backlog
	a.noteSent(b.Sent, now)
}

func (a *agent) noteClock(ahead time.Duration, now time.Time) {
	a.clockError = ahead
	if ahead == 0 {
		a.wrongSince = time.Time{}
	} else if a.wrongSince.IsZero() {
		a.wrongSince = now
	}
}

// seat finds the place of an agent that has just been heard.
func (h *Hub) seat(l *location, a *agent, wasHeard bool, now time.Time) {
	s := l.seats[a.shard]
	if s == nil {
		if len(l.seats) >= mostAgents {
			h.crowdedAt = now
			return
		}
		s = h.addSeats(l, a.shard, now)
	}
	if !s.isHeard(now) || s.holder == a && !wasHeard {
		s.heardSince, l.mustSave = now, true
		h.options.Logger.Info("an agent is heard", "location", l.name, "shard", a.shard, "release", a.release)
	}
	s.heardAt, s.isSilent = pick.Later(s.heardAt, a.heardAt), false
	switch holder := s.holder; {
	case holder == a:
	case holder != nil && holder.keepsSeatFrom(a, now):
		a.spareSince = cmp.Or(a.spareSince, now)
	default:
		s.holder, a.spareSince = a, time.Time{}
		a.askForAll()
		h.adoptOutline(l, a)
	}
	if s.standing != voters.Voting || l.mustStand {
		h.giveStandings(l, now)
	}
}

// keepsSeatFrom lets a restarted agent take its seat at once. Of two that both go on, every hub picks the same one.
func (a *agent) keepsSeatFrom(other *agent, now time.Time) bool {
	if a.isLeaving || now.Sub(a.heardAt) > lately {
		return false
	}
	isSuccessor := !a.heardAt.After(other.firstAt) && other.spareSince.IsZero()
	return other.isLeaving || !isSuccessor && a.boot < other.boot
}

// addSeats expects all the shards that one of them speaks of.
func (h *Hub) addSeats(l *location, claimed string, now time.Time) *seat {
	l.seats[claimed] = &seat{shard: claimed, knownAt: now}
	own, _ := shard.Parse(claimed) // it has been checked, and without a shard the count is 0
	for index := range own.Count {
		if name := (shard.Shard{Index: index, Count: own.Count}).String(); l.seats[name] == nil && len(l.seats) < mostAgents {
			l.seats[name] = &seat{shard: name, knownAt: now}
		}
	}
	h.mustCompare, l.mustStand = true, true
	return l.seats[claimed]
}

// noteWaking notices that the hub has not run for a while, as in a frozen machine. It could hear nobody then.
func (h *Hub) noteWaking(now time.Time) {
	if !h.lookedAt.IsZero() && now.Sub(h.lookedAt) > wire.SilentAfter {
		h.wokeAt = now
	}
	h.lookedAt = now
}

// noteSilences counts only the time in which the hub is known to have been listening.
func (h *Hub) noteSilences(now time.Time) {
	if !h.isUpToDate(now) {
		return
	}
	var latest time.Time
	for _, l := range h.locations {
		for _, s := range l.seats {
			if !l.isUnlisted {
				latest = pick.Later(latest, s.heardAt)
			}
		}
	}
	hasListened := h.upToDateAt.Sub(h.listeningSince) > reconnectTime
	h.allSilent = hasListened && h.upToDateAt.Sub(latest) > wire.SilentAfter
	// Agents that are cut off together go quiet one by one. A seat is silent only beside one that is not.
	if !hasListened || h.upToDateAt.Sub(latest) > lately {
		return
	}
	for _, l := range h.locations {
		for _, s := range l.seats {
			if !s.isSilent && h.upToDateAt.Sub(pick.Later(s.heardAt, s.knownAt)) > wire.SilentAfter {
				s.isSilent, s.silentAt, l.mustSave = true, now, true
				h.options.Logger.Warn("an agent is silent, and has no vote", "location", l.name, "shard", s.shard)
			}
		}
	}
}

// isBlind reports whether the hub has been unable to hear anybody for so long that no location has a vote.
func (h *Hub) isBlind(now time.Time) bool {
	return h.allSilent || now.Sub(pick.Later(h.upToDateAt, h.startedAt)) > wire.SilentAfter
}

func (h *Hub) forgetRetired(now time.Time) {
	for name, l := range h.locations {
		maps.DeleteFunc(l.agents, func(_ string, a *agent) bool { return !a.isHeard(now) && !l.holds(a) })
		h.forgetFormerShards(l, now)
		isExpected := false
		for _, s := range l.seats {
			isExpected = isExpected || !s.heardAt.IsZero() && (!s.isSilent || now.Sub(s.heardAt) < retiredAfter)
		}
		if h.named[name] || l.isHeard(now) || isExpected && !l.isUnlisted || l.isUnreadable(now) {
			continue
		}
		h.options.Judge.SetStanding(name, slices.Collect(maps.Keys(l.standings)), voters.Absent)
		delete(h.locations, name)
		h.forget(name)
		h.forgetEvidence()
		h.mustCompare = true
	}
}

func (l *location) holds(a *agent) bool {
	return l.seats[a.shard] != nil && l.seats[a.shard].holder == a
}

// forgetFormerShards drops the seats of a way to split the location that no agent follows any more, once another is in use.
func (h *Hub) forgetFormerShards(l *location, now time.Time) {
	inUse := map[int]bool{}
	for _, s := range l.seats {
		if s.isHeard(now) {
			inUse[shardCount(s.shard)] = true
		}
	}
	for name := range l.seats {
		if len(inUse) > 0 && !inUse[shardCount(name)] {
			delete(l.seats, name)
			h.mustCompare, l.mustStand, l.mustSave = true, true, true
		}
	}
}

func shardCount(name string) int {
	own, _ := shard.Parse(name) // the count is 0 without a shard
	return own.Count
}
