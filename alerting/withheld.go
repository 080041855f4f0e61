package alerting

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/internal/pick"
)

// These entries of a timeline are read again when two hubs' copies of an incident are merged.
const (
	waitsForOperator = "the status page waits for an operator"
	publishedBy      = "published to customers by "
)

// neverPublished is the detail of an incident that ends while it may be only probe's, and so can no longer be published.
const neverPublished = `Customers were not told of an outage. If they were affected, tell them with "probe incident post".`

// notApproved is the detail of an incident that ends while it waits for approval.
func notApproved(id string) string {
	return `Customers were not told. To put the incident in the status page's history, run "probe incident publish ` + id + `".`
}

// splitImpact returns the impact that customers are told of, and the one that they would be told of if an operator published it.
func (e *Engine) splitImpact(s *serviceState, inMaintenance bool, now time.Time) (public, withheld Impact) {
	if s.isRetracted() {
		return "", ""
	}
	impact := s.impact(inMaintenance, now)
	if slices.ContainsFunc(s.journeys, (*journeyState).awaitsBadRun) {
		impact = pick.Worse(impact, s.recordedImpact()) // what was published before the window has not been seen to end
	}
	switch {
	case e.awaitsApproval(s):
		if inMaintenance {
			impact = ""
		}
		if s.incident != nil && !s.incident.Held() {
			impact = pick.Worse(impact, s.incident.Withheld)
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
	if !t.AwaitsApproval() {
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
		t.note(now, waitsForOperator)
	case impact == "" && t.Verdict.Severity() == Critical:
		t.note(now, "the status page no longer waits")
	}
	t.Withheld = impact
	if impact == "" {
		t.WithheldSince = time.Time{}
	}
	t.changed = true
}

// Publish tells customers of an outage that was [Incident.Withheld] from them. It reports whether an open incident
// with that id was waiting for it.
func (e *Engine) Publish(id, by string, now time.Time) bool {
	t := e.find(id)
	if t == nil || t.Withheld == "" {
		return false
	}
	t.approve(by, now)
	if !t.Held() {
		t.Detail = t.waitingDetail()
	}
	return true
}

// PublishResolved is [Engine.Publish] for an incident, as it is stored, that ended while it waited for approval.
func (e *Engine) PublishResolved(i Incident, by string, now time.Time) bool {
	if !i.Resolved() || !i.AwaitsApproval() || e.find(i.ID) != nil {
		return false
	}
	t := &tracked{Incident: i}
	// The engine's own copies may be stored again, and must not undo this.
	if at := slices.IndexFunc(e.closing, func(closing *tracked) bool { return closing.ID == i.ID }); at >= 0 {
		t = e.closing[at]
	}
	t.approve(by, now)
	if t.Detail == notApproved(t.ID) {
		t.Detail = ""
	}
	if e.recent[t.Subject].ID == t.ID {
		e.recent[t.Subject] = t.Incident
	}
	e.pending.Incidents = append(e.pending.Incidents, t.Incident)
	return true
}

// AwaitsApproval reports whether the latest episode is withheld only because of [Options.Review].
// Its runs have counted towards uptime, so it can be published even after its end.
func (i Incident) AwaitsApproval() bool { return i.Withheld != "" && i.Refusal == "" }

func (t *tracked) approve(by string, now time.Time) {
	episode := t.LatestEpisode()
	if t.Impact == "" {
		t.ImpactSince = cmp.Or(t.WithheldSince, now.UTC())
	}
	t.Impact = t.Withheld
	t.Withheld, t.WithheldSince = "", time.Time{}
	episode.Impact, episode.ImpactSince = t.Impact, t.ImpactSince
	t.setLatestEpisode(episode)
	t.note(now, publishedBy+by)
	t.changed = true
}
