package evidence

import (
	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/evidence/diagnosis"
)

// deploys returns what sets the markers that bear on an incident beside the course of its trouble. There can be
// thousands, so that function needs no lock.
func (in *Investigator) deploys(i alerting.Incident, q *inquiry) func() diagnosis.Deploys {
	markersOf, service, journey := in.options.Deploys, q.service, q.journey
	var passes int
	if j := in.journeys[journey]; j != nil {
		passes = j.passes
	}
	return func() diagnosis.Deploys {
		if markersOf == nil || q.safety {
			return diagnosis.Deploys{}
		}
		facts := markersOf(service, journey)
		facts.PassesSince = passes
		if i.Recurrences > 0 {
			facts.FirstEpisode = i.Since
		}
		return facts
	}
}
