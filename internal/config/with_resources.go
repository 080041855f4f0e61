package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/readiness/kubernetes"
)

// namespaceLabel is on every service of a namespace, for routes.
const namespaceLabel = "namespace"

// WithResources returns a config that has the resources too, and the problems of those that it had to leave out. It compiles
// nothing, and leaves c as it is. Where resources compete for a name or for their namespace's limit, the earlier one wins.
//
// c is the whole config as it was loaded. [Config.ForShard] comes afterwards.
func (c *Config) WithResources(resources []*CompiledResource) (*Config, map[*CompiledResource]Problems) {
	whole := *c
	whole.Journeys = slices.Clip(c.Journeys)
	whole.Kubernetes = slices.Clip(c.Kubernetes)
	whole.Services = slices.Clone(c.Services)
	m := merger{Config: &whole, central: map[string]bool{}, taken: map[string]bool{}, counts: map[string]int{}, places: map[string]int{}}
	for _, j := range c.Journeys {
		m.central[j.Name()] = true
		m.central[j.Matrix] = true
	}
	for i, s := range c.Services {
		m.places[s.Name] = i
		whole.Services[i].Journeys = slices.Clip(s.Journeys)
	}
	refused := map[*CompiledResource]Problems{}
	for _, r := range resources {
		if problem := m.refusalOf(r); problem != nil {
			refused[r] = Problems{*problem}
		} else {
			m.add(r)
		}
	}
	return &whole, refused
}

// merger adds resources to a config.
type merger struct {
	*Config
	// central has the names of the config's own journeys, and taken those of the resources so far.
	central, taken map[string]bool
	// counts has the journeys of each namespace, and places the index of each service.
	counts, places map[string]int
}

func (m *merger) refusalOf(r *CompiledResource) *Problem {
	name := Position{File: "metadata.name"}
	place, isKnown := m.places[r.Service]
	isCentral := func(j Journey) bool { return m.central[j.Name()] }
	switch {
	case !m.Cluster.Follows(r.Namespace):
		return m.checkResourceName(Resource{Namespace: r.Namespace, Name: r.Name})
	case m.central[r.FullName()] || slices.ContainsFunc(r.Journeys, isCentral):
		return &Problem{name, fmt.Sprintf("probe's own config has a journey named %s; choose another name", r.FullName())}
	case m.taken[r.FullName()]:
		return &Problem{name, fmt.Sprintf("another resource already runs as %s; choose another name", r.FullName())}
	case isKnown && m.Services[place].Namespace != r.Namespace:
		return &Problem{Position{File: "spec.service"},
			fmt.Sprintf("the service %s belongs to probe's own config; give this journey another service", r.Service)}
	}
	t := tenant{namespace: r.Namespace, limits: m.Cluster.allowanceOf(r.Namespace).limits}
	if count := m.counts[r.Namespace] + len(r.Journeys); count > t.journeys {
		return &Problem{Position{File: "spec"},
			fmt.Sprintf("with this, the namespace would have %d journeys, and %s", count, t.overLimit("journeys", t.journeys))}
	}
	return nil
}

func (m *merger) add(r *CompiledResource) {
	m.taken[r.FullName()] = true
	m.counts[r.Namespace] += len(r.Journeys)
	m.Journeys = append(m.Journeys, r.Journeys...)
	if _, isKnown := m.places[r.Service]; !isKnown {
		s := Service{MaxConcurrent: usualConcurrency}
		s.Name = r.Service
		s.Pods.Sample = defaultSample
		s.giveTo(r.Namespace, m.Config)
		m.places[r.Service] = len(m.Services)
		m.Services = append(m.Services, s)
	}
	s := &m.Services[m.places[r.Service]]
	for _, j := range r.Journeys {
		s.Journeys = append(s.Journeys, j.forAlerting(j.Name()))
	}
}

// namespaceOf returns the namespace whose resources could have a service of this name, or "". The cluster may be nil.
func (c *Cluster) namespaceOf(service string) string {
	namespace, name, _ := strings.Cut(service, "/")
	if !kubernetesName.MatchString(namespace) || !resourceName.MatchString(name) || !c.Follows(namespace) {
		return ""
	}
	return namespace
}

// giveTo makes the service a namespace's. Unless the config says otherwise, its readiness is that of the Service of its name.
func (s *Service) giveTo(namespace string, c *Config) {
	s.Namespace = namespace
	s.IsFenced = true
	labels := map[string]string{namespaceLabel: namespace}
	maps.Copy(labels, s.Labels)
	s.Labels = labels

	name := strings.TrimPrefix(s.Name, namespace+"/")
	if s.HasReadiness || !kubernetesName.MatchString(name) {
		return
	}
	source := kubernetes.Source{Service: s.Name, Name: name, MinReady: readiness.Threshold{Share: 0.5}, Place: c.Cluster.placeOf(namespace)}
	source.IsImplied = true
	s.HasReadiness, s.AtRiskAfter, s.Kubernetes = true, 2*time.Minute, &source
	c.Kubernetes = append(c.Kubernetes, source)
}

func (c *Cluster) placeOf(namespace string) kubernetes.Place {
	return kubernetes.Place{Namespace: namespace, Context: c.Context, Kubeconfig: c.Kubeconfig}
}

// complete fills in what the readiness of NAMESPACE/SERVICE leaves out. One that names a Service itself is left as it is.
func (c *Cluster) complete(source *kubernetes.Source) {
	namespace := c.namespaceOf(source.Service)
	if namespace == "" || source.Name != source.Service {
		return
	}
	source.Name = strings.TrimPrefix(source.Service, namespace+"/")
	source.Namespace = cmp.Or(source.Namespace, namespace)
	if source.Context == "" && source.Kubeconfig == "" {
		source.Context, source.Kubeconfig = c.Context, c.Kubeconfig
	}
}
