package checks

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/ledger"
)

// This file decides when the cleanup is taken: for earlier debts before the first write, and at the end of every run.

// After a failure that left nothing to undo, a page may be waiting, so a logout gets only this long.
const hurriedCleanup = 2 * time.Second

// cleanUp comes at the end of the run, however that has ended. It never changes the outcome, which is Pass, Fail, or
// empty for a run that says nothing.
func (r *run) cleanUp(outcome Outcome) {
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
	round := cleanupRound{run: r, debt: debt, deadline: time.Now().Add(limit)}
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
		round := cleanupRound{run: r, debt: debt, deadline: deadline, isEarlier: true}
		if err := round.pay(result); err != nil || result.Failure != nil {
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
func (c *cleanupRound) pay(result *Result) error {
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
	c.block(c.failed, Outcome(c.debt.Outcome), result)
	return nil
}

// block fails a run that cannot write, because an earlier write has not been undone.
func (r *run) block(failed *attempt, writer Outcome, result *Result) {
	shown := failed.shown
	shown.Name += " (cleanup)"
	result.Steps = append(result.Steps, shown)
	result.StoppedAtCleanup = true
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

// explainCleanup adds the cleanup to the result. It comes last, when every secret is known.
func (r *run) explainCleanup(result *Result) {
	for _, a := range r.attempts {
		if a.transcript != nil {
			a.shown.Transcript = a.transcript.Texts(r.QuotedSecrets())[0]
		}
		r.show(&a.taken, &a.shown, a.failure != nil)
		if a == r.blocker {
			result.Steps[len(result.Steps)-1].Answer = a.shown.Answer
			result.Steps[len(result.Steps)-1].Transcript = a.shown.Transcript
		} else {
			result.Cleanup = append(result.Cleanup, CleanupResult{StepResult: a.shown, Failure: a.failure, Earlier: a.isEarlier})
		}
	}
}
