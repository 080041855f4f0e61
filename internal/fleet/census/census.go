// Package census says how a fleet stands, as one of its probes sees it. Pages, the API, commands and metrics all read it.
package census

import (
	"slices"
	"time"
)

// Role is a probe's part in a fleet.
type Role string

// The roles. Single is a probe that is in no fleet.
const (
	Single Role = "single"
	Hub    Role = "hub"
	Agent  Role = "agent"
)

// Presence says whether a probe is heard.
type Presence string

// The presences. Awaited is neither heard nor known to be silent.
const (
	Heard   Presence = "heard"
	Silent  Presence = "silent"
	Awaited Presence = "awaited"
)

// Report is the fleet at one moment.
type Report struct {
	Role Role `json:"role"`
	// Problem says why NATS cannot be used.
	Problem string `json:"problem,omitempty"`
	// Stale says, in words, why a hub's verdicts may not be those of the present.
	Stale string `json:"stale,omitempty"`

	// These are a hub's. Unrun names the journeys that no location runs, or only silent ones.
	Hubs      []HubStatus `json:"hubs,omitempty"`
	Locations []Location  `json:"locations,omitempty"`
	Unrun     []string    `json:"unrun,omitempty"`

	// Contact is an agent's.
	Contact *Contact `json:"contact,omitempty"`
}

// HubStatus is one hub. The only hub of a fleet has no name.
type HubStatus struct {
	Name        string   `json:"name,omitempty"`
	IsThis      bool     `json:"this"`
	IsNotifying bool     `json:"notifying"`
	Presence    Presence `json:"presence"`
	// HeardAt is zero for this hub, and for one that it has never heard.
	HeardAt time.Time `json:"heard_at,omitzero"`
	// Unfit completes "The hub is", if it cannot do its job well.
	Unfit string `json:"unfit,omitempty"`
}

// Location is a place from which journeys run. It is heard if any of its agents is.
type Location struct {
	Name     string   `json:"name"`
	Presence Presence `json:"presence"`
	// Unlisted says that fleet.locations leaves it out, so it has no vote.
	Unlisted bool          `json:"unlisted,omitempty"`
	Agents   []AgentStatus `json:"agents"`
}

// AgentStatus is one probe at a location. Of one that is not heard, the figures are the last that were known.
type AgentStatus struct {
	Shard    string   `json:"shard,omitempty"`
	Presence Presence `json:"presence"`
	// Since is since when it has been heard, or else when it last was. It is zero if it never was.
	Since   time.Time `json:"since,omitzero"`
	Release string    `json:"release,omitempty"`
	// ClockErrorMS is how far its clock is ahead of the hub's. It is zero if that is too little to correct.
	ClockErrorMS int64 `json:"clock_error_ms"`
	Backlog      int64 `json:"backlog"`
	// Spare says that another agent has the same location and shard, and has the vote.
	Spare bool `json:"spare,omitempty"`
	// Different journeys have the same name on the hub, Missing ones are the hub's alone, and Extra ones the agent's.
	Different []string `json:"different_journeys,omitempty"`
	Missing   []string `json:"missing_journeys,omitempty"`
	Extra     []string `json:"extra_journeys,omitempty"`
}

// Contact is how an agent stands with its hubs. Just after a start, and early in a cut, it is neither heard nor alone.
type Contact struct {
	Heard bool `json:"heard"`
	Alone bool `json:"alone"`
	// Since is since when it has been heard, or else since when it has not.
	Since   time.Time `json:"since,omitzero"`
	Backlog int64     `json:"backlog"`
}

// Taker is a monitor that may be in a fleet.
type Taker interface {
	// Census returns nil for a single probe.
	Census() *Report
}

// Of returns nil unless a monitor is in a fleet.
func Of[Monitor any](monitor Monitor) *Report {
	if taker, ok := any(monitor).(Taker); ok {
		return taker.Census()
	}
	return nil
}

// IsHub is false for nil.
func (r *Report) IsHub() bool { return r != nil && r.Role == Hub }

// IsAgent is false for nil.
func (r *Report) IsAgent() bool { return r != nil && r.Role == Agent }

// IsInContact reports whether the probe is an agent that a hub hears.
func (r *Report) IsInContact() bool {
	return r.IsAgent() && r.Contact.Heard && !r.Contact.Alone && r.Problem == ""
}

// IsStandby reports whether the probe is a hub that does not notify.
func (r *Report) IsStandby() bool {
	return r.IsHub() && !slices.ContainsFunc(r.Hubs, func(h HubStatus) bool { return h.IsThis && h.IsNotifying })
}
