package evaluator

import (
	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
)

// observation is what the public record needs of an evaluation.
func (e *Evaluator) observation(changes alerting.Changes, snapshot *Snapshot) record.Observation {
	o := record.Observation{Open: snapshot.incidents, Service: e.Service, Maintenance: e.Maintenance()}
	for _, i := range changes.Incidents {
		if i.Resolved() {
			o.Past = append(o.Past, i)
		}
	}
	return o
}
