// Package step is what all kinds of step have in common: the interface that a kind implements, the [Compiler] that it
// checks its config with, and the [Run] that sends it and judges its answer.
//
// Each kind is a folder below this one. Nothing here knows any of them: a kind says what it needs in the fields of its
// [Step]. A kind decides only on what ground its step is permitted. The Run applies the guard to what it sends, and
// checks the proof of every dry run.
package step

import (
	"context"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/transport"
)

// Kind is the config of one kind of step.
type Kind interface {
	// Compile reports the step's problems to c, fills in s, and grants the step's permit by the kind's own rule.
	Compile(c *Compiler, at Path, s *Step, spec Spec) Sender
}

// Sender is the part of a compiled step that knows its protocol. It is used by many runs at once.
type Sender interface {
	// Send fills in the step's templates, calls r.StartTimer and r.LeaveFor, and asks the server once.
	// An error from [report.Errorf] keeps its class and wording. Any other is worded by the run.
	Send(ctx context.Context, r *Run, out *report.Step) (Reply, error)
	// CheckReply returns what the protocol itself calls a failure, such as a wrong status. It comes after the proof of a
	// dry run, and before the step's expectations.
	CheckReply(r *Run, a *answer.Answer) error
	// Preview writes what Send would send to the run's transcript.
	Preview(ctx context.Context, r *Run) error
}

// Reply is the outcome of a Send that was answered.
type Reply struct {
	Answer *answer.Answer
	// Status is the answer's status in words. Only a dry run needs it, for the message about a failed proof.
	Status string
	// TurnedDown says that a real write would not be answered like this. Unless it is set, a dry run must show its proof.
	TurnedDown bool
}

// Step is a compiled step. Its flags stand together, which keeps it small.
type Step struct {
	Sender
	Name string
	// Index is its place in the journey, or -1 for a request that only prepares a step.
	Index int

	// The fields from here to NeedsBody are for the kind to fill in.

	// Method and ShownURL describe the step in results.
	Method, ShownURL string
	// Permit is never nil. It refuses whatever could write, until the kind grants more.
	Permit *guard.Permit
	// ReadOnly is the author's reason, if that is the ground of the permit.
	ReadOnly string
	// Origin is where the step goes, if a pod could take its place.
	Origin guard.Origin
	// Server names the step's server in the load budget, if that is none of the journey's origins.
	Server guard.Origin
	// OnFailure, if set, is called when the server's reply, or the lack of one, fails the step.
	OnFailure func()
	// IsShared says that other runs are given its outcome, which must therefore not hang on this run's address.
	IsShared bool
	// NeedsBody says that something reads the body. Expressions set it too, also those of the next step.
	NeedsBody bool

	// textIsReadLater says that a template of the next step reads the body, other than as JSON.
	textIsReadLater bool
	// speaksOfLogin says that its name, its URL or a capture suggests a credential.
	speaksOfLogin bool
	// HasOwnView says that the verify of one run might not see the write of the run before.
	HasOwnView bool
	// IsStopped says that this request of a page is never sent.
	IsStopped bool

	Expect   []*expr.Expression
	Captures []Capture
	schema   *jsonschema.Schema
	poll     *poll

	// Within is the browser step whose page makes this request, if one does.
	Within *Step
	// UndoneBy is the cleanup step that undoes this write, if it is one.
	UndoneBy *Step
	// DryRun and proof are set for a dry run. A cleanup step may have a proof too.
	DryRun *ledger.DryRun
	proof  *expr.Expression
	// Verify is the step that comes before this dry run, if any. That step's Verifies leads back here.
	Verify, Verifies *Step
}

// IsDryRun reports whether the step is permitted as a dry run.
func (s *Step) IsDryRun() bool { return s.Permit.Ground == guard.DryRun }

// IsWrite reports whether the step is permitted as a write that is undone.
func (s *Step) IsWrite() bool { return s.Permit.Ground == guard.Undone }

// Undoes reports whether the step is permitted as the one that undoes a write.
func (s *Step) Undoes() bool { return s.Permit.Ground == guard.Undo }

// isAwaited reports whether the step's answer is needed even during a shutdown: for its proof, or for what it has made.
func (s *Step) isAwaited() bool { return s.IsDryRun() || s.IsWrite() }

// Journey is the compiled steps of a journey, and the settings that they share.
type Journey struct {
	*Settings
	Steps, Cleanup []*Step
	// Origins are the only ones that its HTTP requests may go to.
	Origins []guard.Origin
	Secrets redact.Secrets
	// Home is the address of its first server.
	Home string
	// Kept is nil unless connections are reused between runs.
	Kept *transport.Share
	// Pings says that a step needs a machine that allows ping.
	Pings bool
	// Browses says that a step needs a browser.
	Browses bool

	vars []variable
}

// Servers lists every server that a run of the journey can reach.
func (j *Journey) Servers() []guard.Origin {
	all := slices.Clip(j.Origins)
	for _, s := range slices.Concat(j.Steps, j.Cleanup) {
		if !s.Server.IsZero() && !slices.Contains(all, s.Server) {
			all = append(all, s.Server)
		}
	}
	return all
}
