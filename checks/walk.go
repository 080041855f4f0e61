package checks

import (
	"context"
	"slices"
)

// passedStep is kept until the run ends, in case a later step fails.
type passedStep struct {
	step   *step
	answer *answer
}

// walk takes the steps in order until one fails, and records them in result.
func (r *run) walk(ctx context.Context, result *Result) error {
	for _, step := range r.journey.steps {
		result.Steps = append(result.Steps, StepResult{Name: step.name, Method: step.method, URL: step.shownURL})
		failure, err := r.runStep(ctx, step, &result.Steps[len(result.Steps)-1])
		if err != nil {
			return err
		}
		if failure != nil {
			result.Outcome, result.Failure = Fail, failure
			return nil
		}
		r.passed = append(r.passed, passedStep{step, r.scope.answer})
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
	if s.index == 0 {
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
