// Package journeystatus is what probe writes into the status of a Journey resource. The CRD must allow these fields.
package journeystatus

import "time"

// Status holds neither a secret nor anything that a server has answered, since more people may read it than may see the dashboard.
type Status struct {
	// ObservedGeneration is the latest generation that probe has judged.
	ObservedGeneration int64 `json:"observedGeneration"`
	// RunningGeneration is the generation that runs. It is lower while a later one is refused, and 0 if none runs.
	RunningGeneration int64 `json:"runningGeneration"`
	// Verdict is one of probe's verdicts, such as ready_but_failing. With a matrix it is the worst. It is empty if nothing runs.
	Verdict string `json:"verdict"`
	// PodsReady reads like "2/3", or is "unknown".
	PodsReady  string      `json:"podsReady"`
	Conditions []Condition `json:"conditions"`
}

// Condition has the fields that Kubernetes gives every condition.
type Condition struct {
	Type string `json:"type"`
	// Status is True, False or Unknown.
	Status             string    `json:"status"`
	Reason             string    `json:"reason"`
	Message            string    `json:"message"`
	ObservedGeneration int64     `json:"observedGeneration"`
	LastTransitionTime time.Time `json:"lastTransitionTime"`
}

// The types of condition.
const (
	// Accepted says whether the spec, as it stands, is what runs.
	Accepted = "Accepted"
	// Healthy says whether the verdict is healthy. It is Unknown without data.
	Healthy = "Healthy"
	// ServiceFound is there only while it is False.
	ServiceFound = "ServiceFound"
)
