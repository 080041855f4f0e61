// Package diagnosis turns what was observed during an incident into a short ranked list of findings.
//
// Each rule is a pure function with one idea. It states only what the facts show, and otherwise says nothing. To add
// one, write it, give its code a place in ranking, and list it in rules.
package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/internal/readiness"
)

// Facts is what was observed. Any part may be empty.
type Facts struct {
	// Since is when the trouble began.
	Since time.Time
	// Bad holds the failed or slow runs of the incident's leading journey, oldest first, out of Runs in all.
	Bad  []checks.Result
	Runs int
	// Usual is that journey's last good run before the trouble.
	Usual   checks.Result
	Signals signals.Snapshot
	// Pods is the service's pods now; Inspected says that Kubernetes has filled in their details.
	Pods      []readiness.Pod
	Inspected bool
	// Changes lists the pods that turned unready or ready again over the last minutes.
	Changes []PodChange
	// Survey holds the runs that went straight to pods.
	Survey Survey
}

// PodChange is a pod whose readiness changed.
type PodChange struct {
	At    time.Time
	Pod   string
	Ready bool
}

// Survey is the runs of the leading journey at a sample of the ready pods.
type Survey struct {
	StartedAt time.Time
	// Ready is how many pods there were to choose from. Done says that no more runs will come.
	Ready int
	Done  bool
	Pods  []SurveyedPod
}

// SurveyedPod is one pod's runs.
type SurveyedPod struct {
	readiness.Pod
	// Steps names those that went to the pod.
	Steps []string
	Runs  []checks.Result
}

// verdict is what a rule says of one code.
type verdict struct {
	code, text string
	sort       sort
}

type sort int

const (
	finding sort = iota
	ruledOut
	gap
)

func found(code, text string) []verdict    { return []verdict{{code, text, finding}} }
func excluded(code, text string) []verdict { return []verdict{{code, text, ruledOut}} }

var rules = []func(Facts) []verdict{
	dryRunIgnored, unreachable, wrongAnswer, deadline, shedding, proxyAnswer, phaseGrew, serverTiming,
	limits, slowDependencies, goroutinePileUp,
	whichPods, podsDropping, restarts, rollout, readinessAnswered,
}

// ranking puts what is specific, or upstream of the rest, first. The codes up to lastCause can be the likely cause;
// the others describe the failure.
var ranking = []string{
	"dry_run_ignored", "tls", "dns", "one_version", "one_node", "one_zone", "one_pod", "in_front", "restarts", "pods_dropping",
	"pool_exhausted", "descriptors_exhausted", "threads_exhausted", "slow_dependency", "breaker_open", "bulkhead_full", "signal", "server_timing",
	"cpu_saturated", "goroutines_piling_up", "rollout", "wrong_answer", "connect", "slow_network", "no_healthy_upstream", lastCause,
	"deadline", "hanging", "proxy_error", "every_pod", "some_pods", "readiness_blind", "slow_first_byte", "pod_dropped", "new_pods",
}

const (
	lastCause    = "load_shedding"
	mostFindings = 7
)

func rank(code string) int { return slices.Index(ranking, code) }

// Explain applies every rule.
func Explain(f Facts) *alerting.Evidence {
	evidence := &alerting.Evidence{Findings: []alerting.Finding{}, RuledOut: []alerting.Finding{}, Gaps: append([]string{}, f.Signals.Gaps...)}
	for _, rule := range rules {
		for _, v := range rule(f) {
			switch v.sort {
			case finding:
				evidence.Findings = append(evidence.Findings, alerting.Finding{Code: v.code, Text: v.text, Cause: rank(v.code) <= rank(lastCause)})
			case ruledOut:
				evidence.RuledOut = append(evidence.RuledOut, alerting.Finding{Code: v.code, Text: v.text})
			case gap:
				evidence.Gaps = append(evidence.Gaps, v.text)
			}
		}
	}
	slices.SortStableFunc(evidence.Findings, func(a, b alerting.Finding) int { return cmp.Compare(rank(a.Code), rank(b.Code)) })
	evidence.Findings = evidence.Findings[:min(len(evidence.Findings), mostFindings)]
	return evidence
}

func lastStep(r checks.Result) checks.StepResult {
	if len(r.Steps) == 0 {
		return checks.StepResult{}
	}
	return r.Steps[len(r.Steps)-1]
}

// culprit is the step that failed or, in a slow run, the longest.
func culprit(r checks.Result) checks.StepResult {
	if r.Failure != nil || len(r.Steps) == 0 {
		return lastStep(r)
	}
	return slices.MaxFunc(r.Steps, func(a, b checks.StepResult) int { return cmp.Compare(a.Duration, b.Duration) })
}

func classOf(r checks.Result) checks.Class {
	if r.Failure == nil {
		return ""
	}
	return r.Failure.Class
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// mostly returns the bad runs that match, if they are at least half.
func (f Facts) mostly(match func(checks.Result) bool) []checks.Result {
	if matching := where(f.Bad, match); 2*len(matching) >= len(f.Bad) {
		return matching
	}
	return nil
}

// usualStep is the named step on a good day.
func (f Facts) usualStep(name string) (checks.StepResult, bool) {
	if i := slices.IndexFunc(f.Usual.Steps, func(s checks.StepResult) bool { return s.Name == name }); i >= 0 {
		return f.Usual.Steps[i], true
	}
	return checks.StepResult{}, false
}

func median[T any](all []T, of func(T) time.Duration) time.Duration {
	values := make([]time.Duration, len(all))
	for i, item := range all {
		values[i] = of(item)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func culpritDuration(r checks.Result) time.Duration { return culprit(r).Duration }

// grew wants a change that is large both as a factor and in itself.
func grew(now, before time.Duration) bool {
	return now >= 3*before && now-before >= 200*time.Millisecond
}
