package apijson

import (
	"time"

	"github.com/probe/probe/alerting"
)

// History is a service, or one of its journeys, over a range of time. Uptime is null without runs.
type History struct {
	From        time.Time         `json:"from"`
	To          time.Time         `json:"to"`
	StepSeconds int64             `json:"step_seconds"`
	Uptime      *float64          `json:"uptime"`
	Buckets     []Bucket          `json:"buckets"`
	Signals     []Signal          `json:"signals"`
	Incidents   []Incident        `json:"incidents"`
	Deploys     []alerting.Deploy `json:"deploys"`
	Partial     string            `json:"partial,omitempty"`
}

// Bucket sums up the runs that count towards uptime. Readiness is the lowest that they saw.
type Bucket struct {
	Start     time.Time           `json:"start"`
	Runs      int64               `json:"runs"`
	Slow      int64               `json:"slow"`
	Failed    int64               `json:"failed"`
	P50MS     float64             `json:"p50_ms,omitempty"`
	P95MS     float64             `json:"p95_ms,omitempty"`
	P99MS     float64             `json:"p99_ms,omitempty"`
	Readiness *alerting.Readiness `json:"readiness,omitempty"`
}

// FromRollup converts a rollup.
func FromRollup(r alerting.Rollup) Bucket {
	b := Bucket{
		Start:  Time(r.Start),
		Runs:   r.Runs,
		Slow:   r.Slow,
		Failed: r.Failed,
		P50MS:  Milliseconds(r.P50),
		P95MS:  Milliseconds(r.P95),
		P99MS:  Milliseconds(r.P99),
	}
	if r.Readiness.Known() {
		b.Readiness = &r.Readiness
	}
	return b
}

// Signal is a service's own metric over time.
type Signal struct {
	Name   string  `json:"name"`
	Points []Point `json:"points"`
}

// Point is a reading.
type Point struct {
	At    time.Time `json:"at"`
	Value float64   `json:"value"`
}

// ActionList is a page of what operators did.
type ActionList struct {
	Actions    []alerting.Action `json:"actions"`
	NextCursor string            `json:"next_cursor,omitempty"`
}

// DeployList is a page of deploy markers.
type DeployList struct {
	Deploys    []alerting.Deploy `json:"deploys"`
	NextCursor string            `json:"next_cursor,omitempty"`
}

// DeployRequest marks a deploy.
type DeployRequest struct {
	Service string `json:"service"`
	Version string `json:"version"`
}

// BulletinList is a page of what operators have told customers.
type BulletinList struct {
	Bulletins  []alerting.Bulletin `json:"bulletins"`
	NextCursor string              `json:"next_cursor,omitempty"`
}

// UpdateRequest adds an update to an incident on the status page. A Title replaces the incident's.
type UpdateRequest struct {
	Status alerting.Stage `json:"status"`
	Body   string         `json:"body"`
	Title  string         `json:"title"`
}

// BulletinRequest posts an incident by hand.
type BulletinRequest struct {
	UpdateRequest
	Impact   alerting.Impact `json:"impact"`
	Services []string        `json:"services"`
}
