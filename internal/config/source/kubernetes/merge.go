package kubernetes

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
)

// claim is a resource that asks for a place in the config, with the versions that have not been turned down.
type claim struct {
	entry    *entry
	versions []*version
}

// rank lets what runs already go first, so that no new or changed resource can push another out of its namespace's limit.
func (c claim) rank() int {
	switch {
	case c.entry.outline == nil:
		return 2
	case c.versions[0] != c.entry.good:
		return 1
	default:
		return 0
	}
}

func (c claim) createdAt() time.Time {
	if c.entry.object == nil {
		return time.Time{}
	}
	return c.entry.object.createdAt
}

// chooseVersions gives each entry the best of its versions that fits beside the others.
func (s *Source) chooseVersions(central *config.Config) {
	var claims []claim
	for _, key := range s.keys() {
		e := s.entries[key]
		e.chosen, e.conflict = nil, nil
		claims = append(claims, claim{e, e.candidates()})
	}
	for {
		claims = slices.DeleteFunc(claims, func(c claim) bool { return len(c.versions) == 0 })
		if len(claims) == 0 || !turnDown(central, claims) {
			break
		}
	}
	for _, c := range claims {
		c.entry.chosen = c.versions[0]
	}
}

// turnDown takes away each first version that does not fit, and reports whether there was any.
func turnDown(central *config.Config, claims []claim) bool {
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Or(a.rank()-b.rank(), a.createdAt().Compare(b.createdAt())) })
	resources := make([]*config.CompiledResource, len(claims))
	for i, c := range claims {
		resources[i] = c.versions[0].compiled
	}
	_, refused := central.WithResources(resources)
	for i, c := range claims {
		problems, isRefused := refused[resources[i]]
		if !isRefused {
			continue
		}
		if c.entry.conflict == nil {
			c.entry.conflict = problems
		}
		claims[i].versions = c.versions[1:]
	}
	return len(refused) > 0
}

// part is what one resource adds to the config.
type part struct {
	namespace, name string
	outline         *lastgood.Outline
	compiled        *config.CompiledResource // nil if it has only its outline
	isLeaving       bool
}

// partsInForce is in the order of the names.
func (s *Source) partsInForce() (parts []part) {
	for _, key := range s.keys() {
		e := s.entries[key]
		if e.outline == nil {
			continue
		}
		p := part{namespace: e.namespace, name: e.name, outline: e.outline, isLeaving: e.chosen == nil}
		if e.chosen != nil || e.isDeleted {
			p.compiled = e.good.compiled
		}
		parts = append(parts, p)
	}
	return parts
}

func assemble(central *config.Config, parts []part) Merged {
	if len(parts) == 0 {
		return Merged{Config: central}
	}
	var running, leaving, outlined []*config.CompiledResource
	for _, p := range parts {
		switch {
		case !p.isLeaving:
			running = append(running, p.compiled)
		case p.compiled != nil:
			leaving = append(leaving, p.compiled)
		}
		if p.isLeaving {
			// This comes last, and adds the service if the resource itself has not.
			outlined = append(outlined, &config.CompiledResource{Namespace: p.namespace, Name: p.name, Service: p.outline.Service})
		}
	}
	whole, refused := central.Whole().WithResources(slices.Concat(running, leaving, outlined))
	merged := Merged{Leaving: map[string]bool{}}
	for _, p := range parts {
		switch {
		case !p.isLeaving:
		case p.compiled == nil || refused[p.compiled] != nil:
			addOutline(whole, p)
		default:
			for _, j := range p.compiled.Journeys {
				merged.Leaving[j.Name()] = true
			}
		}
	}
	merged.Config = whole.ForShard(central.Shard)
	return merged
}

// addOutline tells the engine of journeys that do not run. It keeps their incidents, since a lack of data is no recovery.
func addOutline(whole *config.Config, p part) {
	i := slices.IndexFunc(whole.Services, func(s config.Service) bool { return s.Name == p.outline.Service && s.Namespace == p.namespace })
	if i < 0 {
		return // the config has taken the service for itself
	}
	service := &whole.Services[i]
	for _, j := range p.outline.Journeys {
		if !slices.ContainsFunc(whole.Journeys, func(other config.Journey) bool { return other.Name() == j.Name }) {
			service.Journeys = append(service.Journeys, alerting.Journey{
				Name: j.Name, Interval: j.Interval, Timeout: j.Timeout, Rule: j.Rule, Writes: j.Writes, Stopped: true,
			})
		}
	}
}
