package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/goroutines/wakeup"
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

// Questions receives the open incidents during each evaluation. Its one reader owns each list, and answers it with
// [Evaluator.SetEvidence].
func (e *Evaluator) Questions() <-chan []alerting.Incident { return e.questions }

// SetEvidence answers a question. An incident that it leaves out keeps the evidence that it has.
func (e *Evaluator) SetEvidence(explanations []Explanation) {
	e.mu.Lock()
	for _, x := range explanations {
		e.evidence[x.IncidentID] = x
	}
	e.mu.Unlock()
	wakeup.Send(e.answered)
}

// awaitEvidence gives up after a moment, since a page without evidence is better than a late one.
// An answer that comes later is used by the next evaluation.
func (e *Evaluator) awaitEvidence(open []alerting.Incident) {
	select {
	case <-e.answered: // it was for an earlier question
	default:
	}
	select {
	case e.questions <- open:
	default:
		return // the last question has not even been read
	}
	select {
	case <-e.answered:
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
