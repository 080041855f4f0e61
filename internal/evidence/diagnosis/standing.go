package diagnosis

import (
	"slices"

	"github.com/probe/probe/checks"
)

// Standing is what a pod's direct runs showed.
type Standing int

// The standings.
const (
	// Unjudged means that probe did not get through to the pod as the ingress does, which is no fault of the pod's.
	Unjudged Standing = iota
	Good
	Bad
	Mixed
)

// judgeRun compares a direct run with what customers meet.
func (f Facts) judgeRun(p SurveyedPod, r checks.Result) Standing {
	class := classOf(r)
	status := lastStep(r).Status
	cutoff, _ := f.cutoff()
	failedElsewhere := r.Failure != nil && !slices.Contains(p.Steps, r.Failure.Step)
	notReached := class == checks.ClassConnect || class == checks.ClassDNS || class == checks.ClassTLS
	customersFail := len(f.Bad) > 0 && f.Bad[len(f.Bad)-1].Outcome == checks.Fail
	sameAsCustomers := slices.ContainsFunc(f.Bad, func(bad checks.Result) bool {
		return classOf(bad) == class && lastStep(bad).Status == status
	})
	switch {
	case failedElsewhere, notReached:
		return Unjudged
	case class == "" && cutoff > 0 && culpritDuration(r) >= cutoff:
		return Bad // it passed only because no proxy cut it off
	case r.Outcome == checks.Pass, r.Outcome == checks.Slow && customersFail:
		return Good
	case r.Outcome == checks.Slow, sameAsCustomers, class == checks.ClassTimeout, class == checks.ClassConnection, status >= 500:
		return Bad
	}
	return Unjudged // such as a 404 for a path that the ingress rewrites
}

// judged returns the pod's runs that say something about it.
func (f Facts) judged(p SurveyedPod) []checks.Result {
	return where(p.Runs, func(r checks.Result) bool { return f.judgeRun(p, r) != Unjudged })
}

// Judge sums up a pod's runs.
func (f Facts) Judge(p SurveyedPod) Standing {
	standing := Unjudged
	for _, r := range p.Runs {
		switch shown := f.judgeRun(p, r); {
		case shown == Unjudged:
		case standing != Unjudged && standing != shown:
			return Mixed
		default:
			standing = shown
		}
	}
	return standing
}
