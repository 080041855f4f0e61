package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/readiness"
)

const (
	// mostRequests is how many requests one inspection makes, and mostListed how many pods one of them asks for.
	mostRequests = 50
	mostListed   = 250
	// Up to fewPods are asked for by name alone.
	fewPods = 10
)

var podKind = cluster.Kind{Version: "v1", Resource: "pods"}

// Inspect fills in what only the Pod objects say. It needs list on pods, which is optional.
// Of very many pods it may leave some out, but it begins with those that are not ready.
func (s Source) Inspect(ctx context.Context, pods []readiness.Pod) ([]readiness.Pod, error) {
	return inspect(ctx, cluster.At(s.Address()), s.Namespace, pods)
}

func inspect(ctx context.Context, c *cluster.Cluster, namespace string, pods []readiness.Pod) ([]readiness.Pod, error) {
	in := inspection{cluster: c, namespace: namespace, pods: slices.Clone(pods), askedLabels: map[string]bool{}}
	for _, ready := range []bool{false, true} {
		for _, p := range in.pods { // it sees what earlier requests have filled in
			if p.Ready != ready || !p.InspectedAt.IsZero() {
				continue
			}
			if err := in.inspect(ctx, p.Name); err != nil {
				return in.pods, err
			}
		}
	}
	return in.pods, nil
}

type inspection struct {
	cluster     *cluster.Cluster
	namespace   string
	pods        []readiness.Pod
	askedLabels map[string]bool
	requests    int
}

// inspect asks for a pod by name: the Service's selector would take one more permission, and the namespace may be huge.
// If there are many pods, it then asks for those that have the same labels.
func (in *inspection) inspect(ctx context.Context, name string) error {
	found, err := in.list(ctx, cluster.Query{Kind: podKind, Fields: "metadata.name=" + name})
	if err != nil || len(found) == 0 || len(in.pods) <= fewPods {
		return err
	}
	selector := siblingsOf(found[0])
	if selector == "" || in.askedLabels[selector] {
		return nil
	}
	in.askedLabels[selector] = true
	_, err = in.list(ctx, cluster.Query{Kind: podKind, Labels: selector})
	return err
}

// list describes the Service's pods among those that it finds. It finds none once the requests are used up.
func (in *inspection) list(ctx context.Context, q cluster.Query) ([]podObject, error) {
	if in.requests == mostRequests {
		return nil, nil
	}
	in.requests++
	found, err := cluster.ListSome[podObject](ctx, in.cluster, q, in.namespace, mostListed)
	if errors.Is(err, cluster.ErrForbidden) {
		return nil, fmt.Errorf("%w to see versions, restarts and rollouts", err)
	}
	if err != nil {
		return nil, fmt.Errorf("the pods' details cannot be read: %w", err)
	}
	for _, object := range found {
		if at := slices.IndexFunc(in.pods, func(p readiness.Pod) bool { return p.Name == object.Metadata.Name }); at >= 0 {
			describe(&in.pods[at], object)
		}
	}
	return found, nil
}

// siblingsOf selects the pods of the same revision or, without one, those with the same labels.
func siblingsOf(object podObject) string {
	for _, name := range []string{"pod-template-hash", "controller-revision-hash"} {
		if revision := object.Metadata.Labels[name]; revision != "" {
			return name + "=" + revision
		}
	}
	return labels.Set(object.Metadata.Labels).String()
}

func describe(pod *readiness.Pod, object podObject) {
	pod.InspectedAt = time.Now()
	pod.Revision = cmp.Or(object.Metadata.Labels["pod-template-hash"], object.Metadata.Labels["controller-revision-hash"])
	pod.Version = cmp.Or(object.Metadata.Labels["app.kubernetes.io/version"], object.Metadata.Labels["version"], pod.Revision)
	pod.CreatedAt = object.Metadata.CreatedAt.Local()
	pod.CPULimit = cpuLimit(object.Spec, pod.Ports)
	for _, status := range object.Status.Containers {
		noteEnd(pod, status, "")
	}
	for _, status := range object.Status.InitContainers {
		isSidecar := func(c container) bool { return c.Name == status.Name && c.RestartPolicy != "" }
		if slices.ContainsFunc(object.Spec.InitContainers, isSidecar) {
			noteEnd(pod, status, " in its sidecar "+status.Name)
		}
	}
	if pod.ReadinessURL == "" && pod.IP != "" {
		pod.ReadinessURL = readinessURL(pod.IP, object.Spec.Containers)
	}
}

// noteEnd keeps a container's latest end, whether or not the kubelet has started it again yet.
func noteEnd(pod *readiness.Pod, status containerStatus, where string) {
	end := cmp.Or(status.State.Terminated, status.LastState.Terminated)
	if end != nil && end.FinishedAt.After(pod.RestartedAt) {
		pod.RestartedAt = end.FinishedAt.Local()
		pod.RestartReason = cmp.Or(end.Reason, "no reason given") + where
	}
}

// cpuLimit is that of the only container, or of the one that has a port of the Service. Without one, it is the pod's.
func cpuLimit(spec podSpec, ports []readiness.Port) float64 {
	isServed := func(own containerPort) bool {
		return slices.ContainsFunc(ports, func(p readiness.Port) bool { return p.Number == int(own.Number) })
	}
	serving := slices.DeleteFunc(slices.Clone(spec.Containers), func(c container) bool {
		return len(spec.Containers) > 1 && !slices.ContainsFunc(c.Ports, isServed)
	})
	if len(serving) != 1 {
		return readiness.UnknownLimit
	}
	limit := serving[0].Resources.Limits.CPU
	if limit.IsZero() {
		limit = spec.Resources.Limits.CPU
	}
	return float64(limit.MilliValue()) / 1000
}

// readinessURL is the URL of the first HTTP readiness probe among the containers, or "".
func readinessURL(ip string, containers []container) string {
	for _, c := range containers {
		get := c.ReadinessProbe.HTTPGet
		if get == nil {
			continue
		}
		port := get.Port.IntVal
		for _, p := range c.Ports {
			if get.Port.Type == intstr.String && p.Name == get.Port.StrVal {
				port = p.Number
			}
		}
		scheme := strings.ToLower(cmp.Or(get.Scheme, "http"))
		return scheme + "://" + net.JoinHostPort(ip, strconv.Itoa(int(port))) + "/" + strings.TrimPrefix(get.Path, "/")
	}
	return ""
}

// Pods lists the Service's pods once.
func (s Source) Pods(ctx context.Context, c *cluster.Cluster) ([]readiness.Pod, error) {
	q := cluster.Query{Kind: endpointSlices, Labels: serviceLabel + "=" + s.Name}
	found, err := cluster.List[endpointSlice](ctx, c, q, s.Namespace)
	return podsOf(found), err
}
