// Package apijson holds the JSON that probe shows to other programs: in the API, in webhooks and from probe check.
// Fields may be added here, but never renamed or removed.
package apijson

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/fleet/census"
)

// Time is in UTC, to the millisecond.
func Time(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// OptionalTime is null for the zero time.
func OptionalTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	t = Time(t)
	return &t
}

// Milliseconds keeps three decimals.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Each converts a list. The result is never null in JSON.
func Each[A, B any](list []A, convert func(A) B) []B {
	out := make([]B, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

// List makes a nil slice empty, so that it is not null in JSON.
func List[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// Error is the body of every API error.
type Error struct {
	Error ErrorDetail `json:"error"`
}

// ErrorDetail has a stable code and a message for people.
type ErrorDetail struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// ServiceList is a page of services.
type ServiceList struct {
	Services   []Service `json:"services"`
	NextCursor string    `json:"next_cursor,omitempty"`
	// ConfigProblem says why the config on disk was refused. The services are then those of the config before it.
	ConfigProblem string `json:"config_problem,omitempty"`
	// Unseen has a line for each thing that the status page says, and probe does not see.
	Unseen []string `json:"unseen,omitempty"`
	// Fleet is nil for a single probe. It says whether the verdicts are current.
	Fleet *census.Report `json:"fleet,omitempty"`
	// Resources is nil unless probe takes journeys from Kubernetes.
	Resources *journeystatus.Report `json:"resources,omitempty"`
}

// IncidentList is a page of incidents.
type IncidentList struct {
	Incidents  []Incident `json:"incidents"`
	NextCursor string     `json:"next_cursor,omitempty"`
}

// RunList is a page of runs.
type RunList struct {
	Runs       []Run  `json:"runs"`
	NextCursor string `json:"next_cursor,omitempty"`
}

// SilenceList is the silences in force.
type SilenceList struct {
	Silences   []alerting.Silence `json:"silences"`
	NextCursor string             `json:"next_cursor,omitempty"`
}

// LongestSilence is how long a silence may last. One that is forgotten loses real alerts.
const LongestSilence = 30 * 24 * time.Hour

// SilenceRequest asks for a silence.
type SilenceRequest struct {
	Service  string `json:"service"`
	Duration string `json:"duration"`
	By       string `json:"by"`
	Reason   string `json:"reason"`
}

// Notifier is the health of a destination.
type Notifier struct {
	Name         string     `json:"name"`
	Queued       int        `json:"queued"`
	Delivered    int64      `json:"delivered"`
	GivenUp      int64      `json:"given_up"`
	BreakerOpen  bool       `json:"breaker_open"`
	LastError    string     `json:"last_error,omitempty"`
	Permanent    bool       `json:"permanent"`
	FailingSince *time.Time `json:"failing_since"`
}

// FromDestination converts a destination's status.
func FromDestination(d alerting.DestinationStatus) Notifier {
	return Notifier{
		Name:         d.Name,
		Queued:       d.Queued,
		Delivered:    d.Delivered,
		GivenUp:      d.GivenUp,
		BreakerOpen:  d.BreakerOpen,
		LastError:    d.LastError,
		Permanent:    d.Permanent,
		FailingSince: OptionalTime(d.FailingSince),
	}
}

// NotifierList is a page of notifiers.
type NotifierList struct {
	Notifiers  []Notifier `json:"notifiers"`
	NextCursor string     `json:"next_cursor,omitempty"`
}

// Done is the answer to an action that has nothing more to say.
type Done struct {
	OK bool `json:"ok"`
}
