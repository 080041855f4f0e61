package runner

import (
	"log/slog"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/safety"
)

// In a fleet, quarantines and debts are also made and ended elsewhere.

// ReleaseEverywhere is Release or else Forgive, for the whole fleet if there is one. It reports whether anything has ended.
func (r *Runner) ReleaseEverywhere(journey string) (found bool, err error) {
	if r.safety == nil {
		return r.Release(journey) || r.Forgive(journey), nil
	}
	shared, _ := r.safety.Debts()
	// A ledger of its own says what would end, since nothing may end here before the fleet has agreed.
	trial := checks.NewLedger(checks.LedgerOptions{Quarantines: r.ledger.Quarantines(), Debts: append(r.ledger.Debts(), shared...)})
	var quarantines, debts []string
	for _, q := range trial.Release(journey, r.compiled(journey)) {
		quarantines = append(quarantines, q.ID)
	}
	if len(quarantines) == 0 {
		for _, d := range trial.Forgive(journey, r.compiled(journey)) {
			debts = append(debts, d.ID)
		}
	}
	if len(quarantines)+len(debts) == 0 {
		return false, r.safety.Problem() // the fleet may have what this probe has not heard of
	}
	if err := r.safety.Release(r.runs.Context(), quarantines, debts); err != nil {
		return false, err
	}
	r.followFleet()
	return true, nil
}

// followFleet lets the store and the evaluator know what the fleet has ended.
func (r *Runner) followFleet() {
	if r.safety == nil {
		return
	}
	r.liftReleased()
	r.publishDebts()
}

func (r *Runner) liftReleased() {
	r.quarantines.mu.Lock()
	defer r.quarantines.mu.Unlock()
	released := r.safety.Lift()
	for _, id := range released {
		r.quarantines.released = append(r.quarantines.released, id)
		r.store.ReleaseQuarantine(id)
	}
	if len(released) > 0 {
		r.publish(r.ledger.Quarantines())
	}
}

// addDebt gives the ledger a debt from the database. The caller holds r.debts.mu.
func (r *Runner) addDebt(d checks.Debt) {
	switch {
	case r.safety == nil:
		r.ledger.AddDebt(d)
	case safety.IsCopy(d):
		r.debts.copies = append(r.debts.copies, d)
	default:
		r.safety.AddDebt(d)
	}
}

// standingDebts are a hub's for the whole fleet. It stores copies, or a restart would resolve their incidents until the
// bucket has been read. The caller holds r.debts.mu.
func (r *Runner) standingDebts() []checks.Debt {
	own := r.ledger.Debts()
	if r.safety == nil || !r.Config().IsHub() {
		return own
	}
	shared, isKnown := r.safety.Debts()
	if !isKnown {
		return append(own, r.debts.copies...)
	}
	r.storeCopies(notIn(own, shared))
	return append(shared, notIn(shared, own)...)
}

func (r *Runner) storeCopies(current []checks.Debt) {
	for _, d := range notIn(current, r.debts.copies) {
		r.store.EndDebt(d.ID)
	}
	for _, d := range current {
		isStored := func(c checks.Debt) bool { return c.ID == d.ID && c.IsOverdue() == d.IsOverdue() }
		if !slices.ContainsFunc(r.debts.copies, isStored) {
			d.OneOff = false
			r.store.SaveDebt(d)
		}
	}
	r.debts.copies = current
}

// noteHeldInDoubt is for a run that passed as far as its first unsafe step. That is no pass and no failure.
func (r *Runner) noteHeldInDoubt(j *config.Journey, err error) {
	r.faults.Log("a run stopped before its dry run or write", slog.String("journey", j.Name()), slog.String("error", err.Error()))
	r.liveness.noteRun(j, time.Now())
	r.makeUpFor(j, time.Minute)
}
