package step

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/transport"
)

// Ask sends the step, again if it polls, and leaves its last answer in the scope for [Run.Judge].
// An error means that the run says nothing about the service.
func (r *Run) Ask(ctx context.Context, s *Step, out *report.Step) (*report.Failure, error) {
	r.Transcript.BeginStep()
	r.Latest = Latest{}
	if s == r.Journey.Steps[0] {
		if err := r.SetFirstVars(); err != nil {
			return r.failureOf(err)
		}
	}
	before := r.Scope.Answer
	for tries := 1; ; tries++ {
		r.Scope.Answer = before // for its templates, which must not read an earlier try
		failure, err := r.askOnce(ctx, s, out)
		if failure != nil && s.OnFailure != nil {
			s.OnFailure()
		}
		if failure != nil || err != nil || s.poll == nil {
			return failure, err
		}
		again, failure := s.poll.wait(ctx, r, out, tries)
		if !again {
			return failure, nil
		}
	}
}

func (r *Run) askOnce(ctx context.Context, s *Step, out *report.Step) (*report.Failure, error) {
	r.timer = timer{}
	r.Latest = Latest{}
	reply, err := s.Send(ctx, r, out)
	r.Budget.EndProofWait()
	r.remarkOnPin()
	r.StopTimer()
	out.Duration += r.timer.took
	if err != nil {
		_, neverConnected := errors.AsType[*transport.DialError](err)
		out.NeverLeft = neverConnected && out.Redirects == 0
		if neverConnected && r.Unproven == s {
			r.Unproven = nil
		}
		return r.stepFailure(s, err)
	}
	reply.Answer.Latency = r.timer.took
	r.Scope.Answer = reply.Answer
	out.Answered = true
	out.Accepted = !reply.TurnedDown

	// The proof comes before every other check, since only it can tell that a write has happened.
	if s.IsDryRun() && !reply.TurnedDown {
		if failure := r.checkProof(s, reply, out); failure != nil {
			return failure, nil
		}
	}
	if err := s.CheckReply(r, reply.Answer); err != nil {
		return r.stepFailure(s, err)
	}
	if r.Unproven == s {
		return r.stepFailure(s, report.Errorf(report.Status, "the server answered %s, which cannot prove a dry run", reply.Status))
	}
	return nil, nil
}

// stepFailure is failureOf for a step that may have been sent.
func (r *Run) stepFailure(s *Step, err error) (*report.Failure, error) {
	failure, err := r.failureOf(err)
	if failure != nil {
		failure.Unconfirmed = r.Unproven == s
	}
	return failure, err
}

// checkProof quarantines a dry run that the server accepted without showing its proof.
func (r *Run) checkProof(s *Step, reply Reply, out *report.Step) *report.Failure {
	proven, err := s.proof.Holds(&r.Scope)
	if err != nil && reply.Answer.CutShort && s.proof.ReadsBody() {
		failure := r.Fail(r.Describe(r.CutShort(reply.Answer)))
		failure.Unconfirmed = true
		return failure
	}
	if proven {
		r.Unproven = nil
		r.Turn.Prove(s.DryRun)
		if !r.Trace {
			return nil
		}
	}
	r.learnCaptures(s.Captures)
	check, _ := r.Check(s.proof)
	check.Proof = true
	out.Checks = append(out.Checks, check)
	if proven {
		return nil
	}
	failure := r.Fail(report.Proof, fmt.Sprintf(
		"the server answered %s without proof of a dry run, so this may have been a real write: %s failed: %s",
		reply.Status, check.Expression, check.Seen))
	r.Turn.Quarantine(s.DryRun, failure.Message)
	return failure
}

// CheckCleanupProof comes between Ask and Judge for a cleanup step. A step without a proof passes.
func (r *Run) CheckCleanupProof(s *Step, out *report.Step) *report.Failure {
	if s.proof == nil {
		return nil
	}
	r.learnCaptures(s.Captures)
	check, class := r.Check(s.proof)
	check.Proof = true
	if r.Trace || !check.Passed {
		out.Checks = append(out.Checks, check)
	}
	if check.Passed {
		return nil
	}
	return r.Fail(class, check.Expression+" failed: "+check.Seen)
}

// Preview writes what the step would send to the transcript.
func (r *Run) Preview(ctx context.Context, s *Step) {
	r.Transcript.BeginStep()
	r.Open(s)
	if err := s.Preview(ctx, r); err != nil {
		r.Transcript.Remark("This could not be sent: " + err.Error())
	}
	if s.Permit.IsCleanup && s.proof != nil {
		r.Transcript.Remark("Proven by " + s.proof.Shown)
	}
	if s.poll != nil {
		r.Transcript.Remark(fmt.Sprintf("Again every %s, until %s", s.poll.every, s.poll.until.Shown))
	}
}

// timer measures one Send, without the time that probe spends on its own account.
type timer struct {
	start     time.Time // zero unless it is running
	ownBefore time.Duration
	took      time.Duration
}

// StartTimer begins the duration of a step. What comes before, such as fetching a token, is not part of it.
func (r *Run) StartTimer() { r.timer = timer{start: time.Now(), ownBefore: r.Budget.OwnTime()} }

// StopTimer ends the duration of a step. Without it, the duration ends when Send returns.
func (r *Run) StopTimer() {
	if r.timer.start.IsZero() {
		return
	}
	own := r.Budget.OwnTime() - r.timer.ownBefore
	r.timer = timer{took: time.Since(r.timer.start) - own}
}

// StopTimerAt ends a step that has measured its duration itself.
func (r *Run) StopTimerAt(took time.Duration) { r.timer = timer{took: took} }
