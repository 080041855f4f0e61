package gate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/readiness/kubernetes"
)

// A journey carries credentials. So this file sends it only where the config or the service's own namespace says that the
// service is, whatever the caller names.

// sides is where the runs go. A side without pods takes the service's usual path.
type sides struct {
	canary, stable []readiness.Pod
	past           canary
}

func (g *Gate) findSides(ctx context.Context, r request) (s sides, err error) {
	var own []readiness.Pod
	if r.service.Pods.Sample > 0 {
		own = g.options.ReadyPods(r.service.Name)
	}
	if r.Address != "" {
		s.canary, err = g.podAt(ctx, r.service, own, r.Address)
	} else {
		s.canary, err = g.podsOfCanary(ctx, r.service, r.Canary)
	}
	if err != nil {
		return s, err
	}
	// The usual path may lead to the canary too, and has the latency of an ingress.
	s.stable = slices.DeleteFunc(slices.Clone(own), func(p readiness.Pod) bool { return slices.ContainsFunc(s.canary, isAt(p.Address)) })
	if r.Canary != "" && len(own) > 0 && len(s.stable) == 0 {
		return s, noEvidencef("%s selects every pod of %s, so it may not lead to the new release yet", r.Canary, r.service.Name)
	}
	for _, pods := range [][]readiness.Pod{s.canary, s.stable} {
		rand.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] }) // there may be more pods than runs
	}
	s.past = g.canaries.find(r.service.Name, g.markedVersion(r.service.Name), s.canary)
	return s, nil
}

func (g *Gate) markedVersion(service string) string {
	if markers := g.options.Deploys(service); len(markers) > 0 {
		return markers[len(markers)-1].Version
	}
	return ""
}

func isAt(address string) func(readiness.Pod) bool {
	return func(p readiness.Pod) bool { return p.Address == address }
}

// canariesOf names the Kubernetes Services that may stand for a service's canary. The first is Flagger's.
func canariesOf(s *config.Service) []string {
	if s.Kubernetes == nil {
		return nil
	}
	name := s.Kubernetes.Name
	for _, role := range []string{"-primary", "-stable", "-active"} {
		name = strings.TrimSuffix(name, role)
	}
	return append([]string{name + "-canary", name + "-preview"}, s.Gate.Canaries...)
}

// namespaceOf is empty if the kubeconfig cannot be read.
func (g *Gate) namespaceOf(source *kubernetes.Source) string {
	if source.Namespace != "" {
		return source.Namespace
	}
	own, _ := g.options.ClusterAt(source.Address()).Namespace()
	return own
}

// podsOfCanary asks the cluster now, since a canary Service selects other pods with each release.
func (g *Gate) podsOfCanary(ctx context.Context, s *config.Service, canary string) ([]readiness.Pod, error) {
	allowed := canariesOf(s)
	switch {
	case s.Kubernetes == nil:
		return nil, refusal.Invalid(s.Name + " has no readiness.kubernetes, so probe cannot find a canary Service; give an address")
	case !slices.Contains(allowed, canary):
		return nil, refusal.Invalid(fmt.Sprintf("%q is not a canary of %s; name one of %s, or add it to the service's gate.canaries",
			canary, s.Name, humanize.List(allowed, 5)))
	case s.Pods.Sample == 0:
		return nil, noEvidencef("%s has pods: off, so probe does not ask its pods; give an address from its gate.addresses", s.Name)
	}
	source := *s.Kubernetes
	source.Name = canary
	found, err := source.Pods(ctx, g.options.ClusterAt(source.Address()))
	if err != nil {
		return nil, noEvidencef("probe cannot find the pods of %s: %v", canary, err)
	}
	ready := slices.DeleteFunc(evidence.PodOptions{Port: s.Pods.Port}.Resolve(found), func(p readiness.Pod) bool { return !p.Ready })
	if len(ready) == 0 {
		return nil, noEvidencef("%s has no pod that is ready", canary)
	}
	if slices.ContainsFunc(ready, isAt("")) {
		return nil, noEvidencef("probe cannot tell which port of %s serves customers; set the service's pods.port", canary)
	}
	return ready, nil
}

// podAt returns the one pod at an address, if the service may be sent there.
func (g *Gate) podAt(ctx context.Context, s *config.Service, own []readiness.Pod, address string) ([]readiness.Pod, error) {
	if slices.Contains(s.Gate.Addresses, address) {
		return []readiness.Pod{{Name: address, Address: address}}, nil
	}
	known := slices.Concat(own, s.Pods.Listed)
	for _, canary := range canariesOf(s) {
		if !slices.ContainsFunc(known, isAt(address)) {
			known, _ = g.podsOfCanary(ctx, s, canary) // a Service that cannot be read vouches for no address
		}
	}
	if at := slices.IndexFunc(known, isAt(address)); at >= 0 {
		return []readiness.Pod{known[at]}, nil
	}
	return nil, refusal.Invalid(fmt.Sprintf("%q is not known as a ready pod of %s or of its canary, so probe sends nothing there; "+
		"to allow it, add it to the service's gate.addresses", address, s.Name))
}
