package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/internal/cluster"
)

const gatewayGroup = "gateway.networking.k8s.io"

var (
	httpRoutes = cluster.Kind{Group: gatewayGroup, Version: "v1", Resource: "httproutes"}
	gateways   = cluster.Kind{Group: gatewayGroup, Version: "v1", Resource: "gateways"}
)

type httpRoute struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		ParentRefs []reference `json:"parentRefs"`
		Hostnames  []string    `json:"hostnames"`
		Rules      []httpRule  `json:"rules"`
	} `json:"spec"`
}

// reference is to a parent or to a backend.
type reference struct {
	Group       string `json:"group"`
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName"`
	Port        int    `json:"port"`
	Weight      *int   `json:"weight"`
}

func (r reference) isGateway() bool {
	return cmp.Or(r.Group, gatewayGroup) == gatewayGroup && cmp.Or(r.Kind, "Gateway") == "Gateway"
}

type httpRule struct {
	Matches     []httpMatch `json:"matches"`
	Filters     []struct{}  `json:"filters"`
	BackendRefs []reference `json:"backendRefs"`
}

type httpMatch struct {
	Path        typedValue   `json:"path"`
	Method      string       `json:"method"`
	Headers     []struct{}   `json:"headers"`
	QueryParams []typedValue `json:"queryParams"`
}

type typedValue struct {
	Type  string `json:"type"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

type gateway struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Listeners []listener `json:"listeners"`
	} `json:"spec"`
}

type listener struct {
	Name          string `json:"name"`
	Hostname      string `json:"hostname"`
	Port          int    `json:"port"`
	Protocol      string `json:"protocol"`
	AllowedRoutes struct {
		Namespaces struct {
			From string `json:"from"`
		} `json:"namespaces"`
	} `json:"allowedRoutes"`
}

// findGateway returns errPending for a Gateway that may yet be read.
type findGateway func(namespace, name string) (gateway, error)

var (
	errPending   = errors.New("it has not been read yet")
	errNoGateway = errors.New("there is none of that name")
)

func (h httpRoute) route(find findGateway) route {
	r := newRoute(gatewayGroup+"/v1", "HTTPRoute", h.Metadata)
	rules := h.rules()
	hosts := h.Spec.Hostnames
	if len(hosts) == 0 {
		hosts = []string{""}
	}
	for _, parent := range h.Spec.ParentRefs {
		parent.Namespace = cmp.Or(parent.Namespace, r.Namespace)
		front := parent.Namespace + "/" + parent.Name
		g, err := gateway{}, fmt.Errorf("it is a %s, and not a Gateway", parent.Kind)
		if parent.isGateway() {
			g, err = find(parent.Namespace, parent.Name)
		}
		var sites []site
		if err != nil {
			r.pending = r.pending || errors.Is(err, errPending)
			r.unattached = fmt.Errorf("probe cannot read the listeners of %s: %w", front, err)
			for _, host := range hosts {
				sites = append(sites, site{host: host})
			}
		} else if sites = g.sitesFor(parent, r.Namespace, hosts); len(sites) == 0 {
			r.unattached = fmt.Errorf("the Gateway %s has no HTTP or HTTPS listener that takes this route and its hostnames", front)
		}
		for _, s := range sites {
			s.front, s.rules = front, rules
			r.sites = append(r.sites, s)
		}
	}
	return r
}

func (g gateway) sitesFor(parent reference, namespace string, hosts []string) (sites []site) {
	for _, l := range g.Spec.Listeners {
		isChosen := cmp.Or(parent.SectionName, l.Name) == l.Name && cmp.Or(parent.Port, l.Port) == l.Port
		// A selector of namespaces counts as met, since probe may not read their labels.
		isOpen := cmp.Or(l.AllowedRoutes.Namespaces.From, "Same") != "Same" || parent.Namespace == namespace
		if !isChosen || !isOpen || !slices.Contains([]string{"HTTP", "HTTPS"}, l.Protocol) {
			continue
		}
		for _, host := range hosts {
			s := site{host: host, scheme: strings.ToLower(l.Protocol), port: l.Port}
			switch {
			case covers("HTTPRoute", l.Hostname, host):
				sites = append(sites, s)
			case covers("HTTPRoute", host, l.Hostname):
				s.host = l.Hostname
				sites = append(sites, s)
			}
		}
	}
	return sites
}

var httpMatches = map[string]pathMatch{"Exact": exact, "PathPrefix": prefix, "": prefix, "RegularExpression": wholePattern}

func (h httpRoute) rules() (rules []rule) {
	for _, written := range h.Spec.Rules {
		backends := written.backends(h.Metadata.Namespace)
		matches := written.Matches
		if len(matches) == 0 {
			matches = []httpMatch{{}}
		}
		for _, m := range matches {
			r := rule{match: httpMatches[m.Path.Type], path: cmp.Or(m.Path.Value, "/"), query: map[string]string{}, backends: backends}
			r.namesGET = m.Method == http.MethodGet
			r.needsMore = len(m.Headers) > 0 || m.Method != "" && !r.namesGET
			r.alters = len(written.Filters) > 0
			for _, parameter := range m.QueryParams {
				r.query[parameter.Name] = parameter.Value
				r.needsMore = r.needsMore || cmp.Or(parameter.Type, "Exact") != "Exact"
			}
			rules = append(rules, r)
		}
	}
	return rules
}

func (r httpRule) backends(namespace string) (backends []backend) {
	for _, ref := range r.BackendRefs {
		b := backend{namespace: cmp.Or(ref.Namespace, namespace), port: ref.Port, weight: *cmp.Or(ref.Weight, new(1))}
		if ref.Group == "" && cmp.Or(ref.Kind, "Service") == "Service" {
			b.service = ref.Name
		}
		backends = append(backends, b)
	}
	return backends
}
