// Package retractions has the types with which the pages and reports ask the store about false alarms.
package retractions

import (
	"time"

	"github.com/probe/probe/alerting"
)

// Query selects the retractions in force. Empty fields match everything.
type Query struct {
	Incident, Service string
	// From and To select those that cover some of the time between them. Runs are then counted in that time only.
	From, To time.Time
	// WithoutRuns spares the counting, and leaves [Counted.Runs] at 0.
	WithoutRuns bool
}

// Counted is a retraction with what it has done to the totals.
type Counted struct {
	alerting.Retraction
	// Runs counts the slow and failed runs that it leaves out of uptime.
	Runs int64
	// Uncertain counts the failed runs near its ends that still count. They had been pruned, and their totals do not say
	// whether they were part of the false alarm.
	Uncertain int64
	// Pending says that the totals have yet to follow it.
	Pending bool
}
