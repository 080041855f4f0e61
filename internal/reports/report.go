// Package reports says how services did over a month or any other range: uptime against the SLO, incidents, latency, and
// what was left out.
//
// [Build] makes a [Report]. The JSON is that value, and the text, the page and the CSV are written from it alone.
package reports

import (
	"time"

	"github.com/probe/probe/alerting"
)

// Report is the whole report. Its times are in its zone, and none of its lists is nil.
type Report struct {
	// Month is set, as in 2027-01, if a calendar month was asked for. Service is set if only one was asked for.
	Month    string    `json:"month,omitempty"`
	Service  string    `json:"service,omitempty"`
	Timezone string    `json:"timezone"`
	MadeAt   time.Time `json:"made_at"`
	// Covered is the part of Asked that has passed and is still kept.
	Asked   Span `json:"asked"`
	Covered Span `json:"covered"`

	Services   []Service   `json:"services"`
	Incidents  []Incident  `json:"incidents"`
	Exclusions []Exclusion `json:"exclusions"`
	// Notes says where this report is less exact or less complete than was asked. Method says how every report counts.
	Notes  []string `json:"notes"`
	Method []string `json:"method"`
}

// Span is the time from From up to, but not including, Until.
type Span struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

func (s Span) length() time.Duration { return max(0, s.Until.Sub(s.From)) }

func (s Span) equal(other Span) bool { return s.From.Equal(other.From) && s.Until.Equal(other.Until) }

func (s Span) in(zone *time.Location) Span { return Span{s.From.In(zone), s.Until.In(zone)} }

// within returns the part of the span that lies in another. Its length is 0 if there is none.
func (s Span) within(other Span) Span {
	if s.From.Before(other.From) {
		s.From = other.From
	}
	if s.Until.After(other.Until) {
		s.Until = other.Until
	}
	return s
}

// Service has the figures of one service.
type Service struct {
	Name string `json:"name"`
	// Former says that the service is no longer in the config.
	Former bool `json:"former,omitempty"`
	// Covered is the range that the counts are of. It differs from the report's where only a sum is kept around an edge.
	Covered Span  `json:"covered"`
	Runs    int64 `json:"runs"`
	Failed  int64 `json:"failed"`
	Slow    int64 `json:"slow"`
	// Uptime is a share. It is nil if no run counts.
	Uptime  *float64 `json:"uptime,omitempty"`
	SLO     *SLO     `json:"slo,omitempty"`
	Latency *Latency `json:"latency,omitempty"`
	// Incidents counts the detected episodes that were not retracted, and IncidentSeconds is their time inside the range.
	Incidents       int     `json:"incidents"`
	IncidentSeconds float64 `json:"incident_seconds"`
	// LeftOut counts the scheduled runs that are not in Runs, by reason.
	LeftOut map[alerting.Excuse]int64 `json:"left_out,omitempty"`
	// NoRunsSeconds is the time in which the service did not run, beyond the gaps of its schedule.
	NoRunsSeconds float64 `json:"no_runs_seconds"`
}

// Latency has percentiles of the runs' durations.
type Latency struct {
	Covered Span    `json:"covered"`
	P50     float64 `json:"p50_ms"`
	P95     float64 `json:"p95_ms"`
	P99     float64 `json:"p99_ms"`
}

// Incident is one episode of an outage that probe detected, or an incident or a state that an operator posted.
type Incident struct {
	ID string `json:"id"`
	// Episode counts from 1. It is 0 unless the outage recurred.
	Episode int  `json:"episode,omitempty"`
	Posted  bool `json:"posted,omitempty"`
	// Services is empty for a post about the whole status page.
	Services []string          `json:"services,omitempty"`
	Title    string            `json:"title"`
	Severity alerting.Severity `json:"severity,omitempty"`
	Impact   alerting.Impact   `json:"impact,omitempty"`

	BeganAt  time.Time `json:"began_at"`
	OpenedAt time.Time `json:"opened_at,omitzero"`
	// EndedAt is zero while it lasts. Seconds is its whole length so far, and SecondsInRange the part in the report's range.
	EndedAt        time.Time `json:"ended_at,omitzero"`
	Seconds        float64   `json:"seconds"`
	SecondsInRange float64   `json:"seconds_in_range"`

	Acknowledged *Acknowledgement `json:"acknowledged,omitempty"`
	Retracted    bool             `json:"retracted,omitempty"`
}

// Acknowledgement is the first of an episode. Seconds counts from the episode's opening.
type Acknowledgement struct {
	At      time.Time `json:"at"`
	By      string    `json:"by"`
	Seconds float64   `json:"seconds"`
}

// ExclusionKind is why a stretch of time was left out.
type ExclusionKind string

// The kinds of exclusion.
const (
	Maintenance ExclusionKind = "maintenance"
	Pause       ExclusionKind = "pause"
	Retraction  ExclusionKind = "retraction"
	NothingRan  ExclusionKind = "nothing_ran"
)

// Exclusion is a stretch of time that uptime leaves out, wholly or in part. It is cut to the report's range.
type Exclusion struct {
	Kind ExclusionKind `json:"kind"`
	Span
	// Services is empty for all services.
	Services []string `json:"services,omitempty"`
	// Subject is the window's name, the paused journey, or the retracted incident's id.
	Subject string `json:"subject,omitempty"`
	By      string `json:"by,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// Runs counts those that a retraction has taken out of the range.
	Runs int64 `json:"runs,omitempty"`
}

var method = []string{
	"Uptime is the share of a service's scheduled runs that did not fail. A slow run counts as up, and a run belongs to the moment " +
		"when it started. Extra runs, manual runs and runs at single pods never count.",
	"The SLO is today's target, applied to this range. It is met if no more runs failed than the target allows. That is decided " +
		"on the counts, and uptime is shown rounded down.",
	"Runs that were left out, and time without runs, count neither for nor against uptime. Time without runs is measured in " +
		"whole quarters of an hour, and only where a gap is longer than the schedule's interval.",
	"Latency is the duration of the runs that count, to within 5%.",
	"Each episode of an outage is listed, from the start of its trouble to its end. Its time to acknowledge runs from its opening " +
		"to the first acknowledgement on its timeline. A service's incidents are those that probe detected and nobody retracted.",
	"Incidents and states that were posted by hand are listed, but change no figure. So the status page can show another uptime.",
	"Maintenance is listed if an operator scheduled or changed it, or if it was on the status page. The runs of every window are left out.",
}
