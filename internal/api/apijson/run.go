package apijson

import (
	"fmt"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// Run is one run of a journey.
type Run struct {
	ID        int64          `json:"id,omitempty"`
	Journey   string         `json:"journey"`
	StartedAt time.Time      `json:"started_at"`
	Outcome   checks.Outcome `json:"outcome"`
	Trigger   checks.Trigger `json:"trigger"`
	// DurationMS is whole, and rounded up so that no run takes no time.
	DurationMS int64               `json:"duration_ms"`
	Location   string              `json:"location"`
	Target     string              `json:"target"`
	Address    string              `json:"address,omitempty"`
	TraceID    string              `json:"trace_id,omitempty"`
	TraceURL   string              `json:"trace_url,omitempty"`
	Failure    *checks.Failure     `json:"failure"`
	Message    string              `json:"message,omitempty"`
	Readiness  *alerting.Readiness `json:"readiness,omitempty"`
	Excuse     alerting.Excuse     `json:"excuse,omitempty"`
	Steps      []Step              `json:"steps"`
	// Vars has the values that the run drew. They are kept with its answers.
	Vars map[string]string `json:"vars,omitempty"`
	// Writes names the steps with undone_by that may have been sent.
	Writes  []string      `json:"writes,omitempty"`
	Cleanup []CleanupStep `json:"cleanup,omitempty"`
	// Browser is kept with the answers too.
	Browser *Browser `json:"browser,omitempty"`
}

// CleanupStep is one step of a run's cleanup.
type CleanupStep struct {
	Step
	Failure *checks.Failure `json:"failure"`
	// Earlier says that it was taken before the run's first write, for the debt of an earlier run.
	Earlier bool `json:"earlier"`
}

// Step is one step of a run.
type Step struct {
	Name        string         `json:"name"`
	Method      string         `json:"method"`
	URL         string         `json:"url"`
	Status      int            `json:"status,omitempty"`
	Redirects   int            `json:"redirects,omitempty"`
	DurationMS  float64        `json:"duration_ms"`
	DNSMS       float64        `json:"dns_ms"`
	ConnectMS   float64        `json:"connect_ms"`
	TLSMS       float64        `json:"tls_ms"`
	FirstByteMS float64        `json:"first_byte_ms"`
	PausedMS    float64        `json:"paused_ms,omitempty"`
	Checks      []checks.Check `json:"checks,omitempty"`
	KeptAnswer
	Page *Page `json:"page,omitempty"`
	// Transcript is set only by probe check --verbose.
	Transcript string `json:"transcript,omitempty"`
}

func wholeMilliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// FromResult converts a result.
func FromResult(r checks.Result) Run {
	return Run{
		Journey:    r.Journey,
		StartedAt:  Time(r.StartedAt),
		Outcome:    r.Outcome,
		Trigger:    r.Trigger,
		DurationMS: wholeMilliseconds(r.Duration),
		Location:   r.Location,
		Target:     r.Target,
		Address:    r.Address,
		TraceID:    r.TraceID.String(),
		Failure:    r.Failure,
		Message:    r.Message,
		Steps:      Each(r.Steps, fromStep),
		Vars:       r.Vars,
		Writes:     r.Writes,
		Cleanup:    Each(r.Cleanup, fromCleanup),
		Browser:    fromBrowserLog(r.Browser),
	}
}

func fromCleanup(c checks.CleanupResult) CleanupStep {
	return CleanupStep{fromStep(c.StepResult), c.Failure, c.Earlier}
}

func fromStep(s checks.StepResult) Step {
	return Step{
		Name:        s.Name,
		Method:      s.Method,
		URL:         s.URL,
		Status:      s.Status,
		Redirects:   s.Redirects,
		DurationMS:  Milliseconds(s.Duration),
		DNSMS:       Milliseconds(s.Timings.DNS),
		ConnectMS:   Milliseconds(s.Timings.Connect),
		TLSMS:       Milliseconds(s.Timings.TLS),
		FirstByteMS: Milliseconds(s.Timings.FirstByte),
		PausedMS:    Milliseconds(s.Paused),
		Checks:      s.Checks,
		KeptAnswer:  keptAnswerOf(s),
		Page:        fromPage(s.Page),
		Transcript:  s.Transcript,
	}
}

// FromRun converts a stored run.
func FromRun(r alerting.Run) Run {
	out := FromResult(r.Result)
	out.ID = r.ID
	out.Readiness = &r.Readiness
	out.Excuse = r.Excuse
	if HasScreenshot(r.Result) {
		out.Browser.Screenshot = fmt.Sprintf("/api/v1/runs/%d/screenshot", r.ID)
	}
	return out
}
