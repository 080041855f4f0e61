package kubernetes

import (
	"cmp"
	"maps"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/probe/probe/internal/readiness"
)

// podsOf merges a Service's slices. A pod can be in several at once: while it moves, and with dual stack.
func podsOf(bySliceName map[string]*discoveryv1.EndpointSlice) []readiness.Pod {
	pods := map[string]readiness.Pod{}
	terminating := map[string]bool{}
	family := familyChoice{hasRoute: hasRoute}
	for _, name := range slices.Sorted(maps.Keys(bySliceName)) {
		slice := bySliceName[name]
		for _, e := range slice.Endpoints {
			if len(e.Addresses) == 0 {
				continue
			}
			id, pod := podOf(e, slice)
			terminating[id] = terminating[id] || valueOf(e.Conditions.Terminating)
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
func podOf(e discoveryv1.Endpoint, slice *discoveryv1.EndpointSlice) (id string, pod readiness.Pod) {
	ip := e.Addresses[0]
	pod = readiness.Pod{
		Name: ip, IP: ip, Ready: isServing(e.Conditions),
		Node: valueOf(e.NodeName), Zone: valueOf(e.Zone), Ports: portsOf(slice),
	}
	if e.TargetRef == nil {
		return ip, pod
	}
	pod.Name = cmp.Or(e.TargetRef.Name, ip)
	return cmp.Or(string(e.TargetRef.UID), pod.Name), pod
}

// isServing prefers serving, because publishNotReadyAddresses forces ready to true. A slice written by hand may
// have only ready, and with neither the API says to assume true.
func isServing(c discoveryv1.EndpointConditions) bool {
	condition := cmp.Or(c.Serving, c.Ready)
	return condition == nil || *condition
}

func portsOf(slice *discoveryv1.EndpointSlice) []readiness.Port {
	var ports []readiness.Port
	for _, p := range slice.Ports {
		if p.Port != nil {
			ports = append(ports, readiness.Port{Name: valueOf(p.Name), Number: int(*p.Port)})
		}
	}
	return ports
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
