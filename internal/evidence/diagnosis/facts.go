package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/shared"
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
	// Refusal is the incident's.
	Refusal checks.Refusal
	// Usual is that journey's last good run before the trouble. It has only the start, and each step's name, redirects and times.
	Usual   checks.Result
	Signals signals.Snapshot
	// Pods is the service's pods now; Inspected says that Kubernetes has filled in their details.
	Pods      []readiness.Pod
	Inspected bool
	// Changes lists the pods that turned unready or ready again over the last minutes.
	Changes []PodChange
	// Survey holds the runs that went straight to pods.
	Survey Survey
	// Shared is what sets the journey's bad runs apart from its passes.
	Shared shared.Summary
	// Course is how the trouble has gone, and what came before it.
	Course Course
	// Deploys has the deploy markers.
	Deploys Deploys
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

// where returns the items that keep accepts, in a new slice.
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

// usualStep is the named step in the last good run.
func (f Facts) usualStep(name string) (checks.StepResult, bool) {
	if i := slices.IndexFunc(f.Usual.Steps, func(s checks.StepResult) bool { return s.Name == name }); i >= 0 {
		return f.Usual.Steps[i], true
	}
	return checks.StepResult{}, false
}

// median needs at least one item.
func median[T any](all []T, of func(T) time.Duration) time.Duration {
	values := make([]time.Duration, len(all))
	for i, item := range all {
		values[i] = of(item)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func culpritDuration(r checks.Result) time.Duration { return culprit(r).Duration }

// grew reports whether a duration has risen enough to matter, both as a factor and in milliseconds.
func grew(now, before time.Duration) bool {
	return now >= 3*before && now-before >= 200*time.Millisecond
}
