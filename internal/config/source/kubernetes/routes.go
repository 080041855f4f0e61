package kubernetes

import (
	"strings"

	"github.com/probe/probe/internal/config/source/kubernetes/discovery"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
)

// refusedAnnotations lists this shard's routes whose annotations give no journey.
func (s *Source) refusedAnnotations(seen *sight, ownNamespaces map[string]bool) (refused []journeystatus.Refusal) {
	for _, namespace := range seen.routes.Namespaces() {
		for _, r := range seen.routes.In(namespace).Refusals {
			name := namespace + "/" + strings.ToLower(r.Of.Kind) + "/" + r.Of.Name
			if ownNamespaces[namespace] {
				refused = append(refused, journeystatus.Refusal{
					Name: name, Reason: r.Reason, LastGoodRuns: s.runsAnyOf(namespace, r), Services: r.Services,
				})
			}
		}
	}
	return refused
}

// runsAnyOf reports whether a journey goes on that the route gave before it was refused.
func (s *Source) runsAnyOf(namespace string, r discovery.Refusal) bool {
	only := discovery.Found{Whole: true, Refusals: []discovery.Refusal{r}}
	for _, e := range s.entries {
		if e.isDiscovered && e.chosen != nil && e.namespace == namespace && only.Keeps(e.name) {
			return true
		}
	}
	return false
}

// tellRoutes has each annotated route told what became of it, once that is known.
func (s *Source) tellRoutes(seen *sight) {
	if s.link == nil || !s.link.discovers || !seen.isSettled() {
		return
	}
	s.link.finder.Tell(seen.routes, func(j discovery.Journey) string {
		key := j.From.Namespace + "/" + j.Name
		if e := s.entries[key]; e != nil {
			return e.outcome(key, seen).refusal.Reason
		}
		return ""
	})
}
