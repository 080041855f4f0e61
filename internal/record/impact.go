package record

import (
	"cmp"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/pick"
)

// SetImpact replaces the impact, as an operator's correction. It stands until probe sees worse than it has seen before.
func (e *Entry) SetImpact(impact alerting.Impact, now time.Time) {
	e.Impact, e.ImpactSetAt = impact, now
}

// ShownImpact is the present impact of an ongoing incident, and the worst of one that is over.
func (e Entry) ShownImpact() alerting.Impact {
	if e.IsOngoing() {
		return e.PresentImpact()
	}
	return e.WorstImpact()
}

// PresentImpact is the latest impact that the incident has had.
func (e Entry) PresentImpact() alerting.Impact { return e.ImpactAt(e.Latest().At) }

// WorstImpact is the worst impact that the incident has had.
func (e Entry) WorstImpact() alerting.Impact {
	_, worst := e.impacts(e.findings())
	return worst
}

// ImpactAt is the impact that the incident had at the time of one of its updates.
func (e Entry) ImpactAt(t time.Time) alerting.Impact {
	if e.isOnlyWatchedAt(t) {
		return ""
	}
	findings := e.findings()
	for len(findings) > 1 && findings[len(findings)-1].At.After(t) {
		findings = findings[:len(findings)-1]
	}
	then, _ := e.impacts(findings)
	return then
}

// isOnlyWatchedAt reports that probe had seen the outage end by then, and an operator had since said "monitoring".
// That reopens the incident, but does not say that the outage is back.
func (e Entry) isOnlyWatchedAt(t time.Time) bool {
	var automatic, latest Update
	for _, u := range e.Updates {
		if u.Automatic && !u.At.After(t) {
			automatic = u
		}
		if !u.Deleted && !u.At.After(t) && !u.At.Before(latest.At) {
			latest = u
		}
	}
	hasEnded := automatic.Automatic && automatic.Impact == ""
	return hasEnded && latest.Stage == alerting.Monitoring && !e.ImpactSetAt.After(automatic.At)
}

// impacts weighs probe's findings against an operator's word.
func (e Entry) impacts(findings []Update) (present, worst alerting.Impact) {
	present, worst = e.Impact, e.Impact
	setByOperator := !e.ImpactSetAt.IsZero()
	var worstSeen alerting.Impact
	for _, u := range findings {
		isNewWorst := u.Impact.Worse(worstSeen)
		if isNewWorst {
			worstSeen = u.Impact
		}
		if setByOperator && isNewWorst && u.At.After(e.ImpactSetAt) && u.Impact.Worse(present) {
			setByOperator = false
		}
		if !setByOperator {
			present = u.Impact
			worst = pick.Worse(worst, present)
		}
	}
	return present, worst
}

// findings lists probe's updates that have an impact and are not deleted. If all are deleted, the first still counts.
func (e Entry) findings() []Update {
	var findings []Update
	for _, u := range e.Updates {
		if u.Impact != "" && !u.Deleted {
			findings = append(findings, u)
		}
	}
	if len(findings) == 0 && e.Kind == Detected {
		return e.Updates[:min(1, len(e.Updates))]
	}
	return findings
}

// Heading is the title that customers see: an operator's, or else that of probe's update with the impact that is shown.
func (e Entry) Heading() string {
	shown := cmp.Or(e.ShownImpact(), e.WorstImpact())
	var latest, fitting string
	for _, u := range e.findings() {
		latest = u.Title
		if u.Impact == shown {
			fitting = u.Title
		}
	}
	return cmp.Or(e.Title, fitting, latest)
}
