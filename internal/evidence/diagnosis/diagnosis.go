// Package diagnosis turns what was observed during an incident into a short ranked list of findings.
//
// Each rule is a pure function with one idea. It states only what the facts show, and otherwise says nothing. To add
// one, write it, give its code a place in ranking, and list it in rules.
package diagnosis

import (
	"cmp"
	"slices"

	"github.com/probe/probe/alerting"
)

// statement is one thing that a rule says: a finding, a cause that it rules out, or a gap in what is known.
type statement struct {
	code, text string
	kind       statementKind
}

type statementKind int

const (
	finding statementKind = iota
	ruledOut
	gap
)

func found(code, text string) []statement    { return []statement{{code, text, finding}} }
func excluded(code, text string) []statement { return []statement{{code, text, ruledOut}} }
func notKnown(text string) []statement       { return []statement{{text: text, kind: gap}} }

var rules = []func(Facts) []statement{
	dryRunIgnored, unreachable, wrongAnswer, deadline, shedding, proxyAnswer, phaseGrew, serverTiming,
	limits, slowDependencies, goroutinePileUp,
	whichPods, podsDropping, restarts, rollout, readinessAnswered,
	deployBefore, deployAfter,
}

// ranking puts what is specific, or upstream of the rest, first. The codes up to lastCause can be the likely cause;
// the others describe the failure.
var ranking = []string{
	"dry_run_ignored", "tls", "dns", "one_version", "one_node", "one_zone", "one_pod", "in_front", "restarts", "pods_dropping",
	"pool_exhausted", "descriptors_exhausted", "threads_exhausted", "slow_dependency", "breaker_open", "bulkhead_full",
	"signal", "server_timing",
	"cpu_saturated", "goroutines_piling_up", "rollout", "deploy",
	"wrong_answer", "connect", "slow_network", "no_healthy_upstream", lastCause,
	"deploy_then_recovery", "deploy_marked_late", "deploy_nearby", "deploy_since",
	"deadline", "hanging", "proxy_error", "every_pod", "some_pods", "readiness_blind", "slow_first_byte", "pod_dropped", "new_pods",
}

const (
	lastCause    = "load_shedding"
	mostFindings = 7
)

func rank(code string) int { return slices.Index(ranking, code) }

// Explain applies every rule.
func Explain(f Facts) *alerting.Evidence {
	evidence := &alerting.Evidence{
		Findings: []alerting.Finding{},
		RuledOut: []alerting.Finding{},
		Gaps:     append([]string{}, f.Signals.Gaps...),
	}
	for _, rule := range rules {
		for _, s := range rule(f) {
			switch s.kind {
			case finding:
				isCause := rank(s.code) <= rank(lastCause)
				evidence.Findings = append(evidence.Findings, alerting.Finding{Code: s.code, Text: s.text, Cause: isCause})
			case ruledOut:
				evidence.RuledOut = append(evidence.RuledOut, alerting.Finding{Code: s.code, Text: s.text})
			case gap:
				evidence.Gaps = append(evidence.Gaps, s.text)
			}
		}
	}
	slices.SortStableFunc(evidence.Findings, func(a, b alerting.Finding) int { return cmp.Compare(rank(a.Code), rank(b.Code)) })
	evidence.Findings = evidence.Findings[:min(len(evidence.Findings), mostFindings)]
	return evidence
}
