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
	// Gathering says that more is on its way.
	Gathering bool      `json:"gathering"`
	At        time.Time `json:"at"`
}

// Finding is one observation, with its figures.
type Finding struct {
	// Code is stable, for programs.
	Code string `json:"code"`
	Text string `json:"text"`
	// Cause marks a finding that could explain the incident, as against one that only describes it.
	Cause bool `json:"cause"`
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
	before, _ := old.LikelyCause()
	if cause, found := fresh.LikelyCause(); found && cause.Code != before.Code {
		t.note(now, "likely cause: "+cause.Text)
	}
	t.Evidence = fresh
}

// sameFindings ignores the figures, since a figure that moves is not worth an edit of its own.
func sameFindings(old, fresh *Evidence) bool {
	if old == nil || old.Gathering != fresh.Gathering || len(old.Gaps) != len(fresh.Gaps) {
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

// untoldCause reports a likely cause that the destination has not heard of, once the evidence is in.
func (t *tracked) untoldCause(told Told) bool {
	cause, found := t.Evidence.LikelyCause()
	return found && !t.Evidence.Gathering && !slices.Contains(told.Causes, cause.Code)
}
