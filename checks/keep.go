package checks

import (
	"cmp"
	"slices"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/kept"
	"github.com/probe/probe/checks/internal/step"
)

// This file gives a result its answers. That comes last, when every secret is known.

// takenStep is kept until the run ends, in case the run does not pass.
type takenStep struct {
	step *step.Step
	step.Latest
	// judged is the answer that the step passed with. It is nil if the step failed.
	judged *answer.Answer
	// isRedirectRefused says that the step was sent where it may not go.
	isRedirectRefused bool
}

func (t *takenStep) kept() kept.Step {
	return kept.Step{Exchange: t.Exchange, ShownURL: t.step.ShownURL, MaySignIn: t.step.MaySignIn()}
}

// keepAnswers adds the answers of the steps, and notes the run for those that follow.
func (r *run) keepAnswers(result *Result) {
	passed := result.Outcome == Pass
	if !passed || r.keepsAll {
		result.Vars = kept.Vars(r.FirstVars, r.KeptSecrets())
		slowest := r.slowest(result)
		for i := range r.taken {
			t := &r.taken[i]
			r.show(t, &result.Steps[i], t.judged == nil || i == slowest)
		}
	}
	switch {
	case r.Pod != nil: // it says nothing of the service's own path
	case passed:
		r.notePass(result)
	default:
		r.lastPass.End()
	}
}

// slowest returns the index of the longest step of a slow run, and -1 for any other run.
func (r *run) slowest(result *Result) int {
	if result.Outcome != Slow {
		return -1
	}
	longest := slices.MaxFunc(result.Steps, func(a, b StepResult) int { return cmp.Compare(a.Duration, b.Duration) })
	return slices.IndexFunc(result.Steps, func(s StepResult) bool { return s.Duration == longest.Duration })
}

// show gives a step what it is to have, which is more if the step is at fault.
func (r *run) show(t *takenStep, shown *StepResult, isAtFault bool) {
	if !isAtFault && !r.keepsAll {
		return
	}
	s := t.kept()
	shown.Answer = new(Answer(s.Show(r.KeptSecrets())))
	if !isAtFault || t.step.Permit.IsCleanup {
		return
	}
	if repeater, can := t.step.Sender.(step.Repeater); can && t.Request.Admitted != nil && isSafeToRepeat(t.step) {
		shown.Curl = repeater.Curl(&r.Run, t.Request, shown.Redirects > 0 && !t.isRedirectRefused)
	}
	if t.IsForToken {
		return // the last pass is the service's answer, so all of it would seem to have changed
	}
	if p := r.lastPass.Of(t.step.Index, r.JourneySecrets()); p != nil {
		shown.LastPass = &PassingAnswer{
			Answer: Answer(p.Answer), At: p.At, BodyAt: p.BodyAt,
			Passes: p.Passes, Steady: p.Steady, SteadyAddress: p.SteadyAddress,
		}
	}
}

// isSafeToRepeat is false for a dry run too. By hand, nobody would check its proof, or heed a quarantine, and it is asked
// for just when the server does not behave.
func isSafeToRepeat(s *step.Step) bool {
	switch s.Permit.Ground {
	case guard.SafeMethod, guard.ProvenRead:
		return true
	case guard.DeclaredReadOnly:
		return hiddenMutation(s) == ""
	default:
		return false
	}
}

func (r *run) notePass(result *Result) {
	pass := kept.Pass{StartedAt: result.StartedAt, OfJourney: r.JourneySecrets(), OfRun: r.Scope.Secrets}
	pass.Steps = make([]kept.Step, 0, len(r.Journey.Steps))
	pass.OfRun = append(slices.Clip(pass.OfRun), r.Suspected...)
	for i := range r.taken {
		if t := &r.taken[i]; t.step.Index == len(pass.Steps) { // a verify may have been taken a second time
			pass.Steps = append(pass.Steps, t.kept())
		}
	}
	if r.browser != nil {
		pass.Steps = r.keptInPlanOrder()
	}
	r.lastPass.Note(&pass)
}
