package alerting

import (
	"slices"
	"time"
)

// neverPublished is the detail of an incident that ends while it is withheld, and so can no longer be published.
const neverPublished = `Customers were not told of an outage. If they were affected, tell them with "probe incident post".`

// splitImpact returns the impact that customers are told of, and the one that they would be told of if an operator published it.
func (e *Engine) splitImpact(s *serviceState, inMaintenance bool, now time.Time) (public, withheld Impact) {
	if s.isRetracted() {
		return "", ""
	}
	impact := s.impact(inMaintenance, now)
	if slices.ContainsFunc(s.journeys, (*journeyState).awaitsBadRun) {
		impact = worseOf(impact, s.recordedImpact()) // what was published before the window has not been seen to end
	}
	switch {
	case e.awaitsApproval(s):
		if inMaintenance {
			impact = ""
		}
		if s.incident != nil {
			impact = worseOf(impact, s.incident.Withheld)
		}
		return "", impact
	case !s.withholds() || !impact.Worse(Slowness):
		return impact, ""
	case slices.ContainsFunc(s.journeys, func(j *journeyState) bool { return j.verdict(now) == Degraded && !j.awaitsBadRun() }):
		return Slowness, impact
	}
	return "", impact
}

// awaitsApproval reports whether any trouble of the service would wait for an operator. Once an episode is public, it stays so.
func (e *Engine) awaitsApproval(s *serviceState) bool {
	return e.review && s.OnStatusPage && s.recordedImpact() == ""
}

// waitingDetail says what an incident waits for an operator to do, if anything.
func (t *tracked) waitingDetail() string {
	if t.Refusal != "" || t.Withheld == "" {
		return t.refusalDetail()
	}
	return "Customers have not been told, since the status page waits for approval. To tell them, run \"probe incident publish " +
		t.ID + "\", or press Publish."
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
	t.Detail = t.waitingDetail()
	if t.Recurrences > 0 {
		t.recordEpisode()
	}
	t.note(now, "published to customers by "+by)
	t.changed = true
	return true
}
