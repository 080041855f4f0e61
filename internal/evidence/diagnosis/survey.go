package diagnosis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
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
	step := lastStep(r)
	cutoff, _ := f.cutoff()
	seenOnTheWay := slices.ContainsFunc(f.Bad, func(bad checks.Result) bool { return classOf(bad) == classOf(r) && lastStep(bad).Status == step.Status })
	switch class := classOf(r); {
	case r.Failure != nil && !slices.Contains(p.Steps, r.Failure.Step), class == checks.ClassConnect, class == checks.ClassDNS, class == checks.ClassTLS:
		return Unjudged
	case class == "" && cutoff > 0 && culpritDuration(r) >= cutoff:
		return Bad // it passed only because no proxy cut it off
	case r.Outcome == checks.Pass, r.Outcome == checks.Slow && len(f.Bad) > 0 && f.Bad[len(f.Bad)-1].Outcome == checks.Fail:
		return Good
	case r.Outcome == checks.Slow, seenOnTheWay, class == checks.ClassTimeout, class == checks.ClassConnection, step.Status >= 500:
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

// ConclusiveRuns is how often each pod must give the same result before one is blamed and the others cleared: when a
// third of all requests fail, single runs single out a pod by chance.
const ConclusiveRuns = 3

func names(pods []SurveyedPod) string {
	var all []string
	for _, p := range pods {
		all = append(all, p.Name)
	}
	return humanize.List(all, 4)
}

func whichPods(f Facts) []verdict {
	s := f.Survey
	asked := where(s.Pods, func(p SurveyedPod) bool { return len(p.Runs) > 0 })
	if !s.Done || len(asked) == 0 {
		return nil
	}
	with := func(standing Standing) []SurveyedPod {
		return where(asked, func(p SurveyedPod) bool { return f.Judge(p) == standing })
	}
	good, bad, mixed, unjudged := with(Good), with(Bad), with(Mixed), with(Unjudged)
	sample := fmt.Sprintf("%d of %s asked", len(asked)-len(unjudged), humanize.Count(s.Ready, "ready pod"))
	conclusive := len(mixed) == 0 && !slices.ContainsFunc(slices.Concat(good, bad), func(p SurveyedPod) bool { return len(f.judged(p)) < ConclusiveRuns })

	verdicts := unjudgedPods(unjudged, len(asked))
	switch {
	case len(bad) > 0 && len(good)+len(mixed) == 0:
		return append(verdicts, found("every_pod", "every pod fails when asked directly ("+sample+"), so the fault is not in front of them")...)
	case len(bad) > 0 && conclusive:
		return append(verdicts, commonGround(bad, good)...)
	case len(bad)+len(mixed) > 0:
		return append(verdicts, found("some_pods", "direct runs fail on "+names(slices.Concat(bad, mixed))+", with no clear pattern ("+sample+")")...)
	case len(good) > 0 && conclusive && len(unjudged) == 0 && f.failsOnlyOnTheWay(good):
		return found("in_front", "the fault is in front of the pods: each passes when asked directly ("+sample+"), while the usual way fails")
	}
	return verdicts
}

func unjudgedPods(pods []SurveyedPod, asked int) []verdict {
	if len(pods) == 0 {
		return nil
	}
	last := pods[0].Runs[len(pods[0].Runs)-1] // a failure, since any other run is judged
	who, hint := names(pods), "check pods.port and pods.steps"
	if len(pods) == asked {
		who = "the pods"
	}
	if !slices.Contains(pods[0].Steps, last.Failure.Step) {
		return []verdict{{sort: gap, text: "nothing is known of " + who + ": the journey fails at " + humanize.Step(last.Failure.Step) + ", which does not go to them"}}
	}
	if strings.Contains(last.Failure.Message, "does not speak TLS") {
		return []verdict{{sort: gap, text: "probe cannot ask " + who + " directly: they do not speak TLS; set pods.scheme to http"}}
	}
	if classOf(last) == checks.ClassConnect {
		hint = "a network policy may be in the way"
	}
	return []verdict{{sort: gap, text: fmt.Sprintf("probe cannot ask %s directly, so this says nothing about them: %s (%s)", who, last.Failure.Message, hint)}}
}

// failsOnlyOnTheWay needs the outage to have gone on meanwhile, and the pods' passes to be more than luck.
func (f Facts) failsOnlyOnTheWay(good []SurveyedPod) bool {
	const luck = 0.01
	if len(f.Bad) == 0 || f.Bad[len(f.Bad)-1].StartedAt.Before(f.Survey.StartedAt) {
		return false
	}
	rate := float64(len(f.Bad)) / float64(max(f.Runs, len(f.Bad)))
	unasked := 1 - float64(len(good))/float64(f.Survey.Ready)
	return rate > unasked+0.1 && math.Pow(1-rate, float64(ConclusiveRuns*len(good))) < luck
}

// commonGround finds what sets the bad pods apart from all the good ones.
func commonGround(bad, good []SurveyedPod) []verdict {
	rest := fmt.Sprintf("direct runs always fail on %s, and always pass on %s", names(bad), names(good))
	var verdicts []verdict
	var alone []string
	for _, trait := range []struct {
		name string
		of   func(SurveyedPod) string
	}{
		{"version", func(p SurveyedPod) string { return p.Version }},
		{"node", func(p SurveyedPod) string { return p.Node }},
		{"zone", func(p SurveyedPod) string { return p.Zone }},
	} {
		value := trait.of(bad[0])
		shares := func(p SurveyedPod) bool { return trait.of(p) == value }
		if value == "" || len(where(bad, shares)) < len(bad) || slices.ContainsFunc(good, shares) {
			continue
		}
		alone = append(alone, trait.name+" "+value)
		verdicts = append(verdicts, found("one_"+trait.name, fmt.Sprintf("only %s %s fails: %s", trait.name, value, rest))...)
	}
	switch {
	case len(bad) == 1 && len(alone) > 0:
		return found("one_pod", "one pod fails: "+rest+"; it is the only one asked with "+strings.Join(alone, " or "))
	case len(bad) == 1:
		return found("one_pod", "one pod fails: "+rest)
	case len(verdicts) == 0:
		return found("some_pods", "some pods fail, with no version, node or zone in common: "+rest)
	}
	return verdicts
}
