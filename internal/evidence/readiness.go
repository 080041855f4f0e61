package evidence

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/readiness"
)

// followBadRuns notes the pods whenever the inquiry's journey has had a new bad run.
func (in *Investigator) followBadRuns(q *inquiry) {
	j := in.journeys[q.journey]
	if j == nil || len(j.bad) == 0 {
		return
	}
	if at := j.bad[len(j.bad)-1].startedAt; !at.Equal(q.badAt) {
		q.badAt = at
		q.podsWhenBad = in.pods(q.service)
	}
}

// answersWhenBad gives the pods the readiness answers that they gave while customers waited. A quick answer from
// after the recovery would otherwise pass for readiness that is blind to the outage.
func (q *inquiry) answersWhenBad(f diagnosis.Facts, paired alerting.Readiness) []readiness.Pod {
	notReady := paired.State == alerting.Unready || paired.State == alerting.Unknown
	if f.Inspected && !notReady {
		return f.Pods // they were asked as the incident opened
	}
	answered := make(map[string]time.Duration, len(q.podsWhenBad))
	for _, p := range q.podsWhenBad {
		if p.Ready && !notReady {
			answered[p.Name] = p.Answered
		}
	}
	pods := slices.Clone(f.Pods)
	for at, p := range pods {
		pods[at].Answered = answered[p.Name]
	}
	return pods
}
