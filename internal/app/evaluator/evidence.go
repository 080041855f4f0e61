package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
)

// evidencePatience is how long a page waits for its evidence. Evidence is worked out from memory, in milliseconds.
const evidencePatience = time.Second

// Explanation is fresh evidence for one episode of an incident.
type Explanation struct {
	IncidentID string
	// Recurrences is the incident's count when it was explained, which tells its episodes apart.
	Recurrences int
	Evidence    *alerting.Evidence
}

// Question asks for the evidence of the open incidents. Its reader owns the list.
type Question struct {
	Open     []alerting.Incident
	answered chan struct{}
}

// Done lets the evaluation that asked go on. An incident that got no fresh evidence keeps what it has.
func (q Question) Done() { close(q.answered) }

// Questions receives one during each evaluation. Its one reader calls [Evaluator.AddEvidence] for each incident as soon as
// it is explained, so that a page need not go without because others took long. Then it calls [Question.Done].
func (e *Evaluator) Questions() <-chan Question { return e.questions }

// AddEvidence keeps evidence for the next announcement. It does not wait for the engine, which is busiest in a wide outage.
func (e *Evaluator) AddEvidence(x Explanation) {
	e.arrivedMu.Lock()
	defer e.arrivedMu.Unlock()
	e.arrived[x.IncidentID] = x
}

// takeEvidence returns what has arrived since it was last called.
func (e *Evaluator) takeEvidence() map[string]Explanation {
	e.arrivedMu.Lock()
	defer e.arrivedMu.Unlock()
	arrived := e.arrived
	e.arrived = map[string]Explanation{}
	return arrived
}

// awaitEvidence gives up after a moment, since a page without evidence is better than a late one.
// Evidence that comes later is used by the next evaluation.
func (e *Evaluator) awaitEvidence(open []alerting.Incident) {
	q := Question{Open: open, answered: make(chan struct{})}
	select {
	case e.questions <- q:
	default:
		return // the last question has not even been read
	}
	select {
	case <-q.answered:
	case <-time.After(evidencePatience):
	}
}

// receivedEvidence is the engine's [alerting.Explainer], so mu is held.
func (e *Evaluator) receivedEvidence(i alerting.Incident, _ time.Time) *alerting.Evidence {
	x := e.evidence[i.ID]
	if x.Recurrences != i.Recurrences {
		return nil // it is about an earlier episode
	}
	return x.Evidence
}
