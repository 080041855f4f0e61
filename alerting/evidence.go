package alerting

import (
	"slices"
	"time"
)

// Evidence is what was found out about an incident. Its JSON form is what the store keeps and the API shows.
type Evidence struct {
	// Findings are ranked. The first is the likely cause if its Cause is set; otherwise none was found.
	Findings []Finding `json:"findings"`
	RuledOut []Finding `json:"ruled_out"`
	// Gaps say what could not be looked at, and how to change that.
	Gaps []string `json:"gaps"`
	// TraceURL links to the trace of a failing run.
	TraceURL string `json:"trace_url,omitempty"`
	// Screenshot says that a failing run has one.
	Screenshot bool `json:"screenshot,omitempty"`
	// Gathering says that more is on its way.
	Gathering bool      `json:"gathering"`
	At        time.Time `json:"at"`
	// Journey is the one that was looked into. Signature is a digest of how it fails, without figures or ids.
	Journey   string `json:"journey,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// Finding is one observation, with its figures.
type Finding struct {
	// Code is stable, for programs.
	Code string `json:"code"`
	Text string `json:"text"`
	// Cause marks a finding that could explain the incident, as against one that only describes it.
	Cause bool `json:"cause"`
	// Subject is set if the finding blames one value, as in "x-version 2.4.1".
	Subject string `json:"subject,omitempty"`
	// IncidentID is set if the finding is about another incident.
	IncidentID string `json:"incident_id,omitempty"`
}

// LikelyCause returns the leading finding, if it is a cause. ev may be nil.
func (ev *Evidence) LikelyCause() (Finding, bool) {
	if ev == nil || len(ev.Findings) == 0 || !ev.Findings[0].Cause {
		return Finding{}, false
	}
	return ev.Findings[0], true
}

// Explainer returns what is known about an open incident, or nil to keep the evidence that the incident has.
// It must not block.
type Explainer func(i Incident, now time.Time) *Evidence

func (e *Engine) explain(t *tracked, now time.Time) {
	if e.explainer == nil || t.Held() {
		return
	}
	fresh := e.explainer(t.Incident, now)
	if fresh == nil {
		return
	}
	old := t.Evidence
	t.changed = t.changed || !sameFindings(old, fresh)
	t.Evidence = fresh
	t.followCause(old, now)
}

// sameFindings ignores the figures, since a figure that moves is not worth an edit of its own.
func sameFindings(old, fresh *Evidence) bool {
	if old == nil || old.Gathering != fresh.Gathering || old.Signature != fresh.Signature || len(old.Gaps) != len(fresh.Gaps) {
		return false
	}
	sameCode := func(a, b Finding) bool { return a.Code == b.Code }
	return slices.EqualFunc(old.Findings, fresh.Findings, sameCode) && slices.EqualFunc(old.RuledOut, fresh.RuledOut, sameCode)
}

// endGathering marks the evidence as final, since what is gathered after an episode says nothing about that episode.
func (t *tracked) endGathering() {
	if t.Evidence != nil && t.Evidence.Gathering {
		final := *t.Evidence
		final.Gathering = false
		t.Evidence = &final
	}
}
