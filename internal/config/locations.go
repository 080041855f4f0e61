package config

import (
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/humanize"
)

// RunsAt reports whether the journey is meant to run at a location.
func (j Journey) RunsAt(location string) bool {
	return len(j.Locations) == 0 || slices.Contains(j.Locations, location)
}

// readLocations gives the places where a journey runs. A misspelt one would leave the journey with fewer votes, or none.
func (r journeyReader) readLocations(v value) []string {
	for _, item := range v.list() {
		if name := item.name(); name != "" && !r.fleet.expects(name) {
			hint := humanize.DidYouMean(name, r.fleet.Locations, "; there are "+humanize.List(r.fleet.Locations, 8))
			item.problemf("fleet.locations has no %q%s", name, hint)
		}
	}
	names := v.distinctNames()
	switch {
	case v.present() && len(v.list()) == 0:
		v.problemf("locations is empty, so the journey would run nowhere; name a location, or remove the key to run it everywhere")
	case v.present() && r.location == "" && r.fleet == nil:
		v.warnf("this probe has no location, so it runs every journey whatever its locations; add one at the top level")
	}
	return names
}

// keepOwnJourneys leaves out what other locations run, and the check-ins that an agent's hub awaits. It changes no slice of c's.
func (c *Config) keepOwnJourneys() {
	if c.IsHub() || c.Location == "" {
		return
	}
	elsewhere := map[string]bool{}
	for _, j := range c.Journeys {
		if !j.RunsAt(c.Location) || c.IsAgent() && j.AwaitsCheckIns() {
			elsewhere[j.Name()] = true
		}
	}
	if len(elsewhere) == 0 {
		return
	}
	c.Journeys = without(c.Journeys, func(j Journey) bool { return elsewhere[j.Name()] })
	c.Services = slices.Clone(c.Services)
	emptied := map[string]bool{}
	for i, s := range c.Services {
		c.Services[i].Journeys = without(s.Journeys, func(j alerting.Journey) bool { return elsewhere[j.Name] })
		emptied[s.Name] = len(s.Journeys) > 0 && len(c.Services[i].Journeys) == 0
	}
	c.dropServices(func(service string) bool { return emptied[service] })
}

// OwnAgent returns the config of the agent inside a hub that has a location. The hub keeps the listeners and the heartbeat.
func (c *Config) OwnAgent() *Config {
	agent := *c.Whole()
	fleet := *c.Fleet
	fleet.Bus.IsHub, fleet.Bus.IsInsideHub = false, true
	agent.Fleet = &fleet
	agent.Origin = Origin{}
	agent.Listen = Listen{AdminURL: c.Listen.AdminURL}
	agent.Storage.Path += "-agent"
	agent.Heartbeat = Heartbeat{}
	agent.Subscriptions = nil
	return agent.ForShard(shard.Shard{})
}
