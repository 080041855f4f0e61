package operator

import (
	"context"
	"sync"
	"time"

	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/planned"
)

// windowsKept is how long a window stays in memory after its end, for a job that began in it and checks in much later.
const windowsKept = 7 * 24 * time.Hour

// Plans has the operators' pauses and maintenance windows, and keeps the store and the evaluator in step with them.
// Its methods are safe for concurrent use.
type Plans struct {
	store Store

	// Nothing may evaluate while mu is held, since a reload takes it during an evaluation.
	mu        sync.Mutex
	evaluator *evaluator.Evaluator
	config    *config.Config
	// isFromHub, on an agent, tells the pauses that it only obeys from those that were made on it.
	isFromHub func(id string) bool
	pauses    []planned.Pause
	windows   []planned.Window // replaced and never changed, since the evaluator shares it
}

// LoadPlans carries on from the store. The plans have no effect before Start.
func LoadPlans(ctx context.Context, db Store) (*Plans, error) {
	pauses, err := db.Pauses(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	windows, err := db.Windows(ctx, time.Now().Add(-windowsKept))
	if err != nil {
		return nil, err
	}
	return &Plans{store: db, pauses: pauses, windows: windows, isFromHub: func(string) bool { return false }}, nil
}

// ObeyHub keeps operators from ending, on an agent, the pauses that a hub has made.
func (p *Plans) ObeyHub(isFromHub func(pauseID string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isFromHub = isFromHub
}

// IsHubsPause reports whether a pause is one that an agent only obeys, and cannot end.
func (a *Actions) IsHubsPause(id string) bool {
	p := a.options.Plans
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.isFromHub(id)
}

// Start gives the plans to an evaluator, which must not have evaluated yet.
func (p *Plans) Start(e *evaluator.Evaluator, c *config.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.evaluator = e
	p.config = c
	p.publishPauses()
	e.SetWindows(p.windows)
}

// Configure takes on a new config. It comes before the runner gets that, so that a new journey of a paused matrix never runs.
func (p *Plans) Configure(c *config.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.config = c
	p.publishPauses()
}

// isAbout reports whether two times differ by no more than a request that is sent twice makes them.
func isAbout(a, b time.Time) bool { return a.Sub(b).Abs() < time.Minute }
