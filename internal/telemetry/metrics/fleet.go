package metrics

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/census"
)

var (
	connected = describe("probe_fleet_connected", "0 while NATS cannot be used.")

	alone   = describe("probe_fleet_alone", "1 while an agent pages by itself, since no hub hears it.")
	backlog = describe("probe_fleet_backlog_runs", "Runs that an agent has yet to send after a cut.")

	notifying  = describe("probe_fleet_notifying", "1 on the hub that notifies, and 0 on any other.")
	agents     = describe("probe_fleet_agents", "A location's agents that have a vote: one, or one for each shard.", "location", "presence")
	received   = describe("probe_fleet_runs_received_total", "Runs that a hub has taken, fresh or late.", "location")
	clockError = describe("probe_fleet_clock_error_seconds", "How far the worst clock of a location is ahead of the hub's.", "location")
)

// Received counts a run that a hub has had from an agent.
func (m *Metrics) Received(r *alerting.Run) {
	m.Run(r)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.received[r.Location]++
}

// receivedFrom forgets the locations that have left the fleet, which bounds the counts.
func (m *Metrics) receivedFrom(locations []census.Location) []uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts, kept := make([]uint64, len(locations)), map[string]uint64{}
	for i, l := range locations {
		counts[i], kept[l.Name] = m.received[l.Name], m.received[l.Name]
	}
	m.received = kept
	return counts
}

func (m *Metrics) collectFleet(out sink, fleet *census.Report) {
	if fleet == nil {
		return
	}
	out.flag(connected, fleet.Problem == "")
	if fleet.IsAgent() {
		out.flag(alone, fleet.Contact.Alone)
		out.gauge(backlog, float64(fleet.Contact.Backlog))
		return
	}
	out.flag(notifying, !fleet.IsStandby())
	for i, runs := range m.receivedFrom(fleet.Locations) {
		out.counter(received, float64(runs), fleet.Locations[i].Name)
		collectLocation(out, fleet.Locations[i])
	}
}

func collectLocation(out sink, l census.Location) {
	counts := map[census.Presence]float64{}
	var worst time.Duration
	for _, a := range l.Agents {
		if !a.Spare && !l.Unlisted {
			counts[a.Presence]++
		}
		if ahead := time.Duration(a.ClockErrorMS) * time.Millisecond; a.Presence == census.Heard && ahead.Abs() > worst.Abs() {
			worst = ahead
		}
	}
	for _, presence := range []census.Presence{census.Heard, census.Silent, census.Awaited} {
		out.gauge(agents, counts[presence], l.Name, string(presence))
	}
	out.gauge(clockError, worst.Seconds(), l.Name)
}
