package checks

import (
	"cmp"
	"context"
	"time"

	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transcript"
	"github.com/probe/probe/internal/humanize"
)

// This file takes one cleanup step, and says what its failure means.

// attempt is one try of a cleanup step.
type attempt struct {
	shown      StepResult
	taken      takenStep
	transcript *transcript.Transcript
	// failure is nil if the step passed. It can be proven and still fail an expectation.
	failure *Failure
	proven  bool
	fault   fault
	// isEarlier says that it was made for the debt of an earlier run.
	isEarlier bool
}

// fault is how far a failed attempt got.
type fault int

const (
	notSent fault = iota
	unanswered
	turnedAway // the server is overloaded, or a gateway answers in its place
	answered
)

// counts reports whether the attempt brings a safety incident nearer. One that met an outage does not: that has its
// own page, and the debt is paid when it ends. writer is the outcome of the run that wrote.
func (a *attempt) counts(writer Outcome) bool {
	return a.fault != unanswered && (a.fault != turnedAway || writer == Pass)
}

// showsOutage reports whether the attempt is evidence that customers fail. Without it, a debt that was made as an outage
// began would keep the journey from ever seeing that outage.
func (a *attempt) showsOutage(writer Outcome) bool {
	goesOnFailing := writer == Fail && a.fault != notSent
	return goesOnFailing || !a.counts(writer)
}

// lacksValue reports a step that was not sent, since one of its templates could not be filled.
func (a *attempt) lacksValue() bool { return a.failure != nil && a.failure.Class == ClassTemplate }

// attempt returns nil if probe itself kept the step from being judged.
func (c *cleanupRound) attempt(s *step.Step, limit time.Duration) (a *attempt) {
	c.Budget.Aside(limit, func(ctx context.Context) { a = c.askAndProve(ctx, s) })
	limit = limit.Round(100 * time.Millisecond)
	if a != nil && a.fault == unanswered && a.failure.Class == ClassTimeout && limit < c.Journey.Timeout {
		a.failure.Message = "no answer within the " + limit.String() + " that the cleanup had for this step"
	}
	return a
}

func (c *cleanupRound) askAndProve(ctx context.Context, s *step.Step) *attempt {
	a := &attempt{isEarlier: c.isEarlier}
	if ofSteps := c.Transcript; ofSteps != nil {
		a.transcript = &transcript.Transcript{}
		c.Transcript = a.transcript
		defer func() { c.Transcript = ofSteps }()
	}
	out := &report.Step{}
	c.Open(s)
	start := time.Now()
	failure, err := c.Ask(ctx, s, out)
	if err != nil {
		c.err = cmp.Or(c.err, err)
		return nil
	}
	a.fault = faultOf(failure, out)
	if failure == nil {
		failure = c.CheckCleanupProof(s, out)
		a.proven = failure == nil
	}
	if failure == nil {
		failure = c.Judge(s, out)
	}
	if out.Overloaded {
		c.noteShedding(s, out)
	}
	c.dropStalledTimings(start, out)
	a.shown = publicStepResult(s, out)
	a.taken = takenStep{step: s, Latest: step.Latest{Exchange: c.Latest.Detached()}}
	if failure != nil {
		a.failure = publicFailure(s, failure)
	}
	return a
}

// faultOf takes what asking led to, before any proof.
func faultOf(failure *report.Failure, out *report.Step) fault {
	switch {
	case out.Overloaded || out.Abandoned:
		return turnedAway
	case failure == nil || out.Answered || out.Status != 0:
		return answered
	case failure.Class == report.Template || failure.Class == report.Guard:
		return notSent
	}
	return unanswered
}

// attemptWithoutStep is for a write that an edit has left without a cleanup step.
func attemptWithoutStep(w ledger.Write) *attempt {
	message := "the journey no longer sends " + humanize.Step(w.Step) +
		" to the same server as the same account, so it cannot undo that write"
	return &attempt{
		shown:   StepResult{Name: w.UndoneBy, Method: w.Method, URL: w.URL},
		failure: &Failure{Step: w.UndoneBy, Class: ClassCleanup, Message: message},
	}
}
