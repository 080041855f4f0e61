package journeystatus

import "github.com/probe/probe/alerting"

// Report is what probe's own pages and metrics say of the resources.
type Report struct {
	// Running counts the resources that run in this probe, whether as they stand or in an earlier version.
	Running int `json:"running"`
	// Refused is in the order of the names. It includes those that wait.
	Refused []Refusal `json:"refused"`
	// Lost says why probe may not know of the latest changes. It is empty while probe is in contact.
	Lost string `json:"lost,omitempty"`
}

// Refusal says why a resource does not run as it stands.
type Refusal struct {
	// Name is NAMESPACE/NAME.
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// Waiting says that nothing is known to be wrong with it, but what it needs could not be read yet.
	Waiting bool `json:"waiting,omitempty"`
	// LastGoodRuns says that an earlier version goes on.
	LastGoodRuns bool `json:"last_good_runs"`
	// HasStopped says that it ran before, so someone may believe that it still does.
	HasStopped bool `json:"-"`
	// LastVerdict is how it stood when it stopped.
	LastVerdict alerting.Verdict `json:"-"`
	// Services are those that it would test, or did.
	Services []string `json:"-"`
}

// Consequence says what runs meanwhile.
func (r Refusal) Consequence() string {
	switch {
	case r.Waiting && r.LastGoodRuns:
		return "waits, and its last good version goes on"
	case r.Waiting:
		return "waits, and is not running"
	case r.LastGoodRuns:
		return "was refused, and its last good version goes on"
	default:
		return "was refused, and is not running"
	}
}

// ReportOf returns nil unless the monitor follows resources.
func ReportOf[Monitor any](monitor Monitor) *Report {
	if follower, ok := any(monitor).(interface{ Resources() *Report }); ok {
		return follower.Resources()
	}
	return nil
}
