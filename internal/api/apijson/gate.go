package apijson

import (
	"time"

	"github.com/probe/probe/checks"
)

// How long a gate may take. Its answer comes at most GateGrace later.
const (
	DefaultGateTimeout = time.Minute
	LongestGateTimeout = 10 * time.Minute
	GateGrace          = 3 * time.Second
)

// GateRequest asks whether a release is sound. It needs Service or Journeys.
type GateRequest struct {
	Service  string   `json:"service,omitempty"`
	Journeys []string `json:"journeys,omitempty"`
	// Canary is a Kubernetes Service, and Address a host and port. With neither, the journeys take their usual path.
	Canary  string `json:"canary,omitempty"`
	Address string `json:"address,omitempty"`
	// Runs is for each journey and each side.
	Runs    int    `json:"runs,omitempty"`
	Timeout string `json:"timeout,omitempty"`
}

// GateVerdict is what the gate says of a release.
type GateVerdict string

// The verdicts of the gate.
const (
	GatePass    GateVerdict = "pass"
	GateFail    GateVerdict = "fail"
	GateUnknown GateVerdict = "unknown"
)

// GateAnswer is a verdict, and the runs that it rests on.
type GateAnswer struct {
	Verdict GateVerdict `json:"verdict"`
	// Reason is one line.
	Reason string    `json:"reason"`
	Runs   []GateRun `json:"runs"`
}

// GateRun is one run that the gate made.
type GateRun struct {
	// ID and URL are missing if the run could not be stored in time.
	ID      int64  `json:"id,omitempty"`
	URL     string `json:"url,omitempty"`
	Journey string `json:"journey"`
	// Side is canary or stable, and empty without a canary.
	Side       string         `json:"side,omitempty"`
	Target     string         `json:"target"`
	StartedAt  time.Time      `json:"started_at"`
	Outcome    checks.Outcome `json:"outcome"`
	DurationMS int64          `json:"duration_ms"`
}
