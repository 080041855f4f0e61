package alerting

import (
	"cmp"
	"slices"

	"github.com/probe/probe/checks"
)

// worstOutcome is the worst that a journey has been in the present episode, given its former and its present trouble.
func (t *tracked) worstOutcome(former, present Trouble) checks.Outcome {
	if former.Worst == checks.Fail && !t.isOfEarlierEpisode(former) {
		return checks.Fail
	}
	return present.Outcome
}

// sumUp titles an episode that has ended by all its journeys. Until then, the title names only those that are still in trouble.
func (t *tracked) sumUp() {
	past := t.Incident
	past.Journeys = slices.DeleteFunc(slices.Clone(t.Journeys), t.isOfEarlierEpisode)
	for i, trouble := range past.Journeys {
		past.Journeys[i].Outcome = cmp.Or(trouble.Worst, checks.Pass)
	}
	had := func(outcome checks.Outcome) bool {
		return slices.ContainsFunc(past.Journeys, func(trouble Trouble) bool { return trouble.Outcome == outcome })
	}
	switch {
	case len(past.Journeys) == 1 && !t.wasPaused:
		return
	case had(checks.Fail) && past.Verdict.Severity() != Critical:
		past.Verdict = Failing
	case !had(checks.Fail) && !had(checks.Slow):
		return
	}
	t.Title = headline(past)
	if t.Recurrences > 0 {
		t.recordEpisode()
	}
}
