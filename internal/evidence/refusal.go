package evidence

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// followRefusal has the evidence worked out at once when an incident turns out to be more than a refusal of probe, since
// that pages again. If another journey is the reason, it returns an inquiry into that one.
func (in *Investigator) followRefusal(q *inquiry, i alerting.Incident, now time.Time) *inquiry {
	if q.refusal == i.Refusal {
		return q
	}
	q.refusal, q.explainedAt = i.Refusal, time.Time{}
	at := slices.IndexFunc(i.Journeys, func(t alerting.Trouble) bool {
		return t.Outcome == checks.Fail && !t.CheckIn && t.Failure != nil && t.Failure.Refusal == ""
	})
	if i.Refusal != "" || at < 0 || i.Journeys[at].Journey == q.journey {
		return q
	}
	return in.begin(i, i.Journeys[at].Journey, now)
}
