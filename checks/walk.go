package checks

import (
	"context"
	"slices"
	"time"
)

// passedStep is kept until the run ends, in case a later step fails.
type passedStep struct {
	step   *step
	answer *answer
}

// walk takes the steps in order until one fails, and records them in result.
func (r *run) walk(ctx context.Context, result *Result) error {
	defer func() { r.turn.unproven = r.guard.unproven }() // also after a panic
	for _, step := range r.journey.steps {
		before := r.scope.answer
		if err := r.takeStep(ctx, step, result); err != nil {
			return err
		}
		if r.verifiesAfter(step) {
			if err := r.verifyAfter(ctx, sentDryRun{step, before}, result); err != nil {
				return err
			}
		}
		if result.Failure != nil {
			return nil
		}
		if step.verifies != nil {
			r.ledger.noteClean(step.verifies, result.StartedAt)
			r.scope.answer = before // the dry run's templates read the answer to the step that was written before it
		}
	}
	return nil
}

func (r *run) takeStep(ctx context.Context, s *step, result *Result) error {
	result.Steps = append(result.Steps, StepResult{Name: s.name, Method: s.method, URL: s.shownURL})
	out := &result.Steps[len(result.Steps)-1]
	before := r.scope.answer
	start := time.Now()
	failure, err := r.runStep(ctx, s, out)
	if s.permit == markedDryRun && slices.Contains(r.guard.sent, s) {
		r.turn.noteSent(s, r.sentAt)
	}
	if err != nil {
		return err
	}
	r.dropStalledTimings(start, out)
	if failure == nil {
		r.passed = append(r.passed, passedStep{s, r.scope.answer})
		return nil
	}
	result.Outcome, result.Failure = Fail, failure
	own := r.scope.answer
	if own == before {
		own = nil
	}
	if isShedding(s, out, own) {
		r.ledger.noteShedding(r.journey, s, out.Redirects > 0)
	}
	return nil
}

// recheckPassed adds what each step that passed saw.
func (r *run) recheckPassed(steps []StepResult) {
	for i, p := range r.passed {
		steps[i].Checks = r.recheck(p.step, p.answer)
	}
}

func (r *run) runStep(ctx context.Context, s *step, out *StepResult) (*Failure, error) {
	r.transcript.beginStep()
	if s == r.journey.steps[0] { // not a copy of it, such as a verify that looks again
		if err := r.setFirstVars(); err != nil {
			return r.failedTo(s.name, err)
		}
	}
	return s.run(ctx, r, out)
}

// recheck says what a step that passed saw. That is worth its cost only once the run has gone wrong.
func (r *run) recheck(step *step, a *answer) (all []Check) {
	r.scope.answer = a
	for _, e := range slices.Concat([]*expression{step.proof}, step.expect) {
		if e != nil {
			check, _ := r.check(e)
			check.Proof = len(all) == 0 && step.proof != nil
			all = append(all, check)
		}
	}
	return all
}
