package apijson

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/totals"
)

// History is a service, or one of its journeys, over a range of time. Uptime is null without runs.
type History struct {
	From          time.Time         `json:"from"`
	To            time.Time         `json:"to"`
	StepSeconds   int64             `json:"step_seconds"`
	Uptime        *float64          `json:"uptime"`
	Total         Bucket            `json:"total"`
	Buckets       []Bucket          `json:"buckets"`
	Signals       []Signal          `json:"signals"`
	Incidents     []Incident        `json:"incidents"`
	IncidentCount int               `json:"incident_count"`
	Deploys       []alerting.Deploy `json:"deploys"`
	Partial       string            `json:"partial,omitempty"`
}

// Bucket sums up the runs that count towards uptime. Readiness is the lowest that they saw.
type Bucket struct {
	Start     time.Time                 `json:"start"`
	End       time.Time                 `json:"end"`
	Runs      int64                     `json:"runs"`
	Slow      int64                     `json:"slow"`
	Failed    int64                     `json:"failed"`
	LeftOut   map[alerting.Excuse]int64 `json:"left_out,omitempty"`
	P50MS     float64                   `json:"p50_ms,omitempty"`
	P95MS     float64                   `json:"p95_ms,omitempty"`
	P99MS     float64                   `json:"p99_ms,omitempty"`
	Readiness *alerting.Readiness       `json:"readiness,omitempty"`
	// MeasuredStart and MeasuredEnd are set if the percentiles and the readiness are of another range than the counts.
	MeasuredStart time.Time `json:"measured_start,omitzero"`
	MeasuredEnd   time.Time `json:"measured_end,omitzero"`
}

// FromTotals converts totals.
func FromTotals(t totals.Totals) Bucket {
	m := t.Measures
	b := Bucket{
		Start:   Time(t.Covered.From),
		End:     Time(t.Covered.To),
		Runs:    t.Runs,
		Slow:    t.Slow,
		Failed:  t.Failed,
		LeftOut: t.LeftOut,
		P50MS:   Milliseconds(m.P50),
		P95MS:   Milliseconds(m.P95),
		P99MS:   Milliseconds(m.P99),
	}
	if m.Readiness.Known() {
		b.Readiness = &m.Readiness
	}
	if m.Covered.To.After(m.Covered.From) && !m.Covered.Equal(t.Covered) {
		b.MeasuredStart, b.MeasuredEnd = Time(m.Covered.From), Time(m.Covered.To)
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
