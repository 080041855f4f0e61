package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
)

// Agent passes on to the hubs of a fleet what the evaluator is given. Its methods must neither wait nor call the evaluator.
type Agent interface {
	// AddRun takes the place of the store's.
	AddRun(alerting.Run)
	NoteReadiness(service string, r alerting.Readiness)
	NotePostponed(journey string, until time.Time)
	// NoteIncidents gets the open incidents after each evaluation, and must not change them.
	NoteIncidents([]alerting.Incident)
	IsAlone() bool
}

func (e *Evaluator) addRun(run alerting.Run) {
	if e.agent != nil {
		e.agent.AddRun(run)
		return
	}
	e.store.AddRun(run)
}
