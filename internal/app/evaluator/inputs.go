package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

// Observed is what a run has led to.
type Observed struct {
	Run alerting.Run
	// Failing says that the journey's failures amount to an outage.
	Failing   bool
	ExtraRuns []alerting.ExtraRun
}

// Observe weighs a run and stores it. ownNetwork says that it failed because of probe's own network.
func (e *Evaluator) Observe(result checks.Result, ownNetwork bool) (observed Observed) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var urgent bool
	observed.Run, urgent = e.engine.Observe(result, ownNetwork, time.Now())
	e.addRun(observed.Run) // under the lock, so that a retraction finds every run that was weighed before it
	observed.Failing = e.engine.IsFailing(result.Journey)
	observed.ExtraRuns = e.engine.ExtraRuns()
	if urgent {
		wakeup.Send(e.wake)
	}
	return observed
}

// NextAddress returns the address that a journey's next run should take out of turn, or "".
func (e *Evaluator) NextAddress(journey string, trigger checks.Trigger) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.engine.NextAddress(journey, trigger, time.Now())
}

// TakeExtraRuns returns the extra runs that have been asked for, and not yet returned.
func (e *Evaluator) TakeExtraRuns() []alerting.ExtraRun {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.engine.ExtraRuns()
}

// Postpone says that a failing journey is held back on purpose, so that it keeps its verdict until then.
func (e *Evaluator) Postpone(journey string, until time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.Postpone(journey, until)
	if e.agent != nil {
		e.agent.NotePostponed(journey, until)
	}
}

// SetCheckIn says where a journey that awaits check-ins stands.
func (e *Evaluator) SetCheckIn(c alerting.CheckIn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.SetCheckIn(c)
}

// SetReadiness records a service's readiness.
func (e *Evaluator) SetReadiness(service string, r alerting.Readiness) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.SetReadiness(service, r, time.Now())
	if e.agent != nil {
		e.agent.NoteReadiness(service, r)
	}
}

// SetQuarantines replaces the quarantines in force, and names every journey that they stop.
func (e *Evaluator) SetQuarantines(quarantines []checks.Quarantine, stopped []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.SetQuarantines(quarantines, stopped, time.Now())
	wakeup.Send(e.wake)
}

// SetDebts replaces the debts that stand.
func (e *Evaluator) SetDebts(debts []checks.Debt) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.SetDebts(debts)
	wakeup.Send(e.wake)
}

// Hurry asks for an evaluation soon, and does not wait for it.
func (e *Evaluator) Hurry() { wakeup.Send(e.wake) }

// Acknowledge stops an incident's reminders, and evaluates. It reports whether that incident is open,
// and whether this was its acknowledgement or it had one already.
func (e *Evaluator) Acknowledge(incidentID, by string) (found, isFirst bool) {
	e.change(func(now time.Time) {
		var incident alerting.Incident
		incident, found = e.engine.Acknowledge(incidentID, by, now)
		isFirst = incident.AcknowledgedAt.Equal(now) && incident.AcknowledgedBy == by
	})
	return found, isFirst
}

// Publish tells customers of an outage that was withheld, and evaluates. It reports whether that incident was waiting.
func (e *Evaluator) Publish(incidentID, by string) (waited bool) {
	e.change(func(now time.Time) { waited = e.engine.Publish(incidentID, by, now) })
	return waited
}

// PublishResolved is Publish for a stored incident that ended while it waited for approval.
func (e *Evaluator) PublishResolved(i alerting.Incident, by string) (waited bool) {
	e.change(func(now time.Time) { waited = e.engine.PublishResolved(i, by, now) })
	return waited
}

// Silence adds a silence, and evaluates. It returns the silence with its id.
func (e *Evaluator) Silence(s alerting.Silence) (added alerting.Silence) {
	e.change(func(now time.Time) { added = e.engine.Silence(s, now) })
	return added
}

// Unsilence ends a silence, and evaluates. It reports whether that silence was in force.
func (e *Evaluator) Unsilence(id string) (found bool) {
	e.change(func(now time.Time) { found = e.engine.Unsilence(id, now) })
	return found
}

// change edits the engine and evaluates, so that an operator sees the effect as soon as the action is confirmed.
func (e *Evaluator) change(edit func(now time.Time)) {
	e.Together(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		edit(time.Now())
	})
}
