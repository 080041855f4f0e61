package discovery

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/lazyregexp"
)

// Listing is the routes of a namespace, or of all, as they were read once.
type Listing struct{ atlas }

// List reads the routes, and the Gateways that they name. It needs only the permission to list them.
func List(ctx context.Context, c *cluster.Cluster, namespace string) (Listing, error) {
	ins, err := cluster.List[ingress](ctx, c, cluster.Query{Kind: Ingresses}, namespace)
	if err != nil {
		return Listing{}, err
	}
	https, err := cluster.List[httpRoute](ctx, c, cluster.Query{Kind: httpRoutes}, namespace)
	if err != nil && !errors.Is(err, cluster.ErrNotInstalled) {
		return Listing{}, err
	}
	known := map[string][]gateway{}
	failures := map[string]error{}
	find := func(namespace, name string) (gateway, error) {
		if _, isRead := known[namespace]; !isRead {
			known[namespace], failures[namespace] = cluster.List[gateway](ctx, c, cluster.Query{Kind: gateways}, namespace)
		}
		if failures[namespace] != nil {
			return gateway{}, failures[namespace]
		}
		return gatewayAmong(known[namespace], namespace, name)
	}
	return Listing{newAtlas(routesOf(ins, https, find))}, nil
}

func routesOf(ins []ingress, https []httpRoute, find findGateway) (routes []route) {
	for _, in := range ins {
		routes = append(routes, in.route())
	}
	for _, h := range https {
		routes = append(routes, h.route(find))
	}
	return routes
}

// Annotated returns the hosts and the annotations' journeys, by namespace.
func (l Listing) Annotated(clusterDomain string) map[string]Found {
	return l.byNamespace(Options{Annotations: true, ClusterDomain: clusterDomain})
}

// Exposure is one way from outside to a Service.
type Exposure struct {
	Through            Object
	Namespace, Service string
	// URL is "" if probe cannot name one, and Lack then says why.
	URL, Lack string
}

// Exposures lists what leads to each Service that gets requests.
func (l Listing) Exposures() (all []Exposure) {
	for _, r := range l.routes {
		var own []Exposure
		entrances, _ := r.entrances() // with a bad origin, there is no URL
		for _, e := range entrances {
			for _, target := range r.targets(e.site) {
				best, isServed := l.ruleAt(r, e, target)
				if b := best.heaviest(); isServed && b.service != "" && slices.ContainsFunc(e.rules, b.isIn) {
					own = append(own, Exposure{r.Object, b.namespace, b.service, e.origin.String() + target.RequestURI(), ""})
				}
			}
		}
		all = append(all, r.addRest(own)...)
	}
	return all
}

func (b backend) isIn(r rule) bool { return slices.Contains(r.backends, b) }

var literalPath = lazyregexp.New(`^/[\w./~-]*$`)

// targets has the annotation's path, and then that of each rule that has a plain one.
func (r route) targets(s site) (targets []*url.URL) {
	if r.path != nil {
		if target, err := parsePath(*r.path); err == nil {
			targets = append(targets, target)
		}
	}
	for _, rule := range s.rules {
		path := rule.path
		if rule.match == pattern || rule.match == fallback {
			path = "/" + strings.TrimSuffix(strings.TrimPrefix(path, "/"), "*")
		}
		if literalPath.MatchString(path) {
			targets = append(targets, &url.URL{Path: path})
		}
	}
	return targets
}

// addRest adds the Services that no URL was found for.
func (r route) addRest(found []Exposure) []Exposure {
	for _, s := range r.sites {
		for _, rule := range s.rules {
			for _, b := range rule.backends {
				isFound := slices.ContainsFunc(found, func(e Exposure) bool { return e.Namespace == b.namespace && e.Service == b.service })
				if !isFound && b.service != "" && b.weight > 0 {
					found = append(found, Exposure{r.Object, b.namespace, b.service, "", r.lackOf(s, rule, b)})
				}
			}
		}
	}
	return found
}

func (r route) lackOf(s site, rule rule, b backend) string {
	switch {
	case s.scheme == "":
		return r.unattached.Error()
	case !s.hasOneHost():
		return "it has no single host"
	case rule.heaviest() != b:
		return fmt.Sprintf("it shares its requests with %s", rule.heaviest().service)
	}
	return "no plain GET is known to reach it"
}

// ServicesAt lists the Services that may get a GET of the URL, each as NAMESPACE/NAME.
func (l Listing) ServicesAt(address *url.URL) (services []string) {
	target := *address
	if target.Path == "" {
		target.Path = "/"
	}
	for _, r := range l.routes {
		for _, s := range r.sites {
			host := strings.ToLower(address.Hostname())
			// A rule without a host could be for any URL at all, so it counts only for the load balancer.
			if !covers(r.Kind, s.host, host) || s.host == "" && host != r.balancer {
				continue
			}
			best, _ := l.ruleAt(r, entrance{s, address}, &target)
			for _, b := range best.backends {
				if b.weight > 0 {
					services = append(services, b.namespace+"/"+b.service)
				}
			}
		}
	}
	return services
}
