package app

import (
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence/diagnosis"
)

// mostSuspects bounds the services whose deploys are looked at for one incident.
const mostSuspects = 50

// deployFacts returns what tells the investigator of the deploys of a service, and of the nearest services that it depends on.
func (m *Monitor) deployFacts(c *config.Config) func(service, journey string) diagnosis.Deploys {
	dependsOn := map[string][]string{}
	for _, s := range c.Services {
		if len(s.DependsOn) > 0 {
			dependsOn[s.Name] = s.DependsOn
		}
	}
	return func(service, journey string) diagnosis.Deploys {
		facts := diagnosis.Deploys{Service: service}
		for _, suspect := range withDependencies(service, dependsOn) {
			facts.Markers = append(facts.Markers, m.deploys.Recent(suspect)...)
		}
		slices.SortStableFunc(facts.Markers, func(a, b alerting.Deploy) int { return a.At.Compare(b.At) })
		if j := m.runner.Journey(journey); j != nil {
			facts.Every = j.Schedule.Interval()
		}
		return facts
	}
}

func withDependencies(service string, dependsOn map[string][]string) []string {
	found := []string{service}
	for next := 0; next < len(found); next++ {
		for _, name := range dependsOn[found[next]] {
			if len(found) < mostSuspects && !slices.Contains(found, name) {
				found = append(found, name)
			}
		}
	}
	return found
}
