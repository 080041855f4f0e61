// Package hub takes in what the agents of a fleet report, and keeps track of who is there.
package hub

import "time"

// Roster is the fleet as a hub sees it at one moment.
type Roster struct {
	// Problem says why the hub cannot use the bus, or is empty.
	Problem string
	// CatchingUp says that the hub has yet to read the latest reports, so it knows nothing of the present.
	CatchingUp bool
	// Locations are in the order of their names.
	Locations []Location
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
