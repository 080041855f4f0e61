package alerting

import "time"

// The queries are declared here so that code which reads the history need not import the package that stores it.

// RunQuery selects a journey's runs.
type RunQuery struct {
	Journey string
	Limit   int
	// Before continues after the run with this id. Since leaves out runs that started earlier.
	Before int64
	Since  time.Time
	// Until, unless zero, leaves out runs that started then or later.
	Until time.Time
	// OnlyBad leaves out the runs that passed in time.
	OnlyBad bool
	// Location, unless empty, leaves out the runs from other locations.
	Location string
}

// IncidentQuery selects incidents. Empty fields match everything.
type IncidentQuery struct {
	Limit   int
	Service string
	Kind    Kind
	// OnlyOpen and OnlyResolved narrow by state.
	OnlyOpen, OnlyResolved bool
	// BeforeTime and BeforeID continue after the incident with that opening time and id.
	BeforeTime time.Time
	BeforeID   string
}

// RollupQuery selects the rollups of a journey or, if Journey is empty, of a service.
type RollupQuery struct {
	Journey, Service string
	// Daily selects UTC days instead of hours.
	Daily bool
	// From and To are rounded down to an hour or day, and both are included.
	From, To time.Time
}

// Rollup sums up an hour or a day of the runs that count towards uptime.
type Rollup struct {
	Start time.Time
	Counts
	Slow int64
	// Maintenance counts the scheduled runs left out because of a maintenance window.
	Maintenance int64
	// Readiness is the lowest that the runs saw.
	Readiness Readiness
	// The percentiles are of all the runs' durations, to within 5%.
	P50, P95, P99 time.Duration
}
