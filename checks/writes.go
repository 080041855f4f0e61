package checks

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/step"
)

// This file keeps the debt of a run in step with its writes: stored before each, and with all that the cleanup needs.

// ownDebt is the debt of one run.
type ownDebt struct {
	ledger.Debt
	// unanswered names the writes that may still land after their cleanup. refused names those that the server turned away.
	unanswered, refused []string
}

// takeWrite is takeStep for a write. It sends nothing while an earlier debt stands, or before its own is stored.
func (r *run) takeWrite(ctx context.Context, s *step.Step, result *Result) error {
	if r.SetFirstVars() != nil || ctx.Err() != nil {
		return r.takeStep(ctx, s, result) // which fails for that reason, before the guard is asked
	}
	if r.debt == nil { // this is the run's first write, and a page may make its own in any order
		if err := r.payEarlierDebts(result); err != nil || result.Failure != nil {
			return err
		}
	}
	if r.onlyCleanup {
		return ErrCalledOff
	}
	if err := r.Turn.MaySend(); err != nil {
		return err
	}
	if err := r.owe(s); err != nil {
		r.retract(s)
		return err
	}
	r.Open(s)
	err := r.takeStep(ctx, s, result)
	out := &r.recorded
	switch {
	case !r.WasSent(s) || out.NeverLeft:
		r.retract(s)
		return err
	case out.Abandoned || !out.Answered && out.Status == 0:
		r.debt.unanswered = append(r.debt.unanswered, s.Name)
	case out.Refused && out.Redirects == 0:
		r.debt.refused = append(r.debt.refused, s.Name)
	}
	if result.Failure != nil {
		r.debt.Writes = slices.Clone(r.debt.Writes) // the ledger shares them
		r.debt.Writes[len(r.debt.Writes)-1].Failure = result.Failure.Message
	}
	result.Writes = append(result.Writes, s.Name)
	return err
}

// owe returns once the write is part of a stored debt.
func (r *run) owe(s *step.Step) (err error) {
	if r.debt == nil {
		// The rest of the steps and the cleanup have a timeout each.
		r.debt = &ownDebt{Debt: r.Turn.NewDebt(time.Now().Add(2 * r.Journey.Timeout))}
		r.debt.Reason = "the run that wrote was cut off before its cleanup" // unless the cleanup has more to say
	}
	d := r.debt
	write := ledger.Write{Step: s.Name, Method: s.Method, URL: s.ShownURL, UndoneBy: s.UndoneBy.Name, Target: r.targetOf(s)}
	d.Writes = append(slices.Clip(d.Writes), write)
	d.Vars, d.Unstored = r.SaveVars(r.journey.writes.vars)
	r.Budget.Aside(r.Journey.Timeout, func(context.Context) { err = r.Turn.Owe(d.Debt) })
	return err
}

// targetOf tells staging from production, even if only a variable or resolve does, and one account from another. It is stored.
func (r *run) targetOf(s *step.Step) string {
	origin := s.Permit.Origin
	return ledger.Digest(origin.String(), r.Journey.Dialer.AddressOf(origin.Address), r.journey.writes.account)
}

// retract takes a write that is known not to have left out of the debt.
func (r *run) retract(s *step.Step) {
	r.debt.Writes = withoutWrites(r.debt.Writes, func(w ledger.Write) bool { return w.Step == s.Name })
	r.Turn.Note(r.debt.Debt)
}

// withoutWrites leaves the list as it is, since the ledger shares it.
func withoutWrites(all []ledger.Write, unwanted func(ledger.Write) bool) []ledger.Write {
	return slices.DeleteFunc(slices.Clone(all), unwanted)
}

// keepCaptures adds what a step has captured to the run's debt, if it has one.
func (r *run) keepCaptures(s *step.Step, result *Result) {
	d := r.debt
	if d == nil || len(s.Captures) == 0 {
		return
	}
	if result.Failure != nil && r.recorded.Accepted {
		r.SalvageCaptures(s)
	}
	stored, unstored := r.SaveVars(r.journey.writes.vars)
	if !maps.Equal(stored, d.Vars) || !maps.Equal(unstored, d.Unstored) {
		d.Vars, d.Unstored = stored, unstored
		r.Turn.Note(d.Debt)
	}
}

// undoerOf finds the cleanup step for a write, which an earlier config may have sent. It is nil if the journey no longer
// has such a write to that target: an empty cart here would prove nothing, and the id of a cart could be a customer's.
func (r *run) undoerOf(w ledger.Write) *step.Step {
	for _, matches := range []func(*step.Step) bool{
		func(s *step.Step) bool { return s.UndoneBy.Name == w.UndoneBy },
		func(s *step.Step) bool { return s.Name == w.Step },
		func(s *step.Step) bool { return s.Method == w.Method && s.ShownURL == w.URL },
	} {
		for _, s := range r.Journey.Steps {
			if s.IsWrite() && r.targetOf(s) == w.Target && matches(s) {
				return s.UndoneBy
			}
		}
	}
	return nil
}
