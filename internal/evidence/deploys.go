package evidence

import (
	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/evidence/diagnosis"
)

// deploys sets the markers that bear on an incident beside the course of its trouble.
func (in *Investigator) deploys(i alerting.Incident, q *inquiry) diagnosis.Deploys {
	if in.options.Deploys == nil {
		return diagnosis.Deploys{}
	}
	facts := in.options.Deploys(q.service, q.journey)
	if i.Recurrences > 0 {
		facts.FirstEpisode = i.Since
	}
	if j := in.journeys[q.journey]; j != nil {
		facts.PassesSince = j.passes
	}
	return facts
}
