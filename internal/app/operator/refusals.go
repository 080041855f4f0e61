package operator

import (
	"fmt"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

func noOpenIncident(id string) error {
	return refusal.NotFound(fmt.Sprintf("no open incident has the id %q", id))
}

func noSuchJourney(c *config.Config, name string) error {
	if at := slices.IndexFunc(c.Journeys, func(j config.Journey) bool { return j.Matrix != "" && j.Matrix == name }); at >= 0 {
		return refusal.NotFound(fmt.Sprintf("%q is a matrix; name one of its journeys, such as %q", name, c.Journeys[at].Name()))
	}
	hasIt := func(s alerting.Service) bool {
		return slices.ContainsFunc(s.Journeys, func(j alerting.Journey) bool { return j.Name == name })
	}
	known := make([]string, len(c.Journeys))
	for i, j := range c.Journeys {
		known[i] = j.Name()
	}
	slices.Sort(known)
	return notHere(c, "journey", name, known, hasIt)
}

func noSuchService(c *config.Config, name string, known []string) error {
	return notHere(c, "service", name, known, func(s alerting.Service) bool { return s.Name == name })
}

// notHere names the other shard that has a journey or a service, or else suggests a known name.
func notHere(c *config.Config, kind, name string, known []string, hasIt func(alerting.Service) bool) error {
	for shard, services := range c.Elsewhere {
		if slices.ContainsFunc(services, hasIt) {
			return refusal.NotFound(fmt.Sprintf("%s %q is on shard %s, and this is shard %s; ask that one", kind, name, shard, c.Shard))
		}
	}
	return refusal.NotFound(fmt.Sprintf("there is no %s named %q%s", kind, name, humanize.DidYouMean(name, known, "")))
}
