package shared

import (
	"cmp"
	"maps"
	"slices"

	"github.com/probe/probe/checks"
)

// When every run fails, there are no passes to compare with but those from before. The whole outage is then one
// observation: a value changed just as the failures began. However a value drifts, at most one gap between runs in n
// ends a streak of n, so that is the exact chance of the coincidence.

const (
	// Of a risk of 1%, the release headers get most, since they are the first suspects.
	releaseRisk, otherRisk = 0.008, 0.002
	// A release that may well be chance is still worth knowing of, as a deploy marker is.
	releaseLeadRisk = 0.05
	// The first failures of a rollout may be a proxy's, which do not have the header.
	badRunsToShow = 3
	mostChanges   = 8
)

// Change is a value that had been steady, and changed between the last pass and the first bad run.
type Change struct {
	Kind          Kind
	Step, Name    string
	Before, After string
	// Steady counts the passes in a row that had Before. Bad counts the bad runs that have After.
	Steady int
	Bad    Share
	// MayBeChance says that the value had not been steady for long enough to blame it.
	MayBeChance bool
}

// IsRelease reports whether the value names a version of the software.
func (c Change) IsRelease() bool { return topicOf(c.Name) == release }

// risk is the chance of a false finding that all values of its sort may take together.
func (c Change) risk() float64 {
	if c.IsRelease() {
		return releaseRisk
	}
	return otherRisk
}

// onset follows the values that were steady when the bad runs began.
type onset struct {
	// changes have no After until a bad run has shown the attribute.
	changes   []Change
	badInARow int
}

func (o *onset) add(r checks.Result) {
	at := Culprit(r)
	if at < 0 {
		o.badInARow = 0
		// A value with which the journey passes is not what makes it fail.
		o.changes = slices.DeleteFunc(o.changes, func(c Change) bool { return c.After == "" || c.valueIn(r) == c.After })
		return
	}
	o.badInARow++
	if o.badInARow == 1 && len(o.changes) == 0 {
		o.changes = steadyValues(r.Steps[at])
	}
	for i := range o.changes {
		c := &o.changes[i]
		value := c.valueIn(r)
		if value == "" {
			continue
		}
		if c.After == "" {
			c.After = value
		}
		c.Bad = Share{c.Bad.Runs + index(value == c.After), c.Bad.Of + 1}
	}
	o.changes = slices.DeleteFunc(o.changes, func(c Change) bool {
		return c.After == c.Before || c.After == "" && o.badInARow >= badRunsToShow
	})
}

// steadyValues returns the values that were steady for so long that a change now would be worth telling.
func steadyValues(step checks.StepResult) []Change {
	pass := step.LastPass
	if pass == nil {
		return nil
	}
	var tried []Change
	for _, name := range slices.Sorted(maps.Keys(pass.Headers)) {
		if about := topicOf(name); about.namesAnswerer() && isName(pass.Headers[name], about) {
			tried = append(tried, Change{Kind: Header, Step: step.Name, Name: name, Before: pass.Headers[name], Steady: pass.Steady[name]})
		}
	}
	if pass.Address != "" {
		tried = append(tried, Change{Kind: Address, Step: step.Name, Before: pass.Address, Steady: pass.SteadyAddress})
	}
	rivals := map[bool]int{}
	for _, c := range tried {
		rivals[c.IsRelease()]++
	}
	var steady []Change
	for _, c := range tried {
		c.MayBeChance = float64(c.Steady)*c.risk() < float64(rivals[c.IsRelease()])
		isLead := c.IsRelease() && float64(c.Steady)*releaseLeadRisk >= 1
		if (!c.MayBeChance || isLead) && len(steady) < mostChanges {
			steady = append(steady, c)
		}
	}
	return steady
}

// valueIn is empty if the run does not show the attribute.
func (c Change) valueIn(r checks.Result) string {
	at := slices.IndexFunc(r.Steps, func(s checks.StepResult) bool { return s.Name == c.Step })
	if at < 0 || r.Steps[at].Answer == nil {
		return ""
	}
	step := r.Steps[at]
	isCulprit := at == Culprit(r)
	switch value := step.Answer.Headers[c.Name]; {
	case isCulprit && wentElsewhere(step):
	case c.Kind == Address:
		return addressOf(r, step, isCulprit)
	case isCulprit && !c.IsRelease() && settingOf(step) == foreign: // a proxy names itself on its own pages
	case isName(value, source):
		return value
	}
	return ""
}

// Changes returns what changed as the bad runs began, and has stayed so in them. What is beyond chance comes first,
// and then a release.
func (t *Tally) Changes() []Change {
	const fewestBad, leastOfBad = 2, 0.8
	isWeak := func(c Change) bool { return c.Bad.Runs < fewestBad || c.Bad.rate() < leastOfBad }
	held := slices.DeleteFunc(slices.Clone(t.onset.changes), isWeak)
	slices.SortStableFunc(held, func(a, b Change) int {
		return cmp.Or(index(a.MayBeChance)-index(b.MayBeChance), index(b.IsRelease())-index(a.IsRelease()))
	})
	return held
}
