package app

import (
	"cmp"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/census"
	"github.com/probe/probe/internal/fleet/hub"
	"github.com/probe/probe/internal/fleet/standby"
	"github.com/probe/probe/internal/notify"
)

// Census says how the fleet stands. It is nil for a single probe.
func (v *View) Census() *census.Report {
	if s := v.AgentStatus(); s != nil {
		contact := census.Contact{Heard: s.Heard, Alone: s.Alone, Since: apijson.Time(s.Since), Backlog: s.Backlog}
		return &census.Report{Role: census.Agent, Problem: s.Problem, Contact: &contact}
	}
	roster := v.Roster()
	if roster == nil {
		return nil
	}
	report := &census.Report{
		Role: census.Hub, Problem: roster.Problem, Unrun: roster.Unrun,
		Locations: apijson.Each(roster.Locations, locationInCensus),
		Hubs:      []census.HubStatus{{IsThis: true, IsNotifying: true, Presence: census.Heard}},
	}
	if hubs := v.Hubs(); hubs != nil {
		isCutOff := !hubs.CutOffSince.IsZero()
		report.Hubs = apijson.Each(hubs.Hubs, func(m standby.Member) census.HubStatus { return hubInCensus(m, isCutOff) })
		if isCutOff {
			report.Problem = cmp.Or(report.Problem, "NATS has not answered since "+notify.Clock(hubs.CutOffSince))
		}
	}
	switch {
	case report.Problem != "":
		report.Stale = "This hub cannot use NATS, so it hears no agent. Its verdicts and incidents may be out of date."
	case roster.CatchingUp:
		report.Stale = "This hub has yet to read its agents' latest reports. Its verdicts and incidents may be out of date."
	case !v.hub.HearsAgents():
		report.Stale = "This hub hears no agent, so it does not know how the journeys are doing."
	}
	return report
}

func locationInCensus(l hub.Location) census.Location {
	agents := apijson.Each(l.Agents, func(a hub.Agent) census.AgentStatus {
		return census.AgentStatus{
			Shard: a.Shard, Presence: census.Presence(a.Presence), Since: apijson.Time(a.Since), Release: a.Release,
			ClockErrorMS: a.ClockError.Milliseconds(), Backlog: a.Backlog, Spare: a.Spare,
			Different: a.Drift.Different, Missing: a.Drift.Missing, Extra: a.Drift.Extra,
		}
	})
	return census.Location{Name: l.Name, Presence: census.Presence(l.Presence), Unlisted: l.Unlisted, Agents: agents}
}

// hubInCensus says nothing of another hub while this one is cut off.
func hubInCensus(m standby.Member, isCutOff bool) census.HubStatus {
	h := census.HubStatus{
		Name: m.Name, IsThis: m.IsThis, IsNotifying: m.IsNotifying, Presence: census.Heard, HeardAt: apijson.Time(m.HeardAt),
	}
	switch {
	case !m.IsThis && isCutOff:
		h.Presence = census.Awaited
	case m.IsSilent:
		h.Presence = census.Silent
	case m.Fitness != standby.Fit:
		h.Unfit = m.Fitness.String()
	}
	return h
}

// roleOf is empty for a single probe.
func roleOf(c *config.Config) census.Role {
	switch {
	case c.IsHub():
		return census.Hub
	case c.IsAgent():
		return census.Agent
	}
	return ""
}
