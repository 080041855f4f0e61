package standby

import (
	"time"

	"github.com/probe/probe/internal/fleet/lease"
)

// Fitness says how well a hub could do the holder's job. A hub leaves the lease to a live one with a lower number.
// The numbers cross the bus, so they never change.
type Fitness int

// The degrees of fitness, from best to worst.
const (
	Fit         Fitness = 0
	Unreachable Fitness = 10 // none of its notifications arrive
	Behind      Fitness = 20 // far behind the stream, or still starting
	Stuck       Fitness = 30 // it does not evaluate
)

// String completes "The hub is".
func (f Fitness) String() string {
	switch {
	case f <= Fit:
		return "fit"
	case f <= Unreachable:
		return "unable to reach its notifiers"
	case f <= Behind:
		return "behind the stream"
	}
	return "stuck"
}

const (
	behindAfter      = 10 * time.Second
	unreachableAfter = 20 * time.Second
	// A standby calls no notifier, so it cannot know that they are back. It is given another chance after this long.
	unreachableFor = 10 * time.Minute
)

func (h *Hub) measureFitness() Fitness {
	fitness := h.parts.Fitness()
	var failingSince time.Time
	hasSentAll := h.IsNotifying()
	for _, d := range h.parts.Outbox.Status() {
		hasSentAll = hasSentAll && (d.Queued == 0 || d.Permanent)
		// A notifier that refuses would refuse any hub.
		isFailing := d.Queued > 0 && !d.FailingSince.IsZero() && !d.Permanent && !d.Removed
		if isFailing && (failingSince.IsZero() || d.FailingSince.Before(failingSince)) {
			failingSince = d.FailingSince
		}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	r, now := &h.roster, time.Now()
	r.measuredAt, r.hasSentAll = now, hasSentAll
	if !failingSince.IsZero() {
		r.failedAt = now
	}
	if fitness != Behind || h.lease.CutFor() > 0 {
		r.keptUpAt = now
	}
	// After a cut every hub is behind for a moment, which must not move the lease.
	if fitness == Behind && h.tenure != "" && now.Sub(r.keptUpAt) < behindAfter {
		fitness = Fit
	}
	// What arrived elsewhere just before was part of the same page.
	othersWork := r.deliveredAt.After(failingSince.Add(-unreachableAfter / 2))
	if h.IsNotifying() && !failingSince.IsZero() && now.Sub(failingSince) >= unreachableAfter && !othersWork {
		r.unreachableAt = now
	}
	if r.unreachableAt.After(r.deliveredAt) && now.Sub(r.unreachableAt) < unreachableFor {
		fitness = max(fitness, Unreachable)
	}
	if r.heldSince.IsZero() || h.lease.Tenure() == "" || h.IsNotifying() {
		r.heldSince = now
	}
	if now.Sub(r.heldSince) > lease.HoldFor {
		fitness = Stuck
	}
	return fitness
}

// reachesNotifiers reports whether this hub has sent what another could not. If it has failed too, the notifier is to blame.
func (r *roster) reachesNotifiers() bool {
	return r.hasSentAll && (r.failedAt.IsZero() || time.Since(r.failedAt) >= unreachableFor)
}

// wantsLease goes by the fitness that the others have been told, so that all come to the same answer.
func (h *Hub) wantsLease() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	own := h.roster.own.Fitness
	if time.Since(h.roster.measuredAt) > lease.HoldFor {
		own = Stuck // even the measuring is
	}
	for _, p := range h.roster.others {
		if p.isLive() && !p.IsCutOff && p.Fitness < own {
			return false
		}
	}
	return h.listings > 0
}
