package alerting

import (
	"slices"
	"time"
)

// neverPublished is the detail of an incident that ends while it is withheld, and so can no longer be published.
const neverPublished = `Customers were not told of an outage. If they were affected, tell them with "probe incident post".`

// publicImpact is the impact that customers are told of. While an outage is withheld, that is slowness at most.
func (s *serviceState) publicImpact(now time.Time) Impact {
	if !s.withholds() {
		return s.impact(now)
	}
	if slices.ContainsFunc(s.journeys, func(j *journeyState) bool { return j.verdict(now) == Degraded }) {
		return Slowness
	}
	return ""
}

// withheldImpact is the outage that customers would be told of, if an operator published it.
func (s *serviceState) withheldImpact(now time.Time) Impact {
	if impact := s.impact(now); s.withholds() && impact.Worse(Slowness) {
		return impact
	}
	return ""
}

// withhold records the impact that waits for an operator, or that none does any more.
func (t *tracked) withhold(impact Impact, now time.Time) {
	if impact == t.Withheld {
		return
	}
	switch {
	case t.Withheld == "":
		t.note(now, "the status page waits for an operator")
	case impact == "" && t.Verdict.Severity() == Critical:
		t.note(now, "the status page no longer waits")
	}
	t.Withheld = impact
	t.changed = true
}

// Publish tells customers of an outage that was [Incident.Withheld] from them. It reports whether an open incident
// with that id was waiting for it.
func (e *Engine) Publish(id, by string, now time.Time) bool {
	t := e.find(id)
	if t == nil || t.Withheld == "" {
		return false
	}
	if t.Impact == "" {
		t.ImpactSince = t.LatestEpisode().Since
		if t.wasSuppressed {
			t.ImpactSince = now.UTC()
		}
	}
	t.Impact, t.Withheld = t.Withheld, ""
	t.Detail = t.refusalDetail()
	if t.Recurrences > 0 {
		t.recordEpisode()
	}
	t.note(now, "published to customers by "+by)
	t.changed = true
	return true
}
