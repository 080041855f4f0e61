// Package signals keeps a short history of a service's own metrics, to be quoted as evidence.
package signals

import (
	"net/http"
	"time"
)

// Role is what a signal measures, which is how rules know what it means.
type Role string

// The roles.
const (
	Custom      Role = ""
	Threads     Role = "threads"
	Bulkhead    Role = "bulkhead"
	Breaker     Role = "breaker"
	Pool        Role = "pool"
	Dependency  Role = "dependency"
	CPU         Role = "cpu"
	Goroutines  Role = "goroutines"
	Descriptors Role = "descriptors"
)

// Unit is how a value is written.
type Unit string

// The units.
const (
	Number  Unit = "number"
	Seconds Unit = "seconds"
	Percent Unit = "percent" // of a value from 0 to 1
	OutOf   Unit = "out_of"  // 200/200
	Open    Unit = "open"    // 0 or 1
)

// Signal is a value worked out from a metrics page, or from a query.
type Signal struct {
	Name string
	Role Role
	Unit Unit
	// Metric is divided by Per, if that is set. With Rate, counters are first turned into their growth a second.
	Metric, Per Selector
	Rate        bool
	// PerIsGauge leaves Per out of Rate. Free says that Metric counts what is left of Per, not what is used.
	PerIsGauge, Free bool
	// InCores marks CPU time that is divided by a count of threads. A container's limit may be far below that count.
	InCores bool
	// By names a label whose values are read apart. Unless Split is set, only the worst of them is kept.
	By    string
	Split bool
	// Query is PromQL, and replaces all of the above.
	Query string
	// A value at or beyond either limit is a finding.
	Above, Below *float64
	// Enable says how to get the metric, if it is missing.
	Enable string
}

// Source is where signals are read: at URLs, at a port of the service's pods, or from a Prometheus server.
type Source struct {
	URLs       []string
	Port       int
	Path       string
	Prometheus string
	Header     http.Header
	Every      time.Duration
	Signals    []Signal
}

// Point is one reading of a signal, taken from the pod where it is worst.
type Point struct {
	At    time.Time
	Value float64
	// Used and Limit are the two sides of an OutOf value.
	Used, Limit float64
	// Pods is how many pods were read, and Beyond how many of those were at or beyond a limit.
	Beyond, Pods int
	// Unasked is how many more pods there were, beyond the sample.
	Unasked int
}

// Series is a signal's history, oldest first. Its Name includes the label value, for a split signal.
type Series struct {
	Signal
	Points []Point
	// Stale says that the latest attempt added no point. Unreadable says that this was because a read failed.
	Stale, Unreadable bool
	// MissedAt is when a read last failed, if only at one pod.
	MissedAt time.Time

	// origin is the source and the signal that it comes from.
	origin origin
}

// origin has the index of a source, and that of a signal within it.
type origin struct{ source, signal int }

// Snapshot is all that is known of a service's signals.
type Snapshot struct {
	Series []Series
	// Gaps say what could not be read at the last attempt.
	Gaps []string
}

func (s Signal) beyond(value float64) bool {
	return s.Above != nil && value >= *s.Above || s.Below != nil && value <= *s.Below
}

// Worse reports whether a is further towards the signal's limit than b.
func (s Signal) Worse(a, b float64) bool {
	if s.beyond(a) != s.beyond(b) {
		return s.beyond(a)
	}
	if s.Below != nil && s.Above == nil {
		return a < b
	}
	return a > b
}
