package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
)

// quarantines keeps the evaluator and the store in step with the ledger.
type quarantines struct {
	mu        sync.Mutex
	published []checks.Quarantine
	// released has the ids that may still be in the database for a moment, and must not be adopted from it again.
	released []string
}

// IsQuarantined reports whether a quarantine stops the journey.
func (r *Runner) IsQuarantined(j *config.Journey) bool {
	_, held := r.ledger.Holding(j.Journey)
	return held
}

// Release lifts the quarantines of a journey, which may have left the config. It reports whether there were any.
func (r *Runner) Release(journey string) bool {
	r.quarantines.mu.Lock()
	defer r.quarantines.mu.Unlock()
	released := r.ledger.Release(journey, r.compiled(journey))
	for _, q := range released {
		r.quarantines.released = append(r.quarantines.released, q.ID)
		r.store.ReleaseQuarantine(q.ID)
	}
	r.publish(r.ledger.Quarantines())
	return len(released) > 0
}

// compiled is nil for a journey that is not in the config.
func (r *Runner) compiled(journey string) *checks.Journey {
	if j := r.Journey(journey); j != nil {
		return j.Journey
	}
	return nil
}

// publishQuarantines tells the evaluator if the ledger's quarantines have changed.
func (r *Runner) publishQuarantines() {
	r.quarantines.mu.Lock()
	defer r.quarantines.mu.Unlock()
	current := r.ledger.Quarantines()
	same := func(a, b checks.Quarantine) bool { return a.ID == b.ID && a.Reason == b.Reason }
	if !slices.EqualFunc(current, r.quarantines.published, same) {
		r.publish(current)
	}
}

// republishQuarantines follows a change of config, after which the same quarantines may stop other journeys.
func (r *Runner) republishQuarantines() {
	r.quarantines.mu.Lock()
	defer r.quarantines.mu.Unlock()
	r.publish(r.ledger.Quarantines())
}

// publish gives the quarantines to the store and the evaluator. The caller holds r.quarantines.mu.
func (r *Runner) publish(current []checks.Quarantine) {
	// The run that caused a quarantine queues it too, but perhaps later than its page. A crash in between would lose it.
	for _, q := range current {
		r.store.SaveQuarantine(q)
	}
	var stopped []string
	for name, j := range r.settings.Load().journeys {
		if r.IsQuarantined(j) {
			stopped = append(stopped, name)
		}
	}
	r.quarantines.published = current
	r.evaluator.SetQuarantines(current, stopped)
}

// AdoptFromCheck takes on the quarantines and the debts that probe check records in the database, until ctx ends.
func (r *Runner) AdoptFromCheck(ctx context.Context) {
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		stored, _ := r.store.Quarantines(ctx) // a database in trouble is reported by its writer
		r.adopt(stored)
		r.followFleet()
		r.publishQuarantines()
		r.adoptDebts(ctx)
	}
}

func (r *Runner) adopt(stored []checks.Quarantine) {
	r.quarantines.mu.Lock()
	defer r.quarantines.mu.Unlock()
	for _, q := range stored {
		if !slices.Contains(r.quarantines.released, q.ID) {
			r.ledger.Add(q)
		}
	}
}
