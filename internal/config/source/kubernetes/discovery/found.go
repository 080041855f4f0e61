package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/internal/humanize"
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
	// Annotation is the key that is at fault.
	Annotation string
	// Services are the route's backends in its own namespace, as NAMESPACE/NAME.
	Services []string
	// isWithdrawn says that the path has been removed, which ends the route's journeys.
	isWithdrawn bool
}

// Keeps reports whether a journey that was found earlier, and is absent now, should go on as it was.
// So a slip in an annotation does not end the watch on what it named before.
func (f Found) Keeps(name string) bool {
	keeps := func(r Refusal) bool { return !r.isWithdrawn && strings.HasPrefix(name, r.Of.journeyPrefix()) }
	return !f.Whole || slices.ContainsFunc(f.Refusals, keeps)
}

// byNamespace reads the annotations too, if it is asked to. Whole says only that no Gateway is still to be read.
func (a atlas) byNamespace(o Options) map[string]Found {
	all := map[string]Found{}
	for _, r := range a.routes {
		found, isKnown := all[r.Namespace]
		found.Whole = (found.Whole || !isKnown) && !r.pending
		found.Hosts = append(found.Hosts, r.claims()...)
		switch {
		case !o.Annotations || r.pending:
		case r.unknownKey != "":
			advice := humanize.DidYouMean(r.unknownKey, annotationKeys, "; it reads "+strings.Join(annotationKeys, " and "))
			why := fmt.Errorf("probe has no annotation %q%s", r.unknownKey, advice)
			found.Refusals = append(found.Refusals, r.refusal(r.unknownKey, why))
		case r.path == nil && r.origin != "":
			refusal := r.refusal(OriginAnnotation,
				fmt.Errorf("%s gives no journey alone; add %s, or remove it", OriginAnnotation, PathAnnotation))
			refusal.isWithdrawn = true
			found.Refusals = append(found.Refusals, refusal)
		case r.path != nil:
			journeys, err := a.journeysOf(r, cmp.Or(o.ClusterDomain, "cluster.local"))
			found.Journeys = append(found.Journeys, journeys...)
			if err != nil {
				found.Refusals = append(found.Refusals, r.refusal(PathAnnotation, err))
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

func (r route) refusal(annotation string, why error) Refusal {
	var services []string
	for _, s := range r.sites {
		for _, rule := range s.rules {
			for _, b := range rule.backends {
				if b.namespace == r.Namespace && b.service != "" {
					services = append(services, b.namespace+"/"+b.service)
				}
			}
		}
	}
	return Refusal{
		Of: r.Object, Reason: why.Error(), LacksGateway: errors.Is(why, errNoGateway),
		Annotation: annotation, Services: services,
	}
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
