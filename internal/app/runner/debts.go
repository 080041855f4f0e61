package runner

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
)

// cleanupPause comes before a rare journey tries its cleanup again.
const cleanupPause = 30 * time.Second

// debts keeps the evaluator in step with the ledger's debts, and the ledger with those of probe check.
type debts struct {
	mu        sync.Mutex
	published []checks.Debt
	// adopted has the ids that came from the database. One that has been paid may still be there for a moment.
	adopted []string
	// copies are the debts of its fleet that a hub has stored.
	copies []checks.Debt
}

// Forgive ends the debts of a journey, which may have left the config. It reports whether there were any.
func (r *Runner) Forgive(journey string) bool {
	forgiven := r.ledger.Forgive(journey, r.compiled(journey))
	r.publishDebts()
	return len(forgiven) > 0
}

// Owes reports whether a write of the journey is still to be undone.
func (r *Runner) Owes(j *config.Journey) bool { return len(r.ledger.Owed(j.Journey)) > 0 }

// followUpWrites comes after each run of a journey that writes, also one that was dropped.
func (r *Runner) followUpWrites(j *config.Journey) {
	r.publishDebts()
	if r.Owes(j) && !r.IsQuarantined(j) {
		r.makeUpFor(j, cleanupPause)
	}
}

// hurryCleanups follows a start or a reload, which may have mended the cleanup of the chosen journeys.
func (r *Runner) hurryCleanups(isChosen func(*config.Journey) bool) {
	for _, d := range r.ledger.Debts() {
		if j := r.Journey(d.Journey); j != nil && !d.Orphaned && isChosen(j) {
			r.makeUpFor(j, 0)
		}
	}
}

// publishDebts tells the evaluator and the log if the ledger's debts have changed.
func (r *Runner) publishDebts() {
	r.debts.mu.Lock()
	defer r.debts.mu.Unlock()
	current := r.standingDebts()
	before := r.debts.published
	if len(current)+len(before) == 0 || reflect.DeepEqual(current, before) {
		return
	}
	for _, d := range notIn(before, current) {
		r.logger.Warn("a write is still to be undone", "journey", d.Journey, "step", d.Writes[0].Step, "reason", d.Reason)
	}
	for _, d := range notIn(current, before) {
		r.logger.Info("a debt has ended", "journey", d.Journey)
	}
	r.debts.published = current
	r.evaluator.SetDebts(current)
}

// notIn returns those of the debts that are not among the known ones.
func notIn(known, debts []checks.Debt) []checks.Debt {
	return slices.DeleteFunc(slices.Clone(debts), func(d checks.Debt) bool {
		return slices.ContainsFunc(known, func(other checks.Debt) bool { return other.ID == d.ID })
	})
}

// adoptDebts takes on what a probe check has left, once it has ended or must have been killed.
func (r *Runner) adoptDebts(ctx context.Context) {
	if !r.settings.Load().hasWrites {
		return
	}
	stored, _ := r.store.Debts(ctx) // a database in trouble is reported by its writer
	left := slices.DeleteFunc(stored, func(d checks.Debt) bool { return !d.OneOff || time.Now().Before(d.RunsUntil) })
	if r.takeOnDebts(left) {
		r.publishDebts()
		r.hurryCleanups(func(*config.Journey) bool { return true })
	}
}

// takeOnDebts reports whether any of the stored debts is new.
func (r *Runner) takeOnDebts(stored []checks.Debt) (anyNew bool) {
	r.debts.mu.Lock()
	defer r.debts.mu.Unlock()
	for _, d := range stored {
		if !slices.Contains(r.debts.adopted, d.ID) {
			r.debts.adopted = append(r.debts.adopted, d.ID)
			r.addDebt(d)
			anyNew = true
		}
	}
	return anyNew
}
