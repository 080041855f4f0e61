package discovery

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// Found is what one namespace exposes.
type Found struct {
	// Hosts are those of its Ingresses and HTTPRoutes, in order. One without a port is reached on 80 and 443.
	Hosts    []string
	Journeys []Journey
	Refusals []Refusal
	// Whole is not set until every kind has been read. Until then, a host or a journey that is absent may still exist.
	Whole bool
	// Err says why this may be out of date.
	Err error
}

// Refusal is an annotation that gives no journey.
type Refusal struct {
	Of     Object
	Reason string
	// LacksGateway is set if the reason is that the Gateway does not exist.
	LacksGateway bool
}

// Keeps reports whether a journey that was found earlier, and is absent now, should go on as it was.
// So a slip in an annotation does not end the watch on what it named before.
func (f Found) Keeps(name string) bool {
	return !f.Whole || slices.ContainsFunc(f.Refusals, func(r Refusal) bool { return strings.HasPrefix(name, r.Of.journeyPrefix()) })
}

// byNamespace reads the annotations too, if it is asked to. Whole says only that no Gateway is still to be read.
func (a atlas) byNamespace(o Options) map[string]Found {
	all := map[string]Found{}
	for _, r := range a.routes {
		found, isKnown := all[r.Namespace]
		found.Whole = (found.Whole || !isKnown) && !r.pending
		found.Hosts = append(found.Hosts, r.claims()...)
		if o.Annotations && r.path != nil && !r.pending {
			journeys, err := a.journeysOf(r, cmp.Or(o.ClusterDomain, "cluster.local"))
			found.Journeys = append(found.Journeys, journeys...)
			if err != nil {
				found.Refusals = append(found.Refusals, Refusal{r.Object, err.Error(), errors.Is(err, errNoGateway)})
			}
		}
		all[r.Namespace] = found
	}
	for namespace, found := range all {
		slices.Sort(found.Hosts)
		found.Hosts = slices.Compact(found.Hosts)
		all[namespace] = found
	}
	return all
}

// claims has no port that only an annotation names, or else one annotation would open any server to its namespace.
func (r route) claims() (hosts []string) {
	for _, s := range r.sites {
		if s.hasOneHost() {
			hosts = append(hosts, s.claimOf(s.host))
		}
	}
	entrances, _ := r.entrances() // a bad origin claims nothing
	for _, e := range entrances {
		hosts = append(hosts, e.claimOf(e.origin.Hostname()))
	}
	return hosts
}
