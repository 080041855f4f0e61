package discovery

import (
	"cmp"
	"slices"
	"strings"

	"github.com/probe/probe/internal/cluster"
)

const ingressKind = "Ingress"

// Ingresses is a kind that every cluster has.
var Ingresses = cluster.Kind{Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"}

type ingress struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Class          string          `json:"ingressClassName"`
		DefaultBackend *ingressBackend `json:"defaultBackend"`
		TLS            []ingressTLS    `json:"tls"`
		Rules          []struct {
			Host string `json:"host"`
			HTTP struct {
				Paths []struct {
					Path     string         `json:"path"`
					PathType string         `json:"pathType"`
					Backend  ingressBackend `json:"backend"`
				} `json:"paths"`
			} `json:"http"`
		} `json:"rules"`
	} `json:"spec"`
	Status struct {
		LoadBalancer struct {
			Ingress []struct {
				Hostname string `json:"hostname"`
			} `json:"ingress"`
		} `json:"loadBalancer"`
	} `json:"status"`
}

type ingressTLS struct {
	Hosts []string `json:"hosts"`
}

type ingressBackend struct {
	Service struct {
		Name string `json:"name"`
		Port struct {
			Number int `json:"number"`
		} `json:"port"`
	} `json:"service"`
}

var ingressMatches = map[string]pathMatch{"Exact": exact, "Prefix": prefix, "ImplementationSpecific": pattern}

func (in ingress) route() route {
	r := newRoute("networking.k8s.io/v1", ingressKind, in.Metadata)
	for _, balancer := range in.Status.LoadBalancer.Ingress {
		r.balancer = cmp.Or(r.balancer, balancer.Hostname)
	}
	for _, host := range in.hosts() {
		s := site{host: host, scheme: "http", front: cmp.Or(in.Spec.Class, in.Metadata.Annotations.Class), rules: in.rulesOf(host)}
		if slices.ContainsFunc(in.Spec.TLS, func(t ingressTLS) bool { return t.secures(host) }) {
			s.scheme = "https"
		}
		r.sites = append(r.sites, s)
	}
	return r
}

// hosts are those of the rules. The default backend, or a rule without a host, also serves those that only tls names.
func (in ingress) hosts() (hosts []string) {
	add := func(host string) {
		if !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	for _, r := range in.Spec.Rules {
		add(r.Host)
	}
	if len(hosts) == 0 {
		add("")
	}
	if slices.Contains(hosts, "") {
		for _, t := range in.Spec.TLS {
			for _, host := range t.Hosts {
				add(host)
			}
		}
	}
	return hosts
}

// rulesOf takes the rules of the closest host that has any: the host itself, a wildcard, or none.
func (in ingress) rulesOf(host string) (rules []rule) {
	_, domain, _ := strings.Cut(host, ".")
	for _, closest := range []string{host, "*." + domain, ""} {
		isListed := false
		for _, r := range in.Spec.Rules {
			if r.Host != closest {
				continue
			}
			isListed = true
			for _, p := range r.HTTP.Paths {
				rules = append(rules, in.rule(ingressMatches[p.PathType], p.Path, p.Backend))
			}
		}
		if isListed {
			break
		}
	}
	if in.Spec.DefaultBackend != nil {
		rules = append(rules, in.rule(fallback, "", *in.Spec.DefaultBackend))
	}
	return rules
}

func (in ingress) rule(match pathMatch, path string, to ingressBackend) rule {
	notes := in.Metadata.Annotations
	return rule{
		match: match, path: path, alters: notes.Rewrite != "" || !strings.EqualFold(cmp.Or(notes.BackendProtocol, "http"), "http"),
		backends: []backend{{namespace: in.Metadata.Namespace, service: to.Service.Name, port: to.Service.Port.Number, weight: 1}},
	}
}

func (t ingressTLS) secures(host string) bool {
	return len(t.Hosts) == 0 || slices.ContainsFunc(t.Hosts, func(pattern string) bool { return covers(ingressKind, pattern, host) })
}
