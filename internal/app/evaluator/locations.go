package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/internal/insider"
)

// These inputs are a hub's. They need [alerting.Options.ByLocation].

// SetStanding says how a location stands for some journeys, which the settings need not have yet.
func (e *Evaluator) SetStanding(location string, journeys []string, standing voters.Standing) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.Internal(insider.Key{}).SetStanding(location, journeys, standing, time.Now())
}

// ObserveFrom weighs a fresh run of run.Location, which has the agent's readiness and excuse.
// It hands the run as judged to keep, which is called under the lock, so that a retraction finds every run that was weighed
// before it. keep must only queue the run for the store.
func (e *Evaluator) ObserveFrom(run alerting.Run, keep func(alerting.Run)) alerting.Run {
	e.mu.Lock()
	defer e.mu.Unlock()
	run, urgent := e.engine.Internal(insider.Key{}).ObserveFrom(run, time.Now())
	keep(run)
	if urgent {
		wakeup.Send(e.wake)
	}
	return run
}

// ObserveLate is ObserveFrom for a run that comes too late to be weighed. It pages nobody.
func (e *Evaluator) ObserveLate(run alerting.Run, keep func(alerting.Run)) alerting.Run {
	e.mu.Lock()
	defer e.mu.Unlock()
	run = e.engine.Internal(insider.Key{}).ObserveLate(run, time.Now())
	keep(run)
	return run
}

// SetReadinessAt records a service's readiness as one location sees it.
func (e *Evaluator) SetReadinessAt(location, service string, r alerting.Readiness) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.Internal(insider.Key{}).SetReadinessAt(location, service, r, time.Now())
}

// PostponeAt says that a location holds a failing journey back on purpose, so that it keeps its vote until then.
func (e *Evaluator) PostponeAt(location, journey string, until time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.Internal(insider.Key{}).PostponeAt(location, journey, until)
}

// TakeLooks returns the extra runs that the locations should be asked for. Call it after each batch of runs, and after
// each evaluation.
func (e *Evaluator) TakeLooks() []voters.Look {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.engine.Internal(insider.Key{}).Looks()
}
