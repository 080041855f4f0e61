package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
)

// This file joins the evidence of a fleet's locations.

// Across is how an episode looks from the locations of a fleet.
type Across struct {
	// Troubled have seen the trouble, and Well have passed throughout. Both are sorted.
	Troubled, Well []string
	// Found has the evidence of some of the troubled locations.
	Found map[string]*alerting.Evidence
	// Awaited says that the evidence of another location should come soon.
	Awaited bool
}

// insideCauses are measured in the service itself, which only some locations may be able to look into.
var insideCauses = []string{
	"one_version", "one_node", "one_zone", "one_pod", "restarts", "pods_dropping",
	"pool_exhausted", "descriptors_exhausted", "threads_exhausted", "slow_dependency", "breaker_open", "bulkhead_full", "signal",
	"cpu_saturated", "goroutines_piling_up", "rollout", "deploy",
}

const mostNamedLocations = 4

// Join adds what the locations have found to a hub's own evidence. Their findings replace those that the hub has drawn from
// their runs, since they also know their pods, their signals and their own past.
func (a Across) Join(own *alerting.Evidence) *alerting.Evidence {
	joined := *own
	findings := where(own.Findings, func(f alerting.Finding) bool { return !comparesLocations(f) })
	joined.RuledOut = where(own.RuledOut, func(f alerting.Finding) bool { return !comparesLocations(f) })
	if len(a.Found) > 0 {
		findings = a.joinFindings(findings)
		joined.RuledOut = a.joinRuledOut(where(joined.RuledOut, isKnownToHub), findings)
		joined.Gaps = a.joinGaps()
		joined.Gathering = false
		for _, name := range a.finders() {
			joined.Gathering = joined.Gathering || a.Found[name].Gathering
			joined.Screenshot = joined.Screenshot || a.Found[name].Screenshot
			joined.TraceURL = cmp.Or(joined.TraceURL, a.Found[name].TraceURL)
		}
	}
	joined.Gathering = joined.Gathering || a.Awaited
	slices.SortStableFunc(findings, func(x, y alerting.Finding) int { return cmp.Compare(placeOf(x), placeOf(y)) })
	compared, ruledOut := a.compare()
	findings = findings[:min(len(findings), mostFindings-len(compared))]
	causes := len(where(findings, func(f alerting.Finding) bool { return f.Cause }))
	joined.Findings = append([]alerting.Finding{}, slices.Insert(findings, causes, compared...)...)
	joined.RuledOut = append(append([]alerting.Finding{}, ruledOut...), joined.RuledOut...)
	return &joined
}

func placeOf(f alerting.Finding) int {
	if f.Cause {
		return statement{code: f.Code}.place()
	}
	return statement{code: f.Code, kind: description}.place()
}

// isKnownToHub reports what rests on deploy markers and earlier incidents.
func isKnownToHub(f alerting.Finding) bool {
	return strings.HasPrefix(f.Code, "deploy") || f.Code == "same_as_earlier"
}

func comparesLocations(f alerting.Finding) bool {
	return f.Code == "some_locations" || f.Code == "locations_differ"
}

func (a Across) finders() []string { return slices.Sorted(maps.Keys(a.Found)) }

// saying is one thing that some locations say, in the words of the first.
type saying struct {
	alerting.Finding
	// at names all who say it, and causeAt those who take it for a cause.
	at, causeAt []string
}

// gather lists what the locations say, each thing once.
func (a Across) gather(said func(*alerting.Evidence) []alerting.Finding) (all []*saying) {
	for _, name := range a.finders() {
		for _, f := range said(a.Found[name]) {
			i := slices.IndexFunc(all, func(s *saying) bool {
				return s.Code == f.Code && s.Subject == f.Subject && !slices.Contains(s.at, name)
			})
			if i < 0 {
				i = len(all)
				all = append(all, &saying{Finding: f})
			}
			all[i].at = append(all[i].at, name)
			if f.Cause {
				all[i].causeAt = append(all[i].causeAt, name)
			}
		}
	}
	return all
}

// placed says where a thing was found, unless it was everywhere.
func (a Across) placed(text string, at []string) string {
	switch {
	case len(at) < len(a.Found):
		return text + " (from " + humanize.List(at, mostNamedLocations) + ")"
	case len(at) == 1 && len(a.Troubled) > 1:
		return text + " (so far only " + at[0] + " has sent evidence)" // "from" would say that the others differ
	}
	return text
}

// joinFindings takes what the hub has found in the runs of all locations.
func (a Across) joinFindings(own []alerting.Finding) []alerting.Finding {
	ofHub := where(own, isKnownToHub)
	findings := slices.Clone(ofHub)
	for _, s := range a.gather(func(ev *alerting.Evidence) []alerting.Finding { return ev.Findings }) {
		// An agent's incidents are not the hub's, so it could link to none.
		if s.IncidentID != "" || hasCode(ofHub, s.Code) {
			continue
		}
		s.Cause = a.explainsMost(s)
		isInAllRuns := slices.ContainsFunc(own, func(f alerting.Finding) bool { return f.Text == s.Text })
		if !isInAllRuns || len(s.at) < len(a.Found) {
			s.Text = a.placed(s.Text, s.at)
		}
		findings = append(findings, s.Finding)
	}
	return findings
}

// explainsMost reports whether a finding accounts for most of the locations that have looked. One about the inside of the
// service also accounts for those that fail in the same way as its finder.
func (a Across) explainsMost(s *saying) bool {
	// That the pods pass is also seen only by those that can ask them.
	isAboutInside := slices.Contains(insideCauses, s.Code) || s.Code == "in_front" && !a.hasFailingPod()
	explained := where(a.finders(), func(name string) bool {
		failsAlike := func(finder string) bool { return a.Found[finder].Signature == a.Found[name].Signature }
		return slices.Contains(s.causeAt, name) || isAboutInside && slices.ContainsFunc(s.causeAt, failsAlike)
	})
	return 2*len(explained) > len(a.Found)
}

// hasFailingPod reports whether any location has asked a pod directly, and seen it fail.
func (a Across) hasFailingPod() bool {
	tellsOfOne := func(f alerting.Finding) bool {
		return slices.Contains([]string{"every_pod", "some_pods", "one_version", "one_node", "one_zone", "one_pod"}, f.Code)
	}
	return slices.ContainsFunc(a.finders(), func(name string) bool { return slices.ContainsFunc(a.Found[name].Findings, tellsOfOne) })
}

func (a Across) joinRuledOut(ofHub, findings []alerting.Finding) []alerting.Finding {
	ruledOut := slices.Clone(ofHub)
	for _, s := range a.gather(func(ev *alerting.Evidence) []alerting.Finding { return ev.RuledOut }) {
		// An agent does not get the markers that are sent to the hub, so it cannot rule a deploy out.
		if !isKnownToHub(s.Finding) {
			s.Text = a.placed(s.Text, s.at)
			ruledOut = append(ruledOut, s.Finding)
		}
	}
	return where(ruledOut, func(f alerting.Finding) bool { return !hasCode(findings, f.Code) })
}

func (a Across) joinGaps() []string {
	asFindings := func(ev *alerting.Evidence) (gaps []alerting.Finding) {
		for _, gap := range ev.Gaps {
			gaps = append(gaps, alerting.Finding{Subject: gap})
		}
		return gaps
	}
	gaps := []string{}
	for _, s := range a.gather(asFindings) {
		gaps = append(gaps, a.placed(s.Subject, s.at))
	}
	return gaps
}

// compare says what only a hub can see.
func (a Across) compare() (findings, ruledOut []alerting.Finding) {
	troubled := humanize.List(a.Troubled, mostNamedLocations)
	switch {
	case len(a.Troubled) > 0 && len(a.Well) > 0:
		const format = "the trouble has been seen from %s, and so far not from %s"
		text := fmt.Sprintf(format, troubled, humanize.List(a.Well, mostNamedLocations))
		findings = append(findings, alerting.Finding{Code: "some_locations", Text: text})
	case len(a.Troubled) > 1:
		text := "it is not one location's network (the trouble has been seen from " + troubled + ")"
		ruledOut = append(ruledOut, alerting.Finding{Code: "some_locations", Text: text})
	}
	if one, other, differ := a.firstDifference(); differ {
		text := fmt.Sprintf("%s fails in another way from %s than from %s, so there may be two faults", a.Found[one].Journey, one, other)
		return append(findings, alerting.Finding{Code: "locations_differ", Text: text}), nil
	}
	return findings, ruledOut
}

// firstDifference finds two locations at which one journey fails in different ways.
func (a Across) firstDifference() (one, other string, differ bool) {
	names := where(a.finders(), func(name string) bool { return a.Found[name].Signature != "" })
	for i, one := range names {
		for _, other := range names[i+1:] {
			if x, y := a.Found[one], a.Found[other]; x.Journey == y.Journey && x.Signature != y.Signature {
				return one, other, true
			}
		}
	}
	return "", "", false
}
