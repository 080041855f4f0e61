package app

import (
	"reflect"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/hub"
)

// withExtra is a hub's config, with the journeys that only its agents have. The engine knows of those, and nothing runs them.
type withExtra struct {
	*config.Config
	central *config.Config
	extra   []hub.Extra
}

// merge returns the same config as before, unless something has changed.
func (h *fleetHub) merge(central *config.Config) *config.Config {
	isCentral := make(map[string]bool, len(central.Journeys))
	for _, j := range central.Journeys {
		isCentral[j.Name()] = true
	}
	extra := h.Extra(func(journey string) bool { return isCentral[journey] })
	if central != h.merged.central || !reflect.DeepEqual(extra, h.merged.extra) {
		h.merged = withExtra{addExtra(central, extra), central, extra}
	}
	return h.merged.Config
}

func addExtra(central *config.Config, extra []hub.Extra) *config.Config {
	if len(extra) == 0 {
		return central
	}
	c := *central
	c.Services = slices.Clone(c.Services)
	places := make(map[string]int, len(c.Services))
	for i, s := range c.Services {
		places[s.Name] = i
		c.Services[i].Journeys = slices.Clip(s.Journeys)
	}
	for _, j := range extra {
		if _, isKnown := places[j.Service]; !isKnown {
			places[j.Service] = len(c.Services)
			c.Services = append(c.Services, config.Service{Service: alerting.Service{
				Name: j.Service, Namespace: j.Namespace, Labels: j.Labels, Quorum: c.Fleet.Quorum,
				HasReadiness: j.HasReadiness, AtRiskAfter: 2 * time.Minute,
			}})
		}
		s := &c.Services[places[j.Service]]
		// An outline does not say when a cron journey is due. So it is for the agents to warn of one that does not run.
		s.Journeys = append(s.Journeys, alerting.Journey{
			Name: j.Name, Interval: j.Interval, Timeout: j.Timeout, Rule: j.Rule, Stopped: true,
		})
	}
	return &c
}

func (c withExtra) settings() hub.Settings {
	settings := hub.Settings{Locations: c.Fleet.Locations, Extra: c.extra}
	for _, j := range c.Journeys {
		settings.Journeys = append(settings.Journeys, hub.Journey{
			Name: j.Name(), Service: j.Service, Digest: j.Digest, Locations: j.Locations, IsCheckIn: j.AwaitsCheckIns(),
		})
	}
	return settings
}
