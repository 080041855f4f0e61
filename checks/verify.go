package checks

import (
	"context"
	"fmt"
	"time"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
)

// findWrite quarantines the dry run if an expectation of its verify is false. One that cannot be evaluated shows nothing.
func (r *run) findWrite(verify *step.Step) *report.Failure {
	dryRun := verify.Verifies
	for _, e := range verify.Expect {
		if holds, err := e.Holds(&r.Scope); holds || err != nil {
			continue
		}
		check, _ := r.Check(e)
		suspects, wasSent := r.Turn.Suspects(dryRun.DryRun, r.Unproven == dryRun)
		finding := "verify found a write, so a dry run may have been a real one"
		if !wasSent {
			finding = "verify found a write, but this probe has no record of sending the dry run, " +
				"so check whose the write is before you undo it"
		}
		failure := r.Fail(report.Proof, fmt.Sprintf("%s: %s failed: %s", finding, check.Expression, check.Seen))
		r.Turn.Quarantine(dryRun.DryRun, failure.Message+suspects)
		return failure
	}
	return nil
}

// sentDryRun is a dry run, and the answer before it, which the templates of its verify read.
type sentDryRun struct {
	step   *step.Step
	before *answer.Answer
}

// verifyAfter looks for a write of the dry run that has just been taken. If that failed, it leaves the look for later.
func (r *run) verifyAfter(ctx context.Context, sent sentDryRun, result *Result) error {
	if result.Failure != nil {
		if result.Failure.Class != ClassProof && r.WasSent(sent.step) {
			r.unverified = &sent
		}
		return nil
	}
	err := r.verifyAgain(ctx, sent, result)
	if err != nil || result.Failure != nil && result.Failure.Class != ClassProof {
		r.Unproven = sent.step // no verify has confirmed its proof
	}
	return err
}

func (r *run) verifyAgain(ctx context.Context, sent sentDryRun, result *Result) error {
	again := *sent.step.Verify
	again.Name += " after the run"
	own := r.Scope.Answer
	r.Scope.Answer = sent.before
	defer func() { r.Scope.Answer = own }()
	return r.takeStep(ctx, &again, result)
}

// verifyAfterFailure comes once the run has been judged, and changes the result only if it finds a write. It has time of
// its own, since a dry run that used up the journey's time is the likeliest to have written.
func (r *run) verifyAfterFailure(result *Result) (foundWrite bool) {
	if r.unverified == nil {
		return false
	}
	limit := r.Journey.Timeout
	if !r.noNextRun {
		limit = min(limit, time.Second) // a page, or a shutdown, is waiting
	}
	failure := result.Failure
	taken := len(result.Steps)
	err := r.verifyAgain(r.Budget.Overtime(limit), *r.unverified, result)
	if err == nil && result.Failure.Class == ClassProof {
		result.Duration += result.Steps[taken].Duration
		return true
	}
	result.Steps = result.Steps[:taken]
	r.taken = r.taken[:taken]
	result.Failure = failure
	r.Transcript.KeepSteps(taken)
	return false
}
