package checks

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/internal/humanize"
)

// cleanupRound is one pass through the cleanup, for one debt, which may be empty.
type cleanupRound struct {
	*run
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
