// Package diagnosis turns what was observed during an incident into a short ranked list of findings.
//
// Each rule is a pure function with one idea. It states only what the facts show, and otherwise says nothing. To add
// one, write it, list it in rules, and give its code a place in ranking.go.
package diagnosis

import (
	"cmp"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/secret"
)

// statement is one thing that a rule says: a finding, a cause that it rules out, or a gap in what is known.
type statement struct {
	code, text string
	kind       statementKind
	// subject and incidentID are those of [alerting.Finding].
	subject, incidentID string
}

type statementKind int

const (
	finding statementKind = iota
	description
	ruledOut
	gap
)

func found(code, text string) []statement {
	return []statement{{code: code, text: text, kind: finding}}
}
func excluded(code, text string) []statement {
	return []statement{{code: code, text: text, kind: ruledOut}}
}
func notKnown(text string) []statement { return []statement{{text: text, kind: gap}} }

// described is a finding that is too weak to be a cause, though its code can be one.
func described(code, text string) []statement {
	return []statement{{code: code, text: text, kind: description}}
}

var rules = []func(Facts) []statement{
	turnedAway,
	dryRunIgnored, unreachable, wrongAnswer, deadline, shedding,
	pageTroubles, serverSays, whoMadeIt, answerChanged, addressChanged, cutShort, cached, clockOff,
	phaseGrew, bodyGrew, serverTiming,
	limits, slowDependencies, goroutinePileUp,
	whichPods, podsDropping, restarts, rollout, readinessAnswered,
	deployBefore, deployAfter,
	failuresShare, changedAtOnset, rhythm, slowClimb, sameAsEarlier, failureChanged,
}

const mostFindings = 7

// Explain applies every rule.
func Explain(f Facts) *alerting.Evidence {
	evidence := &alerting.Evidence{
		Findings: []alerting.Finding{},
		RuledOut: []alerting.Finding{},
		Gaps:     append([]string{}, f.Signals.Gaps...),
	}
	var findings []statement
	for _, rule := range rules {
		for _, s := range rule(f) {
			switch s.kind {
			case finding, description:
				findings = append(findings, s)
			case ruledOut:
				evidence.RuledOut = append(evidence.RuledOut, alerting.Finding{Code: s.code, Text: s.text})
			case gap:
				evidence.Gaps = append(evidence.Gaps, s.text)
			}
		}
	}
	findings = slices.DeleteFunc(findings, f.repeatsFailure)
	slices.SortStableFunc(findings, func(a, b statement) int { return cmp.Compare(a.place(), b.place()) })
	findings = toldOnce(findings)
	for _, s := range findings[:min(len(findings), mostFindings)] {
		// Findings quote servers, and go to notifiers.
		evidence.Findings = append(evidence.Findings, alerting.Finding{
			Code: s.code, Text: secret.HidePersonal(s.text), Cause: s.isCause(),
			Subject: secret.HidePersonal(s.subject), IncidentID: s.incidentID,
		})
	}
	return evidence
}
