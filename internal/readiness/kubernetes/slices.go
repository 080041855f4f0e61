package kubernetes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/readiness"
)

// endpointSlice is the part of an EndpointSlice that probe keeps.
type endpointSlice struct {
	Metadata struct {
		Labels struct {
			Service string `json:"kubernetes.io/service-name"`
		} `json:"labels"`
	} `json:"metadata"`
	Endpoints []podEndpoint `json:"endpoints"`
	Ports     []struct {
		Name string `json:"name"`
		Port *int   `json:"port"`
	} `json:"ports"`
}

type podEndpoint struct {
	Addresses  []string   `json:"addresses"`
	Conditions conditions `json:"conditions"`
	NodeName   string     `json:"nodeName"`
	Zone       string     `json:"zone"`
	TargetRef  struct {
		Name string `json:"name"`
		UID  string `json:"uid"`
	} `json:"targetRef"`
}

type conditions struct {
	Ready       *bool `json:"ready"`
	Serving     *bool `json:"serving"`
	Terminating bool  `json:"terminating"`
}

// serviceLabel says which Service a slice belongs to.
const serviceLabel = "kubernetes.io/service-name"

var endpointSlices = cluster.Kind{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"}

func (s endpointSlice) service() string { return s.Metadata.Labels.Service }

// podsOf merges a Service's slices. A pod can be in several at once: while it moves, and with dual stack.
func podsOf(ofService []endpointSlice) []readiness.Pod {
	pods := map[string]readiness.Pod{}
	terminating := map[string]bool{}
	family := familyChoice{hasRoute: hasRoute}
	for _, slice := range ofService {
		for _, e := range slice.Endpoints {
			if len(e.Addresses) == 0 {
				continue
			}
			id, pod := podOf(e, slice)
			terminating[id] = terminating[id] || e.Conditions.Terminating
			if known, ok := pods[id]; ok {
				pod = family.merge(known, pod)
			}
			pods[id] = pod
		}
	}
	maps.DeleteFunc(pods, func(id string, _ readiness.Pod) bool { return terminating[id] })
	return slices.SortedFunc(maps.Values(pods), func(a, b readiness.Pod) int { return cmp.Compare(a.Name, b.Name) })
}

// podOf needs an endpoint with an address. id is the same for a pod in every slice.
func podOf(e podEndpoint, slice endpointSlice) (id string, pod readiness.Pod) {
	ip := e.Addresses[0]
	pod = readiness.Pod{
		Name: cmp.Or(e.TargetRef.Name, ip), UID: e.TargetRef.UID, IP: ip, Ready: isServing(e.Conditions),
		Node: e.NodeName, Zone: e.Zone, Ports: portsOf(slice),
	}
	return cmp.Or(pod.UID, pod.Name), pod
}

// isServing prefers serving, because publishNotReadyAddresses forces ready to true. A slice written by hand may
// have only ready, and with neither the API says to assume true.
func isServing(c conditions) bool {
	condition := cmp.Or(c.Serving, c.Ready)
	return condition == nil || *condition
}

func portsOf(slice endpointSlice) []readiness.Port {
	var ports []readiness.Port
	for _, p := range slice.Ports {
		if p.Port != nil {
			ports = append(ports, readiness.Port{Name: p.Name, Number: *p.Port})
		}
	}
	return ports
}
