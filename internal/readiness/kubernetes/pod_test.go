package kubernetes

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/probe/probe/internal/readiness"
)

// asRead is what probe keeps of an object that the API's own type has written.
func asRead[Ours, Theirs any](t *testing.T, object Theirs) (kept Ours) {
	t.Helper()
	written, err := json.Marshal(object)
	if err == nil {
		err = json.Unmarshal(written, &kept)
	}
	if err != nil {
		t.Fatal(err)
	}
	return kept
}

func TestAPodIsReadAsTheAPIWritesIt(t *testing.T) {
	target := &corev1.ObjectReference{Name: "a", UID: "u"}
	slice := discoveryv1.EndpointSlice{
		Ports: []discoveryv1.EndpointPort{{Name: new("web"), Port: new(int32(8080))}, {Name: new("any")}},
		Endpoints: []discoveryv1.Endpoint{
			{Addresses: []string{"10.0.0.1"}, NodeName: new("n1"), Zone: new("z1"), TargetRef: target},
			{Addresses: []string{"10.0.0.2"}, Conditions: discoveryv1.EndpointConditions{Ready: new(true), Serving: new(false)}},
			{Addresses: []string{"10.0.0.3"}, Conditions: discoveryv1.EndpointConditions{Terminating: new(true)}},
		},
	}
	pods := podsOf([]endpointSlice{asRead[endpointSlice](t, slice)})
	ports := []readiness.Port{{Name: "web", Number: 8080}}
	want := []readiness.Pod{
		{Name: "10.0.0.2", IP: "10.0.0.2", Ports: ports},
		{Name: "a", UID: "u", IP: "10.0.0.1", Ready: true, Node: "n1", Zone: "z1", Ports: ports},
	}
	if !reflect.DeepEqual(pods, want) {
		t.Fatalf("the slice has %+v", pods)
	}

	created := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, port := range []intstr.IntOrString{intstr.FromString("admin"), intstr.FromInt32(9000)} {
		get := &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: port, Path: "/ready"}
		object := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created), Labels: map[string]string{"version": "2"}},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "without a probe"}, {
				Ports:          []corev1.ContainerPort{{Name: "admin", ContainerPort: 9000}},
				ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}},
			}}},
			// An end without a time is written as null.
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
				{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}},
			}},
		}
		pod := pods[1]
		describe(&pod, asRead[podObject](t, object))
		isDescribed := pod.ReadinessURL == "https://10.0.0.1:9000/ready" && pod.CreatedAt.Equal(created) && pod.Version == "2"
		if !isDescribed || pod.RestartReason != "" {
			t.Errorf("with the port %s, the pod is %+v", port.String(), pod)
		}
	}
}
