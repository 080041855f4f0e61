package alerting

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

// A job's verdict stands until its next check-in, which may be a day away, and keeps its service's incident open that long.
// So does a pause.
// This file keeps such an incident from swallowing the page for anything else that goes wrong meanwhile.

func (t Trouble) isBadJob() bool       { return t.CheckIn && t.Outcome != checks.Pass }
func (t Trouble) isBadWithSteps() bool { return !t.CheckIn && t.Outcome != checks.Pass }
func (t Trouble) failsWithSteps() bool { return !t.CheckIn && t.isFailing() }
func (t Trouble) isFailing() bool      { return t.Outcome == checks.Fail && !t.Paused }
func (t Trouble) lingers() bool        { return t.isBadJob() || t.Paused }
func (t Trouble) isUnpaged() bool      { return t.Unpaged && t.isFailing() }

// OnlyCheckIns reports whether the incident is about jobs alone: it has no journey with steps, or those have recovered
// and a job keeps it open.
func (i Incident) OnlyCheckIns() bool {
	if slices.ContainsFunc(i.Journeys, Trouble.isBadJob) {
		return !slices.ContainsFunc(i.Journeys, Trouble.isBadWithSteps)
	}
	hasSteps := func(t Trouble) bool { return !t.CheckIn }
	return len(i.Journeys) > 0 && i.Verdict != AtRisk && !slices.ContainsFunc(i.Journeys, hasSteps)
}

// inOutage reports whether the service has an incident that is about more than its jobs.
func (s *serviceState) inOutage() bool {
	return s.incident != nil && !s.incident.OnlyCheckIns() && !s.incident.Minority
}

// markUnpaged finds the failures that have begun since the incident's journeys were as in before, and that need a page of
// their own: that of any job, and the first among journeys with steps while a job or a pause keeps the incident open.
// So does the outage of one address that has spread to all.
func (t *tracked) markUnpaged(before []Trouble, now time.Time) {
	mayBeNews := func(trouble Trouble) bool { return trouble.CheckIn || trouble.Paused || trouble.Addresses.hasSpread() }
	if len(t.Told) == 0 || !slices.ContainsFunc(t.Journeys, mayBeNews) && !slices.ContainsFunc(before, mayBeNews) {
		return
	}
	former := make(map[string]Trouble, len(before))
	for _, trouble := range before {
		former[trouble.Journey] = trouble
	}
	newOutage := slices.ContainsFunc(before, Trouble.lingers) && !slices.ContainsFunc(before, Trouble.failsWithSteps)
	var first, rest []Trouble // messages show only the first few
	for _, trouble := range t.Journeys {
		was := former[trouble.Journey]
		hasBegun := trouble.isFailing() && !was.isFailing() && (trouble.CheckIn || newOutage)
		hasSpread := trouble.Addresses.hasSpread() && !was.Addresses.hasSpread()
		isNews := hasBegun || hasSpread
		trouble.Unpaged = isNews || was.Unpaged && trouble.isFailing()
		switch {
		case hasSpread:
			t.lapseAcknowledgement(trouble.Journey+" now fails at every address", now)
			first = append(first, trouble)
		case hasBegun:
			t.lapseAcknowledgement(trouble.Journey+" has begun to fail", now)
			first = append(first, trouble)
		default:
			rest = append(rest, trouble)
		}
	}
	t.Journeys = slices.Concat(first, rest)
}

func (t *tracked) hasUnpaged() bool { return slices.ContainsFunc(t.Journeys, Trouble.isUnpaged) }

// notePaged is called once every destination has been paged for the unpaged failures.
func (t *tracked) notePaged() {
	t.Journeys = slices.Clone(t.Journeys) // copies of the incident share the slice
	for i := range t.Journeys {
		t.Journeys[i].Unpaged = false
	}
}

// verdictOfSteps is the service's verdict without its jobs.
func (s *serviceState) verdictOfSteps(now time.Time) Verdict {
	worst := Healthy
	for _, j := range s.journeys {
		if v := j.verdict(now); !j.CheckIn && v.Worse(worst) {
			worst = v
		}
	}
	return worst
}

func (j *journeyState) hasSteps() bool       { return !j.CheckIn }
func (j *journeyState) failsWithSteps() bool { return !j.CheckIn && j.isFailing() }
