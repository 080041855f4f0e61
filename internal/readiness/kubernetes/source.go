// Package kubernetes reads readiness from EndpointSlices, and sees rollouts in them. It needs list and watch on them, in
// the namespaces named.
package kubernetes

import (
	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/readiness"
)

// Source ties one of probe's services to a Kubernetes Service.
type Source struct {
	Service string
	Place
	Name     string
	MinReady readiness.Threshold
	// IsImplied says that nobody asked for this source. If there is no such Service, readiness is then unknown, and not unready.
	IsImplied bool
}

// Place is a namespace of a cluster. With no kubeconfig, it is $KUBECONFIG, ~/.kube/config or the cluster that
// probe runs in; with no namespace, that of the context or of probe's pod.
type Place struct {
	Kubeconfig, Context, Namespace string
}

// Address names the place's cluster.
func (p Place) Address() cluster.Address {
	return cluster.Address{Kubeconfig: p.Kubeconfig, Context: p.Context}
}
