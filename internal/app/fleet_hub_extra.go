package app

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/hub"
	"github.com/probe/probe/scheduler"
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
			c.Services = append(c.Services, config.Service{Service: alerting.Service{Name: j.Service, Quorum: c.Fleet.Quorum}})
		}
		s := &c.Services[places[j.Service]].Service
		if !slices.ContainsFunc(s.Journeys, func(own alerting.Journey) bool { return !own.CheckIn }) {
			completeService(s, j)
		}
		s.Journeys = append(s.Journeys, journeyOf(j))
	}
	return &c
}

// completeService fills in what the hub's config does not say of a service whose journeys it leaves to the agents.
func completeService(s *alerting.Service, j hub.Extra) {
	s.Namespace = cmp.Or(s.Namespace, j.Namespace)
	if !s.HasReadiness {
		s.HasReadiness, s.AtRiskAfter = j.HasReadiness, j.AtRiskAfter
	}
	if len(j.Labels) > 0 {
		labels := maps.Clone(j.Labels)
		maps.Copy(labels, s.Labels)
		s.Labels = labels
	}
}

func journeyOf(j hub.Extra) alerting.Journey {
	journey := alerting.Journey{
		Name: j.Name, Interval: j.Interval, Timeout: j.Timeout, Rule: j.Rule, Writes: j.Writes, CertificateNotice: j.CertificateNotice,
		Stopped: true, // only its agents know whether it should be running, and they warn if it is not
	}
	// Without a spec that this release can read, the shortest interval errs on the side of no data.
	if schedule, err := scheduler.Cron(j.Cron, nil); err == nil {
		journey.Next = schedule.Next
	}
	return journey
}

func (c withExtra) settings() hub.Settings {
	settings := hub.Settings{Locations: c.Fleet.Locations, Extra: c.extra, ExpectsExtra: c.LearnsJourneys()}
	for _, j := range c.Journeys {
		settings.Journeys = append(settings.Journeys, hub.Journey{
			Name: j.Name(), Service: j.Service, Digest: j.Digest, Locations: j.Locations, IsCheckIn: j.AwaitsCheckIns(),
		})
	}
	return settings
}
