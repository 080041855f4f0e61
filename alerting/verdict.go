package alerting

import (
	"fmt"
	"slices"
)

// ReadinessState is what a service's pods say of themselves.
type ReadinessState string

// The states of readiness.
const (
	Ready   ReadinessState = "ready"
	Unready ReadinessState = "unready"
	Unknown ReadinessState = "unknown"
)

// Readiness is a state and the pod counts behind it.
type Readiness struct {
	State ReadinessState `json:"state"`
	Ready int            `json:"ready"`
	Total int            `json:"total"`
	// Detail says why the state is unknown, or why there are no pods.
	Detail string `json:"detail,omitempty"`
}

// Known reports whether there are pod counts.
func (r Readiness) Known() bool { return r.State == Ready || r.State == Unready }

// Lower returns whichever has fewer pods ready, leaving out one that is not known.
func (r Readiness) Lower(other Readiness) Readiness {
	if other.Known() && (!r.Known() || other.Ready < r.Ready) {
		return other
	}
	return r
}

// String returns "3/3 pods ready" or "readiness unknown".
func (r Readiness) String() string {
	if !r.Known() {
		return "readiness unknown"
	}
	return fmt.Sprintf("%d/%d pods ready", r.Ready, r.Total)
}

// Verdict is what a journey's runs and its service's readiness say together.
type Verdict string

// The verdicts, worst first.
const (
	Down            Verdict = "down"
	ReadyButFailing Verdict = "ready_but_failing"
	Failing         Verdict = "failing"
	Degraded        Verdict = "degraded"
	AtRisk          Verdict = "at_risk"
	NoData          Verdict = "no_data"
	Paused          Verdict = "paused"
	Healthy         Verdict = "healthy"
)

var verdicts = []Verdict{Down, ReadyButFailing, Failing, Degraded, AtRisk, NoData, Paused, Healthy}

// Verdicts lists every verdict, worst first.
func Verdicts() []Verdict { return slices.Clone(verdicts) }

// Worse reports whether v is worse than other. The empty verdict is better than all.
func (v Verdict) Worse(other Verdict) bool { return v.rank() < other.rank() }

func (v Verdict) rank() int {
	if i := slices.Index(verdicts, v); i >= 0 {
		return i
	}
	return len(verdicts)
}

// Severity is how urgently someone must look.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
)

// Severity is empty for a verdict that opens no incident.
func (v Verdict) Severity() Severity {
	switch v {
	case Down, ReadyButFailing, Failing:
		return Critical
	case Degraded, AtRisk:
		return Warning
	default:
		return ""
	}
}

// failingVerdict names a failing journey by what readiness claimed.
func failingVerdict(r ReadinessState) Verdict {
	switch r {
	case Ready:
		return ReadyButFailing
	case Unready:
		return Down
	default:
		return Failing
	}
}
