package checks

import (
	"context"
	"net"
	"slices"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/browserstep"
	"github.com/probe/probe/checks/internal/transcript"
	"github.com/probe/probe/checks/internal/transport"
)

// PlannedStep describes a step without running it.
type PlannedStep struct {
	Name, Method string
	// URL is as a result shows it. Origin is its scheme, host and port; it is empty for a link, and for TCP, TLS, DNS and ping.
	URL, Origin string
	DryRun      bool
	// Verify marks the step that looks for the writes of the dry run after it.
	Verify bool
	// ReadOnly is the reason that was given.
	ReadOnly string
	// UndoneBy names the cleanup step that undoes this write.
	UndoneBy string
	// Cleanup marks a step of the cleanup.
	Cleanup bool
	// Browser marks a browser step.
	Browser bool
	// Within names the browser step whose page makes this request. Stop says that the request is never sent.
	Within string
	Stop   bool
}

// Writes reports whether the journey has a step with UndoneBy.
func (j *Journey) Writes() bool { return j.writes != nil }

// Plan describes the journey's steps, and then those of its cleanup.
func (j *Journey) Plan() []PlannedStep {
	return convertAll(slices.Concat(j.compiled.Steps, j.compiled.Cleanup), func(s *step.Step) PlannedStep {
		planned := PlannedStep{
			Name:     s.Name,
			Method:   s.Method,
			URL:      s.ShownURL,
			DryRun:   s.IsDryRun(),
			Verify:   s.Verifies != nil,
			ReadOnly: s.ReadOnly,
			Cleanup:  s.Permit.IsCleanup,
			Browser:  browserstep.IsBrowser(s),
		}
		if s.Within != nil {
			planned.Within, planned.Stop = s.Within.Name, s.IsStopped
		}
		if s.UndoneBy != nil {
			planned.UndoneBy = s.UndoneBy.Name
		}
		if !s.Origin.IsZero() {
			planned.Origin = s.Origin.Scheme + "://" + s.Origin.Address
		}
		return planned
	})
}

// Preview sends nothing. It returns each step of the Plan with a Transcript of what a run would send, with templates left unfilled.
func (j *Journey) Preview() []StepResult {
	r := &step.Run{
		Journey:    &j.compiled,
		Turn:       ledger.PreviewTurn(&j.tracked),
		TraceID:    report.NewTraceID(),
		Transcript: &transcript.Transcript{},
	}
	r.BeginPreview()
	var steps []StepResult
	for _, s := range slices.Concat(j.compiled.Steps, j.compiled.Cleanup) {
		r.Preview(context.Background(), s)
		steps = append(steps, publicStepResult(s, &report.Step{}))
	}
	writeTranscripts(r, steps)
	return steps
}

// writeTranscripts gives each step its part of the run's transcript, if there is one.
func writeTranscripts(r *step.Run, steps []StepResult) {
	if r.Transcript == nil {
		return
	}
	known := r.QuotedSecrets()
	for i, text := range r.Transcript.Texts(known) {
		steps[i].Transcript = r.Scope.RestorePlaceholders(text, known)
	}
}

// Reaches reports whether the journey can connect to a host, which may have a port, as a key of [Spec.Resolve] does.
func (j *Journey) Reaches(address string) bool {
	host, port, _ := transport.SplitAddress(address) // what is not a host matches none
	return slices.ContainsFunc(j.tracked.Servers, func(server guard.Origin) bool {
		ownHost, ownPort, _ := net.SplitHostPort(server.Address)
		return host != "" && ownHost == host && (port == "" || port == ownPort)
	})
}
