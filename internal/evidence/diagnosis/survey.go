package diagnosis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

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

func whichPods(f Facts) []statement {
	s := f.Survey
	asked := where(s.Pods, func(p SurveyedPod) bool { return len(p.Runs) > 0 })
	if !s.Done || len(asked) == 0 {
		return nil
	}
	with := func(standing Standing) []SurveyedPod {
		return where(asked, func(p SurveyedPod) bool { return f.Judge(p) == standing })
	}
	good := with(Good)
	bad := with(Bad)
	mixed := with(Mixed)
	unjudged := with(Unjudged)
	sample := fmt.Sprintf("%d of %s asked", len(asked)-len(unjudged), humanize.Count(s.Ready, "ready pod"))
	tooFewRuns := func(p SurveyedPod) bool { return len(f.judged(p)) < ConclusiveRuns }
	conclusive := len(mixed) == 0 && !slices.ContainsFunc(slices.Concat(good, bad), tooFewRuns)

	statements := unjudgedPods(unjudged, len(asked))
	switch {
	case len(bad) > 0 && len(good)+len(mixed) == 0:
		text := "every pod fails when asked directly (" + sample + "), so the fault is not in front of them"
		return append(statements, found("every_pod", text)...)
	case len(bad) > 0 && conclusive:
		return append(statements, commonGround(bad, good)...)
	case len(bad)+len(mixed) > 0:
		text := "direct runs fail on " + names(slices.Concat(bad, mixed)) + ", with no clear pattern (" + sample + ")"
		return append(statements, found("some_pods", text)...)
	case len(good) > 0 && conclusive && len(unjudged) == 0 && f.failsOnlyOnTheWay(good):
		text := "the fault is in front of the pods: each passes when asked directly (" + sample + "), while the usual way fails"
		return found("in_front", text)
	}
	return statements
}

// unjudgedPods says why nothing is known of some pods, going by the first of them.
func unjudgedPods(pods []SurveyedPod, asked int) []statement {
	if len(pods) == 0 {
		return nil
	}
	last := pods[0].Runs[len(pods[0].Runs)-1] // a failure, since any other run is judged
	who := names(pods)
	if len(pods) == asked {
		who = "the pods"
	}
	if !slices.Contains(pods[0].Steps, last.Failure.Step) {
		step := humanize.Step(last.Failure.Step)
		return notKnown("nothing is known of " + who + ": the journey fails at " + step + ", which does not go to them")
	}
	if strings.Contains(last.Failure.Message, "does not speak TLS") {
		return notKnown("probe cannot ask " + who + " directly: they do not speak TLS; set pods.scheme to http")
	}
	hint := "check pods.port and pods.steps"
	if classOf(last) == checks.ClassConnect {
		hint = "a network policy may be in the way"
	}
	return notKnown(fmt.Sprintf("probe cannot ask %s directly, so this says nothing about them: %s (%s)", who, last.Failure.Message, hint))
}

// failsOnlyOnTheWay reports whether the pods' passes show a fault in front of them. The outage must have gone on
// during the survey, fail more runs than the unasked pods could explain, and make so many passes by luck unlikely.
func (f Facts) failsOnlyOnTheWay(good []SurveyedPod) bool {
	const (
		margin   = 0.1
		unlikely = 0.01
	)
	if len(f.Bad) == 0 || f.Bad[len(f.Bad)-1].StartedAt.Before(f.Survey.StartedAt) {
		return false
	}
	failureRate := float64(len(f.Bad)) / float64(max(f.Runs, len(f.Bad)))
	unaskedShare := 1 - float64(len(good))/float64(f.Survey.Ready)
	chanceOfPasses := math.Pow(1-failureRate, float64(ConclusiveRuns*len(good)))
	return failureRate > unaskedShare+margin && chanceOfPasses < unlikely
}

// traits are what failing pods can have in common.
var traits = []struct {
	name string
	of   func(SurveyedPod) string
}{
	{"version", func(p SurveyedPod) string { return p.Version }},
	{"node", func(p SurveyedPod) string { return p.Node }},
	{"zone", func(p SurveyedPod) string { return p.Zone }},
}

// commonGround finds what sets the bad pods apart from all the good ones.
func commonGround(bad, good []SurveyedPod) []statement {
	rest := fmt.Sprintf("direct runs always fail on %s, and always pass on %s", names(bad), names(good))
	var statements []statement
	var alone []string
	for _, trait := range traits {
		value := trait.of(bad[0])
		shares := func(p SurveyedPod) bool { return trait.of(p) == value }
		if value == "" || len(where(bad, shares)) < len(bad) || slices.ContainsFunc(good, shares) {
			continue
		}
		alone = append(alone, trait.name+" "+value)
		statements = append(statements, found("one_"+trait.name, fmt.Sprintf("only %s %s fails: %s", trait.name, value, rest))...)
	}
	switch {
	case len(bad) == 1 && len(alone) > 0:
		return found("one_pod", "one pod fails: "+rest+"; it is the only one asked with "+strings.Join(alone, " or "))
	case len(bad) == 1:
		return found("one_pod", "one pod fails: "+rest)
	case len(statements) == 0:
		return found("some_pods", "some pods fail, with no version, node or zone in common: "+rest)
	}
	return statements
}
