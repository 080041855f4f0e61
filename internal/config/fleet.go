package config

import (
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
)

// Fleet is a probe's part in a fleet.
type Fleet struct {
	// Bus lacks the logger.
	Bus bus.Options
	// Quorum is that of the services which have none of their own.
	Quorum alerting.Quorum
	// Locations are those that a hub expects even before it has heard from them.
	Locations []string
}

// IsHub reports whether the probe judges the runs of a fleet.
func (c *Config) IsHub() bool { return c.Fleet != nil && c.Fleet.Bus.IsHub }

// IsAgent reports whether the probe sends its runs to a hub.
func (c *Config) IsAgent() bool { return c.Fleet != nil && !c.Fleet.Bus.IsHub }

// MayHaveOtherHubs reports whether the probe is a hub that needs the lease to notify. One that embeds NATS is the only hub.
func (c *Config) MayHaveOtherHubs() bool { return c.IsHub() && c.Fleet.Bus.Listen == "" }

// LearnsJourneys reports whether the probe is a hub that leaves it to its agents to say which journeys they run.
func (c *Config) LearnsJourneys() bool {
	return c.IsHub() && !slices.ContainsFunc(c.Journeys, func(j Journey) bool { return j.CheckIn == nil })
}

// expects reports whether a location may be part of the fleet, which may be nil.
func (f *Fleet) expects(location string) bool {
	return f == nil || len(f.Locations) == 0 || slices.Contains(f.Locations, location)
}

// quietenAgent turns off what is the hub's to tell customers. An agent serves a status page only where listen.public is written.
func (s *sections) quietenAgent(c *Config) {
	c.Subscriptions = nil
	if !s.single("listen").member("public").present() {
		c.Listen.Public = ""
	}
}
