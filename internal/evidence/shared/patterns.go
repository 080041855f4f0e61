package shared

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// risk is the chance of a false finding among the patterns, in a whole incident.
const risk = 0.005

// Pattern is an attribute that sets the bad runs apart.
type Pattern struct {
	Kind       Kind
	Step, Name string
	// Values has several if each sets some of the bad runs apart, as two broken servers do.
	Values []string
	// Lacked says that the bad runs lack the value, and the passes have it.
	Lacked bool
	// Bad and Passes count the runs that match, among those that show the attribute at all.
	Bad, Passes Share
	// MayFollow says that the pattern could as well be a result of the failure as its cause.
	MayFollow bool
}

// Share is so many runs out of so many.
type Share struct{ Runs, Of int }

func (s Share) rate() float64 { return float64(s.Runs) / float64(max(s.Of, 1)) }

// contrast is 1 if the pattern tells bad runs from passes without fail.
func (p Pattern) contrast() float64 { return p.Bad.rate() - p.Passes.rate() }

// SaysTheSame reports whether two patterns pick out about the same runs.
func (p Pattern) SaysTheSame(other Pattern) bool {
	return math.Abs(p.Bad.rate()-other.Bad.rate())+math.Abs(p.Passes.rate()-other.Passes.rate()) < 0.05
}

// Patterns returns what passes the test, the best first. Each must also hold for the latest so many bad runs.
func (t *Tally) Patterns(latest int) []Pattern {
	// The rounds share the risk as 1/2, 1/6, 1/12 and so on, and the traits of a round share its part evenly.
	round := float64(t.roundsBefore + 1)
	needed := math.Log(float64(t.tried()) * round * (round + 1) / risk)
	var patterns []Pattern
	for _, a := range t.attributes {
		for _, candidate := range a.candidates(needed) {
			if p, holds := t.pattern(a, candidate, latest); holds {
				patterns = append(patterns, p)
			}
		}
	}
	slices.SortStableFunc(patterns, func(a, b Pattern) int {
		switch {
		case a.MayFollow != b.MayFollow:
			return index(a.MayFollow) - index(b.MayFollow)
		case !a.SaysTheSame(b):
			return cmp.Compare(b.contrast(), a.contrast())
		}
		return cmp.Or(cmp.Compare(len(a.Values), len(b.Values)), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.topicOrder(), b.topicOrder()))
	})
	return patterns
}

// topicOrder puts a version before a host that runs it.
func (p Pattern) topicOrder() int { return index(topicOf(p.Name) != release) }

// tried counts the hypotheses. A value that every run has, or only one, could never pass the test.
func (t *Tally) tried() int {
	tried := 0
	for _, a := range t.attributes {
		for _, tr := range a.traits {
			if tr.seen() > 1 && tr.runs[0] != [2]int32{} {
				tried += 1 + index(a.isOptional())
			}
		}
	}
	return max(tried, 1)
}

// candidate is some values of one attribute, each of which has passed the test.
type candidate struct {
	traits []*trait
	having bool
}

func (a *attribute) candidates(needed float64) []candidate {
	var all []candidate
	together := candidate{having: true}
	for _, tr := range a.traits {
		if a.isOptional() && tr.isBeyondChance(false, needed) {
			all = append(all, candidate{[]*trait{tr}, false})
		}
		switch {
		case !tr.isBeyondChance(true, needed):
		case a.isOptional() || a.kind == HeaderPart: // a run can have several of these, so their counts do not add up
			all = append(all, candidate{[]*trait{tr}, true})
		case tr.runs[1][1] > tr.runs[1][0] || len(together.traits) == 0:
			together.traits = append(together.traits, tr)
		}
	}
	if len(together.traits) > 0 {
		all = append(all, together)
	}
	return all
}

// pattern reports whether a candidate is not only beyond chance, but also accounts for the trouble.
func (t *Tally) pattern(a *attribute, c candidate, latest int) (p Pattern, holds bool) {
	const leastOfBad, mostOfPasses, leastOfLatest = 0.8, 0.5, 0.4
	p = Pattern{Kind: a.kind, Step: a.step, Name: a.name, Lacked: !c.having}
	var matches uint16
	for _, tr := range c.traits {
		p.Values = append(p.Values, tr.value)
		p.Bad = Share{p.Bad.Runs + int(tr.runs[index(c.having)][1]), max(p.Bad.Of, int(tr.runs[0][1]+tr.runs[1][1]))}
		p.Passes = Share{p.Passes.Runs + int(tr.runs[index(c.having)][0]), max(p.Passes.Of, int(tr.runs[0][0]+tr.runs[1][0]))}
		matches |= tr.latest[index(c.having)]
	}
	slices.Sort(p.Values)
	latest = min(latest, t.bad, 16)
	ofLatest := Share{bits.OnesCount16(matches << (16 - latest)), latest}
	if p.Bad.rate() < leastOfBad || p.Passes.rate() > mostOfPasses || ofLatest.rate() < leastOfLatest {
		return p, false
	}
	if !a.isOptional() {
		return p, true
	}
	// An error page has headers and cookies of its own, and lacks others. So can a wrong answer, though less often.
	namesAnswerer := topicOf(p.Values[0]).namesAnswerer()
	mostlyIn := func(s setting) bool { return 2*int(a.settings[s]) >= p.Bad.Of }
	p.MayFollow = !namesAnswerer && !mostlyIn(passed)
	return p, !mostlyIn(errorPage) || namesAnswerer && !p.Lacked
}
