package checks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// compileVerify returns the step that looks for the writes of a dry run, or nil if it has none.
func (c *compiler) compileVerify(dryRunAt path, dryRun Step) *step {
	if dryRun.DryRun == nil || dryRun.DryRun.Verify == nil {
		return nil
	}
	at, spec := dryRunAt.to("dry_run", "verify"), *dryRun.DryRun.Verify
	spec.Name = cmp.Or(spec.Name, dryRun.Name+" (verify)")
	if spec.Name == dryRun.Name {
		c.problemf(at.to("name"), "the dry run is also named %q; give each its own name", spec.Name)
	}
	if key := keyThatMayWrite(spec); key != "" {
		c.problemf(at.to(key), "verify must need no declaration; use a GET, a GraphQL query or a gRPC method without side effects")
		return nil
	}
	if len(spec.Expect) == 0 {
		c.problemf(at, "verify has no expect; add one that is false once something was written, such as expect: size(json.orders) == 0")
	}

	home := c.journey.home
	s := c.compileStep(at, spec)
	c.journey.home = home // the journey's own host is that of a step that was written as one
	if slices.ContainsFunc(s.expect, func(e *expression) bool { return e.reads("duration") }) {
		c.problemf(at.to("expect"), "an expect of verify that is false means a write, so it cannot read duration")
	}
	compiled := len(s.expect) > 0 && len(s.expect) == len(spec.Expect)
	if compiled && !slices.ContainsFunc(s.expect, func(e *expression) bool { return e.readsAnswer() }) {
		c.problemf(at.to("expect"), "no expect of verify reads the answer, so it can find no write; use one such as size(json.orders) == 0")
	}
	return s
}

// viewOf sums up all that decides what the verify of the journey's nth step sees: whom it asks, as whom, and for what.
func viewOf(spec Spec, n int) string {
	verify := spec.Steps[n].DryRun.Verify
	spec.Name = ""
	spec.Steps = append(slices.Clone(spec.Steps[:n]), *verify)
	encoded, _ := json.Marshal(spec) //nolint:gosec // it cannot fail, and only a digest of its secrets is kept
	return digest(string(encoded))
}

// asksAboutItsRun reports whether a verify uses a value that could be new in each run, such as the id of a cart.
// Headers and credentials are left out: a new token is still that of the same account.
func asksAboutItsRun(spec Step, compiled *step) bool {
	spec.Headers, spec.Auth = nil, nil
	encoded, _ := json.Marshal(spec) // it is all text, numbers and lists
	hasTemplate := strings.Contains(string(encoded), "{{")
	return hasTemplate || slices.ContainsFunc(compiled.expect, func(e *expression) bool { return e.reads("vars") })
}

// keyThatMayWrite names what makes a step need a declaration, or is empty.
func keyThatMayWrite(spec Step) string {
	method := strings.ToUpper(strings.TrimSpace(cmp.Or(spec.Method, http.MethodGet)))
	switch {
	case spec.DryRun != nil:
		return "dry_run"
	case spec.ReadOnly != "":
		return "read_only"
	case spec.Protocol == nil && slices.Contains(methods, method) && !isSafeMethod(method):
		return "method"
	}
	return ""
}

// findWrite quarantines the dry run if an expectation of its verify is false. One that cannot be evaluated shows nothing.
func (s *step) findWrite(r *run) *Failure {
	for _, e := range s.expect {
		if holds, err := e.holds(&r.scope); holds || err != nil {
			continue
		}
		check, _ := r.check(e)
		suspects, wasSent := r.suspects(s.verifies)
		finding := "verify found a write, so a dry run may have been a real one"
		if !wasSent {
			finding = "verify found a write, but this probe has no record of sending the dry run, so check whose the write is before you undo it"
		}
		failure := r.fail(s.name, ClassProof, fmt.Sprintf("%s: %s failed: %s", finding, check.Expression, check.Seen))
		r.ledger.quarantine(r.journey, s.verifies, failure.Message+suspects)
		return failure
	}
	return nil
}

// noteClean is for a verify that found nothing: whatever had had its time to land when the run began wrote nothing.
func (l *Ledger) noteClean(dryRun *step, runStart time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range dryRun.lanes {
		lane := l.lane(key)
		lane.unconfirmed = slices.DeleteFunc(lane.unconfirmed, func(s sending) bool { return runStart.Sub(s.endedAt) > landingTime })
	}
}

// suspects says, as a clause, which dry runs may have written. Some may not have landed yet. wasSent is false if none is
// known to have been sent at any time.
func (r *run) suspects(dryRun *step) (clause string, wasSent bool) {
	l := r.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	widest := l.lane(cmp.Or(dryRun.group, dryRun.endpoint))
	var unconfirmed []string
	for _, s := range widest.unconfirmed {
		unconfirmed = append(unconfirmed, s.String())
	}
	if r.guard.unproven == dryRun { // this run's own, which the lane hears of only when the run ends
		unconfirmed = append(unconfirmed, sending{journey: r.journey.name, sentAt: r.turn.sentAt}.String())
	}
	if len(unconfirmed) > 0 {
		clause = "; each dry run that ended unconfirmed may have written, or may still: " + strings.Join(unconfirmed, ", ")
	}
	latest := widest.latest.String()
	if !widest.latest.sentAt.IsZero() && !slices.Contains(unconfirmed, latest) {
		clause += "; the latest dry run was sent by " + latest
	}
	return clause, clause != "" || l.everProven[dryRun.digest]
}

// noteSent is for a dry run that has left, or may have.
func (t *turn) noteSent(dryRun *step, at time.Time) {
	l := t.ledger
	t.sentAt = at
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range dryRun.lanes {
		l.lane(key).noteSent(t.journey.name, at)
	}
}

// sentDryRun is a dry run, and the answer before it, which the templates of its verify read.
type sentDryRun struct {
	step   *step
	before *answer
}

// verifiesAfter reports whether the run must look for the step's write itself, because no later verify is sure to see it.
func (r *run) verifiesAfter(s *step) bool {
	return s.verify != nil && (r.turn.verifyAfter || r.turn.verifyAlone || s.hasOwnView)
}

// verifyAfter looks for a write of the dry run that has just been taken. If that failed, it leaves the look for later.
func (r *run) verifyAfter(ctx context.Context, sent sentDryRun, result *Result) error {
	if result.Failure != nil {
		if result.Failure.Class != ClassProof && slices.Contains(r.guard.sent, sent.step) {
			r.unverified = &sent
		}
		return nil
	}
	err := r.verifyAgain(ctx, sent, result)
	if err != nil || result.Failure != nil && result.Failure.Class != ClassProof {
		r.guard.unproven = sent.step // nothing has borne out its proof
	}
	return err
}

func (r *run) verifyAgain(ctx context.Context, sent sentDryRun, result *Result) error {
	again := *sent.step.verify
	again.name += " again"
	own := r.scope.answer
	r.scope.answer = sent.before
	defer func() { r.scope.answer = own }()
	return r.takeStep(ctx, &again, result)
}

// verifyAfterFailure comes once the run has been judged, and changes the result only if it finds a write. It has time of
// its own, since a dry run that used up the journey's time is the likeliest to have written.
func (r *run) verifyAfterFailure(result *Result) (foundWrite bool) {
	if r.unverified == nil {
		return false
	}
	patience := r.journey.timeout
	if !r.turn.verifyAfter {
		patience = min(patience, time.Second) // a page, or a shutdown, is waiting
	}
	r.clock.stop()
	r.deadline = time.Now().Add(patience)
	r.clock = newClock(context.WithoutCancel(r.clock.Context), r.deadline, nil)

	failure, steps, passed := result.Failure, len(result.Steps), len(r.passed)
	err := r.verifyAgain(r.clock, *r.unverified, result)
	r.passed = r.passed[:passed]
	if err == nil && result.Failure.Class == ClassProof {
		result.Duration += result.Steps[steps].Duration
		return true
	}
	result.Steps, result.Failure = result.Steps[:steps], failure
	if r.transcript != nil {
		r.transcript.steps = r.transcript.steps[:steps]
	}
	return false
}
