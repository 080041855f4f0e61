package kubernetes

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// podObject is the part of a Pod that probe reads. The API's own types would add megabytes to the binary.
type podObject struct {
	Metadata struct {
		Name      string            `json:"name"`
		Labels    map[string]string `json:"labels"`
		CreatedAt time.Time         `json:"creationTimestamp"`
	} `json:"metadata"`
	Spec   podSpec `json:"spec"`
	Status struct {
		Containers     []containerStatus `json:"containerStatuses"`
		InitContainers []containerStatus `json:"initContainerStatuses"`
	} `json:"status"`
}

type podSpec struct {
	Containers     []container `json:"containers"`
	InitContainers []container `json:"initContainers"`
	Resources      resources   `json:"resources"`
}

type container struct {
	Name           string          `json:"name"`
	RestartPolicy  string          `json:"restartPolicy"`
	Ports          []containerPort `json:"ports"`
	Resources      resources       `json:"resources"`
	ReadinessProbe struct {
		HTTPGet *httpGet `json:"httpGet"`
	} `json:"readinessProbe"`
}

type containerPort struct {
	Name   string `json:"name"`
	Number int32  `json:"containerPort"`
}

type resources struct {
	Limits struct {
		CPU resource.Quantity `json:"cpu"`
	} `json:"limits"`
}

type httpGet struct {
	Scheme string             `json:"scheme"`
	Port   intstr.IntOrString `json:"port"`
	Path   string             `json:"path"`
}

type containerStatus struct {
	Name      string         `json:"name"`
	State     containerState `json:"state"`
	LastState containerState `json:"lastState"`
}

type containerState struct {
	Terminated *struct {
		Reason     string    `json:"reason"`
		FinishedAt time.Time `json:"finishedAt"`
	} `json:"terminated"`
}
