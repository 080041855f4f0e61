package checks

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/internal/humanize"
)

// This file decides when the cleanup is taken: for earlier debts before the first write, and at the end of every run.

// After a failure that left nothing to undo, a page may be waiting, so a logout gets only this long.
const hurriedCleanup = 2 * time.Second

// cleanUp comes at the end of the run, however that has ended. It never changes the outcome.
func (r *run) cleanUp(result *Result, passed bool) {
	steps := r.Journey.Cleanup[r.cleanedUpTo:]
	if len(steps) == 0 {
		return
	}
	debt := cmp.Or(r.debt, &ownDebt{})
	debt.Passed = passed
	round := cleanupRound{run: r, result: result, debt: debt, limit: r.Journey.Timeout}
	if !passed && len(debt.Writes) == 0 {
		round.limit = min(round.limit, hurriedCleanup)
	}
	defer r.Scope.Remember()()
	r.Budget.Aside(round.limit, func(ctx context.Context) { round.take(ctx, steps) })
}

// payEarlierDebts fails the run unless the cleanup of each standing debt is proven.
func (r *run) payEarlierDebts(result *Result) (err error) {
	debts := r.Turn.Debts()
	if len(debts) == 0 {
		return nil
	}
	r.Budget.Aside(r.Journey.Timeout, func(ctx context.Context) {
		for _, d := range debts {
			if err = r.pay(ctx, d, result); err != nil || result.Failure != nil {
				return
			}
		}
	})
	return err
}

// pay takes the cleanup as far as the debt needs it. What comes after, such as a logout, would keep the run from going on.
func (r *run) pay(ctx context.Context, d ledger.Debt, result *Result) error {
	round := cleanupRound{run: r, result: result, debt: &ownDebt{Debt: d}, limit: r.Journey.Timeout, isEarlier: true}
	needed := 0
	for _, w := range d.Writes {
		needed = max(needed, 1+slices.Index(r.Journey.Cleanup, r.undoerOf(w)))
	}
	defer r.Scope.Remember()()
	r.RestoreVars(r.journey.writes.vars, d.Vars, d.Unstored)
	round.take(ctx, r.Journey.Cleanup[:needed])
	if len(round.debt.Writes) == 0 {
		return nil
	}
	r.cleanedUpTo = needed
	if round.failed == nil {
		return round.err
	}
	r.block(round.failed, d.Passed, result)
	return nil
}

// block fails a run that cannot write, because an earlier write has not been undone.
func (r *run) block(failed *attempt, writerPassed bool, result *Result) {
	shown := failed.shown
	shown.Name += " (cleanup)"
	shown.Checks = nil
	result.Steps = append(result.Steps, shown)
	r.blockedFor = shown.Duration
	failure := *failed.failure
	failure.Step = shown.Name
	failure.Message += "; until an earlier run's write is undone, the journey goes no further"
	if !failed.showsOutage(writerPassed) {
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
	limit     time.Duration
	isEarlier bool

	// failed is the first attempt to undo a write that has failed, and lookup that of any other step.
	failed, lookup *attempt
	// err is why a step could not be judged.
	err error
}

// take goes on after a step that fails, since the next may undo another write, or end the session.
func (c *cleanupRound) take(ctx context.Context, steps []*step.Step) {
	hadWrites := len(c.debt.Writes) > 0
	c.Scope.Answer = c.NewAnswer(c.Journey.Steps[0]) // an empty one: of the steps before, only the cookies are left
	for _, s := range steps {
		if !s.Undoes() {
			c.takeOrdinary(ctx, s)
		} else if slices.ContainsFunc(c.debt.Writes, func(w ledger.Write) bool { return c.undoerOf(w) == s }) {
			c.undo(ctx, s)
		}
	}
	if hadWrites && len(c.debt.Writes) > 0 {
		c.explainDebt()
		c.Turn.Note(c.debt.Debt)
	}
}

func (c *cleanupRound) takeOrdinary(ctx context.Context, s *step.Step) {
	a := c.attempt(ctx, s)
	switch {
	case a == nil:
	case a.failure == nil:
		c.show(a)
	case a.lacksValue() && !c.debt.Passed && !c.isEarlier: // the run never got as far as a session to end
	default:
		c.lookup = cmp.Or(c.lookup, a)
		c.show(a)
	}
}

func (c *cleanupRound) undo(ctx context.Context, s *step.Step) {
	a := c.attempt(ctx, s)
	if a == nil {
		return
	}
	before := len(c.debt.Writes)
	c.debt.Writes = withoutWrites(c.debt.Writes, func(w ledger.Write) bool { return c.undoerOf(w) == s && c.settles(a, w) })
	if len(c.debt.Writes) < before {
		c.Turn.Note(c.debt.Debt)
	}
	isStillOwed := slices.ContainsFunc(c.debt.Writes, func(w ledger.Write) bool { return c.undoerOf(w) == s })
	switch {
	case a.lacksValue() && !isStillOwed:
		return
	case a.lacksValue() && c.lookup != nil:
		c.failed = cmp.Or(c.failed, c.lookup) // it would have given the value
	case a.lacksValue():
		a.failure.Message += "; the run that wrote never got that value, or it is a secret, which a restart loses"
		c.failed = cmp.Or(c.failed, a)
	case !a.proven:
		c.failed = cmp.Or(c.failed, a)
	}
	c.show(a)
}

// settles reports whether an attempt to undo the write ends the debt for it.
func (c *cleanupRound) settles(a *attempt, w ledger.Write) bool {
	if a.lacksValue() {
		return slices.Contains(c.debt.refused, w.Step) // the server made nothing, and so named nothing
	}
	return a.proven && !slices.Contains(c.debt.unanswered, w.Step)
}

// explainDebt says why the debt still stands, and counts the attempt.
func (c *cleanupRound) explainDebt() {
	d := c.debt
	lost := slices.IndexFunc(d.Writes, func(w ledger.Write) bool { return c.undoerOf(w) == nil })
	if c.failed == nil && lost >= 0 {
		c.failed = attemptWithoutStep(d.Writes[lost])
	}
	switch {
	case c.failed != nil:
		d.Reason = "in " + humanize.Step(c.failed.shown.Name) + ", " + c.failed.failure.Message
		if c.failed.counts(d.Passed) {
			d.Attempts++
		}
	case c.err != nil:
		d.Reason = "probe could not take the cleanup: " + c.Secrets().Hide(c.err.Error())
	default:
		d.Reason = "the write got no answer and could still land, so the next run cleans up once more"
	}
}

func (c *cleanupRound) show(a *attempt) {
	c.result.Cleanup = append(c.result.Cleanup, CleanupResult{StepResult: a.shown, Failure: a.failure, Earlier: c.isEarlier})
	if a.transcript != nil {
		c.cleanupTranscripts = append(c.cleanupTranscripts, a.transcript)
	}
}
