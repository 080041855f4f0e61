package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/readiness"
)

// MostInspected is how many pods Inspect looks at.
const MostInspected = 30

// Inspect fills in what only the Pod objects say. It needs list on pods, which is optional.
func (s Source) Inspect(ctx context.Context, pods []readiness.Pod) ([]readiness.Pod, error) {
	client, namespace, err := s.connect("/api", corev1.SchemeGroupVersion)
	if err != nil {
		return pods, err
	}
	pods = append([]readiness.Pod(nil), pods...)
	// Pods are asked for by name: the Service's selector would take one more permission, and the namespace may be huge.
	for i := range pods[:min(len(pods), MostInspected)] {
		request := client.Get().Namespace(namespace).Resource("pods").Param("fieldSelector", "metadata.name="+pods[i].Name)
		answer, err := request.MaxRetries(0).DoRaw(ctx)
		if apierrors.IsForbidden(err) {
			return pods, fmt.Errorf("probe may not list pods in namespace %s; grant that to see versions, restarts and rollouts", namespace)
		}
		var list corev1.PodList
		if err := errors.Join(outbound.WithoutURL(err), json.Unmarshal(answer, &list)); err != nil {
			return pods, fmt.Errorf("the pods' details cannot be read: %w", err)
		}
		if len(list.Items) == 1 {
			describe(&pods[i], list.Items[0])
		}
	}
	return pods, nil
}

func describe(pod *readiness.Pod, object corev1.Pod) {
	labels := object.Labels
	pod.Revision = cmp.Or(labels["pod-template-hash"], labels["controller-revision-hash"])
	pod.Version = cmp.Or(labels["app.kubernetes.io/version"], labels["version"], pod.Revision)
	pod.CreatedAt = object.CreationTimestamp.Time
	for _, status := range object.Status.ContainerStatuses {
		if last := status.LastTerminationState.Terminated; last != nil && last.FinishedAt.After(pod.RestartedAt) {
			pod.RestartedAt = last.FinishedAt.Time
			pod.RestartReason = last.Reason
		}
	}
	if pod.ReadinessURL == "" && pod.IP != "" {
		pod.ReadinessURL = readinessURL(pod.IP, object.Spec.Containers)
	}
}

// readinessURL is the URL of the first HTTP readiness probe among the containers, or "".
func readinessURL(ip string, containers []corev1.Container) string {
	for _, container := range containers {
		if container.ReadinessProbe == nil || container.ReadinessProbe.HTTPGet == nil {
			continue
		}
		get := container.ReadinessProbe.HTTPGet
		port := get.Port.IntVal
		for _, p := range container.Ports {
			if get.Port.Type == intstr.String && p.Name == get.Port.StrVal {
				port = p.ContainerPort
			}
		}
		scheme := strings.ToLower(cmp.Or(string(get.Scheme), "http"))
		return scheme + "://" + net.JoinHostPort(ip, strconv.Itoa(int(port))) + "/" + strings.TrimPrefix(get.Path, "/")
	}
	return ""
}

// Pods lists the Service's pods once.
func (s Source) Pods(ctx context.Context) ([]readiness.Pod, error) {
	w := &watcher{place: s.Place, timing: usualTiming, sources: map[string][]Source{s.Name: {s}}}
	_, err := w.list(ctx)
	return podsOf(w.slices[s.Name]), err
}
