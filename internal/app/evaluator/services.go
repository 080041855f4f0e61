package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
)

// The status of services is not in the snapshot. It changes with every run, and copying it for 100,000 journeys at each
// evaluation would be waste while nobody looks. These methods copy what is asked for, when it is asked for.

// Services returns every service as it stands.
func (e *Evaluator) Services() []alerting.ServiceStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.engine.Services(time.Now())
}

// Survey returns every service's verdict, and whether a search finds it.
func (e *Evaluator) Survey(search string) []alerting.ServiceVerdict {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.engine.Survey(search, time.Now())
}

// Service returns one service as it stands.
func (e *Evaluator) Service(name string) (alerting.ServiceStatus, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.engine.Service(name, time.Now())
}

// IsFailing reports whether a journey's failures amount to an outage.
func (e *Evaluator) IsFailing(journey string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.engine.IsFailing(journey)
}
