package runner

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
)

// Dry runs are held back mostly while their server fails. If such runs were simply left out, a total outage of a matrix
// would show as a few failures among many old passes. This file decides when a held run counts as failed.

// journeysToFailKind is more than one, since a journey that fails alone, such as a matrix's broken product, says nothing
// of the others.
const journeysToFailKind = 2

// heldRuns knows which kinds of dry run are failing. A kind is an endpoint or a written step, whose dry runs take turns.
// Its methods are safe for concurrent use.
type heldRuns struct {
	mu    sync.Mutex
	kinds map[string][]string // by journey, for those with a dry run
	// failed has, for each kind, the first journeys that have failed since any of that kind last passed.
	failed map[string][]string
	// dropped has the journeys whose scheduled run the scheduler has given up, until the runner accounts for them.
	dropped map[string]bool
}

// follow takes on the journeys of a new config.
func (h *heldRuns) follow(journeys []config.Journey) {
	kinds := map[string][]string{}
	for _, j := range journeys {
		if own := j.DryRunKinds(); len(own) > 0 {
			kinds[j.Name()] = own
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	failed := map[string][]string{}
	for _, own := range kinds {
		for _, kind := range own {
			failed[kind] = h.failed[kind]
		}
	}
	h.kinds = kinds
	h.failed = failed
	if h.dropped == nil {
		h.dropped = map[string]bool{}
	}
	maps.DeleteFunc(h.dropped, func(journey string, _ bool) bool { return kinds[journey] == nil })
}

func (h *heldRuns) noteOutcome(r checks.Result) {
	if r.Target != "" {
		return // one pod does not speak for the service
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, kind := range h.kinds[r.Journey] {
		failed := h.failed[kind]
		switch {
		case r.Outcome != checks.Fail || r.Failure.Class == checks.ClassProof || r.Failure.Class == checks.ClassCleanup:
			h.failed[kind] = nil
		case len(failed) < journeysToFailKind && !slices.Contains(failed, r.Journey):
			h.failed[kind] = append(failed, r.Journey)
		}
	}
}

// kindIsFailing reports whether one of the journey's kinds of dry run is failing.
func (h *heldRuns) kindIsFailing(journey string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.kinds[journey], func(kind string) bool { return len(h.failed[kind]) == journeysToFailKind })
}

// noteDropped is called with the scheduler's lock held, so it only takes a note.
func (h *heldRuns) noteDropped(journey string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.kinds[journey] != nil {
		h.dropped[journey] = true
	}
}

func (h *heldRuns) takeDropped() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	journeys := slices.Sorted(maps.Keys(h.dropped))
	clear(h.dropped)
	return journeys
}

// accountForDropped deals with the scheduled runs that the ledger has put off until the scheduler gave them up.
func (r *Runner) accountForDropped() {
	for _, name := range r.held.takeDropped() {
		if j := r.Journey(name); j != nil {
			r.accountForHeld(j, true, false)
		}
	}
}

// accountForHeld makes up for a run that was held back, and stores it as failed if it would very likely have failed.
func (r *Runner) accountForHeld(j *config.Journey, scheduled, failsElsewhere bool) {
	r.makeUpFor(j, 30*time.Second) // by then a write that was in doubt has shown
	_, offline := r.settings.Load().Controls.Down()
	if !scheduled || offline {
		return
	}
	if !failsElsewhere && !r.evaluator.IsFailing(j.Name()) && !r.held.kindIsFailing(j.Name()) {
		return
	}
	observed := r.evaluator.Observe(checks.Result{
		Journey:   j.Name(),
		StartedAt: time.Now(),
		Trigger:   checks.Scheduled,
		Location:  r.Config().Location,
		Outcome:   checks.Fail,
		Failure: &checks.Failure{
			Step:    j.Plan()[0].Name,
			Class:   checks.ClassHeld,
			Message: "not sent, since dry runs like this one are failing and each could be a write; it counts as failed",
		},
	}, false)
	r.askForExtraRuns(observed.ExtraRuns)
}
