package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Protocol makes a step speak something other than plain HTTP. It is one of [GraphQL], [GRPC], [WebSocket], [TCP],
// [TLS] and [DNS].
type Protocol interface {
	// compile checks the step, fills in what s says about it, and grants its permit by the protocol's own rule.
	compile(c *compiler, at path, s *step, spec Step) sender
}

// sender is the part of a step that knows its protocol.
type sender interface {
	// send asks the server once, and leaves the answer in the run's scope. It fails what the protocol calls a failure.
	send(ctx context.Context, r *run, out *StepResult) (*Failure, error)
	// preview writes what send would send to the run's transcript.
	preview(ctx context.Context, r *run) error
}

// step is what all steps have, whatever their protocol.
type step struct {
	sender
	judgement
	index int
	// method and shownURL describe the step in results.
	name, method, shownURL string
	// origin is where the step goes, if a pod could take its place.
	origin    origin
	needsBody bool
	poll      *poll

	permit   permit
	readOnly string
	proof    *expression
	// endpoint identifies where a dry run goes; digest adds its marker and proof.
	endpoint, digest string
	// group is the digest of a dry run's Group, or empty. lanes has it and the endpoint.
	group string
	lanes []string
	// verify is the step that comes before this dry run, if any. That step's verifies leads back here.
	verify, verifies *step
	// view is the same for dry runs whose verifies are sure to see each other's writes.
	view string
	// hasOwnView says that the verify of one run might not see the write of the run before.
	hasOwnView bool
}

// addStep compiles the journey's next written step, after its verify if it has one.
func (c *compiler) addStep(at path, spec Step, number int) {
	spec.Name = cmp.Or(spec.Name, fmt.Sprint("step ", number))
	verify := c.compileVerify(at, spec)
	s := c.compileStep(at, spec)
	if verify != nil {
		s.verify, verify.verifies = verify, s
		s.hasOwnView = asksAboutItsRun(*spec.DryRun.Verify, verify)
		c.appendStep(verify)
	}
	c.appendStep(s)
}

func (c *compiler) appendStep(s *step) {
	s.index = len(c.journey.steps)
	c.journey.steps = append(c.journey.steps, s)
}

func (c *compiler) compileStep(at path, spec Step) *step {
	s := &step{name: spec.Name}
	if slices.ContainsFunc(c.journey.steps, func(earlier *step) bool { return earlier.name == s.name }) {
		c.problemf(at.to("name"), "an earlier step is also named %q; give each its own name", s.name)
	}
	before := len(c.problems)
	if spec.Protocol != nil {
		s.sender = spec.Protocol.compile(c, at, s, spec)
	} else {
		s.sender = c.compileHTTP(at, s, spec)
	}
	c.compilePoll(at.to("poll"), s, spec.Poll, len(c.problems) == before)
	c.compileJudgement(at, s, spec)
	if s.method == "HEAD" && s.needsBody {
		c.problemf(at.to("method"), "the answer to HEAD has no body to read; use GET")
	}
	if _, isSocket := s.sender.(*tcpStep); isSocket && slices.ContainsFunc(s.expect, func(e *expression) bool { return e.reads("status") || e.reads("headers") }) {
		c.problemf(at.to("expect"), "a %s step has no status or headers; it passes if it connects, and can expect body, tls or duration", s.method)
	}
	return s
}

// refuseOtherKeys reports what a step of this kind would otherwise ignore.
func (c *compiler) refuseOtherKeys(at path, kind string, spec Step, allowed ...string) {
	for key, given := range map[string]bool{
		"method": spec.Method != "", "url": spec.URL != "", "query": spec.Query != nil, "headers": spec.Headers != nil,
		"json": spec.JSON != "", "form": spec.Form != nil, "multipart": spec.Multipart != nil, "body": spec.Body != "",
		"auth": spec.Auth != nil, "read_only": spec.ReadOnly != "", "dry_run": spec.DryRun != nil,
		"follow_redirects": spec.NoRedirects, "status": spec.Status != nil,
	} {
		if given && !slices.Contains(allowed, key) {
			c.problemf(at.to(key), "%s has no meaning beside %s; remove it, or see whether it belongs under %[2]s", key, kind)
		}
	}
}

// permitSending is the safety rule of a protocol whose messages probe cannot read: it may only listen, unless told
// why they are harmless.
func (c *compiler) permitSending(at, message path, s *step, spec Step, sends bool) {
	switch {
	case spec.DryRun != nil:
		c.problemf(at.to("dry_run"), "probe cannot mark this protocol's messages as a dry run; send only what writes nothing, and say so with read_only")
	case !sends:
		s.permit = safeMethod
	case spec.ReadOnly == "":
		c.problemf(message, "this message could write to production; add read_only to the step, with the reason why it writes nothing")
	case c.checkReason(at, spec.ReadOnly):
		s.permit, s.readOnly = declaredReadOnly, spec.ReadOnly
	}
}

// run sends the step, again if it polls, and judges its last answer.
func (s *step) run(ctx context.Context, r *run, out *StepResult) (*Failure, error) {
	before := r.scope.answer
	for tries := 1; ; tries++ {
		r.scope.answer = before // for its templates, which must not read an earlier try
		if failure, err := s.send(ctx, r, out); failure != nil || err != nil {
			return failure, err
		}
		if s.poll == nil {
			break
		}
		again, failure := s.poll.wait(ctx, r, out, tries)
		if failure != nil {
			return failure, nil
		} else if !again {
			break
		}
	}
	failure := s.judge(r, out)
	if failure != nil && s.verifies != nil {
		return cmp.Or(s.findWrite(r), failure), nil
	}
	return failure, nil
}

// answered makes a the answer that expressions see.
func (r *run) answered(a *answer, start time.Time, out *StepResult) {
	a.duration = time.Since(start)
	out.Duration += a.duration
	r.scope.answer = a
}

// unanswered is the failure of a step that was sent, or may have been, but has no answer.
func (r *run) unanswered(s *step, err error, start time.Time, out *StepResult) (*Failure, error) {
	out.Duration += time.Since(start)
	if _, neverConnected := errors.AsType[*dialError](err); neverConnected && r.guard.unproven == s {
		r.guard.unproven = nil
	}
	failure, err := r.failedTo(s.name, err)
	if failure != nil {
		failure.Unconfirmed = r.guard.unproven == s
	}
	return failure, err
}
