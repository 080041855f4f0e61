package checks

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/internal/humanize"
)

// This file decides when the cleanup is taken: for earlier debts before the first write, and at the end of every run.

// After a failure that left nothing to undo, a page may be waiting, so a logout gets only this long.
const hurriedCleanup = 2 * time.Second

// cleanUp comes at the end of the run, however that has ended. It never changes the outcome, which is Pass, Fail, or
// empty for a run that says nothing.
func (r *run) cleanUp(result *Result, outcome Outcome) {
	steps := r.Journey.Cleanup[r.cleanedUpTo:]
	if len(steps) == 0 {
		return
	}
	debt := cmp.Or(r.debt, &ownDebt{})
	debt.Outcome = string(outcome)
	limit := r.Journey.Timeout
	if outcome != Pass && len(debt.Writes) == 0 {
		limit = min(limit, hurriedCleanup)
	}
	defer r.Scope.Remember()()
	round := cleanupRound{run: r, result: result, debt: debt, deadline: time.Now().Add(limit)}
	round.take(steps)
}

// payEarlierDebts fails the run unless the cleanup of each debt is proven.
func (r *run) payEarlierDebts(result *Result) error {
	deadline := time.Now().Add(r.Journey.Timeout)
	for _, d := range r.Turn.Debts() {
		isRecheck := !d.RecheckAt.IsZero()
		if isRecheck && time.Until(deadline) < r.Journey.Timeout/2 {
			continue // it is in no hurry, and must not fail the run for lack of time
		}
		debt := &ownDebt{Debt: d}
		debt.RecheckAt = time.Time{}
		// No later cleanup will come across a cart that has an id of its own, so the last recheck must not be early.
		if isRecheck && len(d.Vars) > 0 && time.Now().Before(r.landsBy(d)) {
			for _, w := range d.Writes {
				debt.unanswered = append(debt.unanswered, w.Step)
			}
		}
		round := cleanupRound{run: r, result: result, debt: debt, deadline: deadline, isEarlier: true}
		if err := round.pay(); err != nil || result.Failure != nil {
			return err
		}
	}
	return nil
}

// landsBy is when a write that got no answer is taken to have landed, if it ever does.
func (r *run) landsBy(d ledger.Debt) time.Time {
	return d.Since.Add(r.Journey.Timeout + ledger.LandingTime)
}

// pay takes the cleanup as far as the debt needs it. What comes after, such as a logout, would keep the run from going on.
func (c *cleanupRound) pay() error {
	needed := 0
	for _, w := range c.debt.Writes {
		needed = max(needed, 1+slices.Index(c.Journey.Cleanup, c.undoerOf(w)))
	}
	defer c.Scope.Remember()()
	c.RestoreVars(c.journey.writes.vars, c.debt.Vars, c.debt.Unstored)
	c.take(c.Journey.Cleanup[:needed])
	if len(c.debt.Writes) == 0 || !c.debt.RecheckAt.IsZero() {
		return nil
	}
	c.cleanedUpTo = needed
	if c.failed == nil {
		return c.err
	}
	c.block(c.failed, Outcome(c.debt.Outcome), c.result)
	return nil
}

// block fails a run that cannot write, because an earlier write has not been undone.
func (r *run) block(failed *attempt, writer Outcome, result *Result) {
	shown := failed.shown
	shown.Name += " (cleanup)"
	result.Steps = append(result.Steps, shown)
	result.Blocked = true
	r.blocker = failed
	failure := *failed.failure
	failure.Step = shown.Name
	failure.Message += "; until an earlier run's write is undone, the journey goes no further"
	if !failed.showsOutage(writer) {
		failure.Class = ClassCleanup
	}
	result.Outcome = Fail
	result.Failure = &failure
}

// cleanupRound is one pass through the cleanup, for one debt, which may be empty.
type cleanupRound struct {
	*run
	result    *Result
	debt      *ownDebt
	deadline  time.Time
	isEarlier bool

	// failed is the first attempt to undo a write that has failed, and failedOrdinary that of any other step.
	failed, failedOrdinary *attempt
	// err is why a step could not be judged.
	err error
}

// take goes on after a step that fails, since the next may undo another write, or end the session.
func (c *cleanupRound) take(steps []*step.Step) {
	hadWrites := len(c.debt.Writes) > 0
	c.Scope.Answer = c.NewAnswer(c.Journey.Steps[0]) // an empty one: of the steps before, only the cookies are left
	for i, s := range steps {
		limit := max(time.Until(c.deadline), 0)
		if slices.ContainsFunc(steps[i+1:], c.isOwed) {
			limit /= 2 // if it hangs, it must leave time to undo the other writes
		}
		if !s.Undoes() {
			c.takeOrdinary(s, limit)
		} else if c.isOwed(s) {
			c.undo(s, limit)
		}
	}
	if hadWrites && len(c.debt.Writes) > 0 {
		c.explainDebt()
		c.Turn.Note(c.debt.Debt)
	}
}

func (c *cleanupRound) isOwed(undoer *step.Step) bool {
	return slices.ContainsFunc(c.debt.Writes, func(w ledger.Write) bool { return c.undoerOf(w) == undoer })
}

func (c *cleanupRound) takeOrdinary(s *step.Step, limit time.Duration) {
	a := c.attempt(s, limit)
	switch {
	case a == nil:
	case a.failure == nil:
		c.attempts = append(c.attempts, a)
	case a.lacksValue() && Outcome(c.debt.Outcome) != Pass && !c.isEarlier: // the run never got as far as a session to end
	default:
		c.failedOrdinary = cmp.Or(c.failedOrdinary, a)
		c.attempts = append(c.attempts, a)
	}
}

func (c *cleanupRound) undo(s *step.Step, limit time.Duration) {
	a := c.attempt(s, limit)
	if a == nil {
		return
	}
	before := len(c.debt.Writes)
	c.debt.Writes = withoutWrites(c.debt.Writes, func(w ledger.Write) bool { return c.undoerOf(w) == s && c.settles(a, w) })
	if len(c.debt.Writes) < before {
		c.Turn.Note(c.debt.Debt)
	}
	switch {
	case a.lacksValue() && !c.isOwed(s):
		return
	case a.lacksValue() && c.failedOrdinary != nil:
		c.failed = cmp.Or(c.failed, c.failedOrdinary) // it would have given the value
	case a.lacksValue():
		a.failure.Message += "; the run that wrote never got that value, or it is a secret, which a restart loses"
		c.failed = cmp.Or(c.failed, a)
	case !a.proven:
		c.failed = cmp.Or(c.failed, a)
	}
	c.attempts = append(c.attempts, a)
}

// settles reports whether an attempt to undo the write ends the debt for it.
func (c *cleanupRound) settles(a *attempt, w ledger.Write) bool {
	if a.lacksValue() {
		return slices.Contains(c.debt.refused, w.Step) // the server made nothing, and so named nothing
	}
	return a.proven && !slices.Contains(c.debt.unanswered, w.Step)
}

// explainDebt says why the debt has not ended, and counts the attempt.
func (c *cleanupRound) explainDebt() {
	d := c.debt
	lost := slices.IndexFunc(d.Writes, func(w ledger.Write) bool { return c.undoerOf(w) == nil })
	if c.failed == nil && lost >= 0 {
		c.failed = attemptWithoutStep(d.Writes[lost])
	}
	switch {
	case c.failed != nil:
		d.Reason = "in " + humanize.Step(c.failed.shown.Name) + ", " + c.failed.failure.Message
		if c.failed.counts(Outcome(d.Outcome)) {
			d.Attempts++
		}
		// Once the server has answered the cleanup itself, a gateway in its place is news, whatever came before.
		if c.failed.fault == answered && Outcome(d.Outcome) == Pass {
			d.Outcome = ""
		}
	case c.err != nil:
		d.Reason = "probe could not take the cleanup: " + c.Secrets().Hide(c.err.Error())
	default:
		d.Reason = "the server itself never answered the write, which could have landed after its cleanup"
		d.RecheckAt = time.Now().UTC()
		if c.isEarlier {
			d.RecheckAt = c.landsBy(d.Debt)
		}
	}
}

// explainCleanup adds the cleanup to the result. It comes last, when every secret is known.
func (r *run) explainCleanup(result *Result) {
	for _, a := range r.attempts {
		if a.transcript != nil {
			a.shown.Transcript = a.transcript.Texts(r.Secrets())[0]
		}
		if a == r.blocker {
			result.Steps[len(result.Steps)-1].Transcript = a.shown.Transcript
		} else {
			result.Cleanup = append(result.Cleanup, CleanupResult{StepResult: a.shown, Failure: a.failure, Earlier: a.isEarlier})
		}
	}
}
