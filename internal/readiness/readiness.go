// Package readiness holds what the sources of readiness have in common.
package readiness

import (
	"math"
	"net/url"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/goroutines/panics"
)

// StaleAfter is how long readiness stays known without confirmed contact with its source.
const StaleAfter = 30 * time.Second

// Pod is one instance of a service that is not shutting down.
type Pod struct {
	Name  string
	Ready bool
	// UID, IP, Ports, Node and Zone are known only from Kubernetes.
	UID, IP    string
	Ports      []Port
	Node, Zone string
	// Address is the host and port that serve customers.
	Address string
	// These come from the Kubernetes Pod object. A pod that the config lists may be given a Version there.
	Version, Revision      string
	CreatedAt, RestartedAt time.Time
	RestartReason          string
	ReadinessURL           string
	InspectedAt            time.Time
	// CPULimit is in cores, for the container that serves customers. It is 0 without a limit, or else [UnknownLimit].
	CPULimit float64
	// Answered is how long its readiness endpoint took, if probe asked it directly.
	Answered time.Duration
}

// UnknownLimit is the CPULimit of a pod in which it cannot be told which container serves customers.
const UnknownLimit = -1

// Port is a port that a Kubernetes Service sends traffic to.
type Port struct {
	Name   string
	Number int
}

// PortOf is the port that a URL names, or "".
func PortOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Port()
}

// Observation is a service's readiness and the pods behind it.
type Observation struct {
	alerting.Readiness
	Pods []Pod
	// Panic is set if a panic is why readiness is unknown.
	Panic *panics.Panic
}

// Report receives observations. It is called from many goroutines and must not block.
type Report func(service string, o Observation)

// Threshold is how many pods must be ready: a count, or else a share of those that are not terminating.
type Threshold struct {
	Count int
	Share float64
}

// Judge counts the pods. With none ready, a service is unready whatever the threshold.
func (t Threshold) Judge(pods []Pod) Observation {
	o := Observation{Readiness: alerting.Readiness{State: alerting.Unready, Total: len(pods)}, Pods: pods}
	for _, p := range pods {
		if p.Ready {
			o.Ready++
		}
	}
	const rounding = 1e-9 // 70% of 10 is a hair over 7 in floating point
	byShare := int(math.Ceil(t.Share*float64(len(pods)) - rounding))
	if o.Ready >= max(1, t.Count, byShare) {
		o.State = alerting.Ready
	}
	return o
}

// Unknown is the observation of a source that cannot be read.
func Unknown(why string) Observation {
	return Observation{Readiness: alerting.Readiness{State: alerting.Unknown, Detail: why}}
}

// Panicked is the observation of a source that probe itself failed to read.
func Panicked(caught *panics.Panic) Observation {
	o := Unknown("reading it panicked, which is a bug in probe; the log has the stack")
	o.Panic = caught
	return o
}
