package checks

import (
	"cmp"
	"context"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/browserstep"
)

// walk takes the steps in order until one fails, and records them in result.
func (r *run) walk(ctx context.Context, result *Result) error {
	defer r.reportUnproven() // also after a panic
	defer r.disconnectBrowser()
	defer r.freezePage(ctx, result)
	for _, s := range r.Journey.Steps {
		if isUpToPage(s) {
			continue
		}
		if err := r.takeWhole(ctx, s, result); err != nil || result.Failure != nil {
			return err
		}
	}
	return nil
}

// takeWhole is takeStep with all that goes with it: a debt, a browser's visit, or a verify afterwards.
func (r *run) takeWhole(ctx context.Context, s *step.Step, result *Result) error {
	if s.IsDryRun() {
		if err := r.Turn.MaySend(); err != nil {
			return err
		}
	}
	before := r.Scope.Answer
	if err := r.take(ctx, s, result); err != nil {
		return err
	}
	r.keepCaptures(s, result)
	if r.VerifiesAfter(s) {
		if err := r.verifyAfter(ctx, sentDryRun{s, before}, result); err != nil {
			return err
		}
	}
	if result.Failure == nil && s.Verifies != nil {
		r.Turn.NoteClean(s.Verifies.DryRun, result.StartedAt)
		r.Scope.Answer = before // the dry run's templates read the answer to the step that was written before it
	}
	return nil
}

func (r *run) take(ctx context.Context, s *step.Step, result *Result) error {
	switch {
	case s.IsWrite():
		return r.takeWrite(ctx, s, result)
	case browserstep.IsBrowser(s):
		return r.takeVisit(ctx, s, result)
	}
	return r.takeStep(ctx, s, result)
}

func (r *run) reportUnproven() {
	if r.Unproven != nil {
		r.Turn.Unproven = r.Unproven.DryRun
	}
}

// takeStep adds a step to the result, unless it returns an error.
func (r *run) takeStep(ctx context.Context, s *step.Step, result *Result) error {
	r.recorded = report.Step{}
	out := &r.recorded
	start := time.Now()
	failure, err := r.askAndJudge(ctx, s, out)
	if s.IsDryRun() && r.WasSent(s) {
		r.Turn.NoteSent(s.DryRun, r.SentAt)
	}
	if err != nil {
		return err
	}
	r.dropStalledTimings(start, out)
	r.addStep(s, out, failure, result)
	return nil
}

func (r *run) addStep(s *step.Step, out *report.Step, failure *report.Failure, result *Result) {
	result.Steps = append(result.Steps, publicStepResult(s, out))
	r.taken = append(r.taken, takenStep{step: s, Latest: r.Latest})
	if r.Latest.AtPod {
		result.AtPod = append(result.AtPod, s.Name)
	}
	if failure == nil {
		r.taken[len(r.taken)-1].judged = r.Scope.Answer
		return
	}
	r.taken[len(r.taken)-1].isRedirectRefused = failure.Class == report.Redirect
	result.Outcome = Fail
	result.Failure = publicFailure(s, failure)
	if out.Overloaded && !r.IsAtCanary() {
		r.noteShedding(s, out)
	}
}

func (r *run) noteShedding(s *step.Step, out *report.Step) {
	server := s.Origin
	if out.Redirects > 0 {
		server = guard.Origin{} // it could have been any of the journey's
	}
	r.Turn.NoteShedding(server)
}

func (r *run) askAndJudge(ctx context.Context, s *step.Step, out *report.Step) (*report.Failure, error) {
	failure, err := r.Ask(ctx, s, out)
	if failure != nil || err != nil {
		return failure, err
	}
	failure = r.Judge(s, out)
	if failure != nil && s.Verifies != nil {
		return cmp.Or(r.findWrite(s), failure), nil
	}
	return failure, nil
}
