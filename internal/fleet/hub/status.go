package hub

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/shard"
)

// Roster is the fleet as a hub sees it at one moment.
type Roster struct {
	// Problem says why the hub cannot use the bus, or is empty.
	Problem string
	// CatchingUp says that the hub has yet to read the latest reports, so it knows nothing of the present.
	CatchingUp bool
	// Locations are in the order of their names.
	Locations []Location
	// Unrun names the journeys that no location runs, or only silent ones.
	Unrun []string
}

// Presence says whether a location or an agent is heard.
type Presence string

// The presences.
const (
	Heard  Presence = "heard"
	Silent Presence = "silent"
	// Awaited is neither heard nor known to be silent: the hub has just started, or cannot read the bus.
	Awaited Presence = "awaited"
)

// Location is a place from which journeys run.
type Location struct {
	Name string
	// Presence is Heard if any of its agents is.
	Presence Presence
	// Since is when it was last heard if it is not now, and else since when it has been. It is zero if it never was.
	Since time.Time
	// Unlisted says that fleet.locations leaves it out, so it has no vote.
	Unlisted bool
	// Agents are in the order of their shards. A shard that has never been heard is among them.
	Agents []Agent
}

// Agent is one probe at a location. Of one that is not heard, the figures are the last that were known.
type Agent struct {
	// Shard, such as "0/3", is empty for an agent that has all the services of its location.
	Shard    string
	Presence Presence
	// Since is as for a [Location].
	Since   time.Time
	Release string
	// ClockError is how far its clock is ahead of the hub's. It is zero if that is too little to correct.
	ClockError time.Duration
	// Backlog is how many runs it has yet to send after a cut.
	Backlog int64
	// Spare says that another agent has the same location and shard, and has the vote.
	Spare bool
	Drift Drift
}

// Drift names the journeys in which an agent's config is not the hub's.
type Drift struct {
	// Different journeys have the same name on both, Missing ones are the hub's alone, and Extra ones the agent's.
	Different, Missing, Extra []string
}

// IsZero reports whether the agent has just the journeys that the hub expects of it.
func (d Drift) IsZero() bool { return len(d.Different)+len(d.Missing)+len(d.Extra) == 0 }

// Roster returns the fleet as it stands.
func (h *Hub) Roster() *Roster {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	r := &Roster{CatchingUp: h.problem == nil && !h.isUpToDate(now), Unrun: h.unrun}
	if h.problem != nil {
		r.Problem = h.problem.Error()
	}
	for _, l := range inOrder(h.locations) {
		r.Locations = append(r.Locations, h.describeLocation(l, now))
	}
	return r
}

func (h *Hub) describeLocation(l *location, now time.Time) Location {
	described := Location{Name: l.name, Unlisted: l.isUnlisted}
	for _, s := range l.seats {
		a := Agent{Shard: s.shard, Presence: Awaited, Since: s.heardAt.Round(0), Drift: Drift{Different: s.different, Extra: s.unexpected}}
		if s.isHeard(now) {
			a.Presence, a.Since = Heard, s.heardSince.Round(0)
		} else if s.isSilent || h.allSilent {
			a.Presence = Silent
		}
		described.Agents = append(described.Agents, s.holder.describe(a))
	}
	for _, a := range inOrder(l.agents) {
		if !a.spareSince.IsZero() && a.isHeard(now) {
			spare := Agent{Shard: a.shard, Presence: Heard, Since: a.firstAt.Round(0), Spare: true}
			described.Agents = append(described.Agents, a.describe(spare))
		}
	}
	slices.SortStableFunc(described.Agents, func(a, b Agent) int {
		x, _ := shard.Parse(a.Shard)
		y, _ := shard.Parse(b.Shard)
		return cmp.Or(x.Count-y.Count, x.Index-y.Index)
	})
	described.Agents[0].Drift.Missing = l.missing // the hub does not know which shard should have them
	best := slices.MinFunc(described.Agents, func(a, b Agent) int {
		order := []Presence{Heard, Awaited, Silent}
		if a.Presence == Heard && b.Presence == Heard {
			return a.Since.Compare(b.Since)
		}
		return cmp.Or(slices.Index(order, a.Presence)-slices.Index(order, b.Presence), b.Since.Compare(a.Since))
	})
	described.Presence, described.Since = best.Presence, best.Since
	return described
}

// describe adds the figures of an agent, which may be nil.
func (a *agent) describe(described Agent) Agent {
	if a != nil {
		described.Release, described.ClockError, described.Backlog = a.release, a.clockError, a.backlog
	}
	return described
}

// HearsAgents reports whether any agent with a vote is heard, or there is nothing for one to run.
func (h *Hub) HearsAgents() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	for _, l := range h.locations {
		if !l.isUnlisted && l.isHeard(now) {
			return true
		}
	}
	return !h.hasWork()
}

func (h *Hub) hasWork() bool {
	return len(h.extra) > 0 || slices.ContainsFunc(h.settings.Journeys, func(j Journey) bool { return !j.IsCheckIn })
}

// ServiceOf names the service of a journey that the hub judges.
func (h *Hub) ServiceOf(journey string) (string, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if j := h.judged[journey]; j != nil {
		return j.Service, true
	}
	return "", false
}
