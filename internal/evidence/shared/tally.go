// Package shared finds what a journey's bad runs have in common, and its passes lack.
//
// It keeps counts and no runs, so its memory is bounded, and early runs never drop out of the comparison.
package shared

import (
	"cmp"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
)

const (
	mostAttributes = 64
	mostValues     = 32 // of one attribute
	mostTraits     = 192
	// A round that has shown nothing after so many bad runs is given up, so that it does not drown out a later pattern.
	badRunsInRound = 60
)

// Tally counts a journey's runs from its first bad one on. The zero value is ready for use.
type Tally struct {
	attributes []*attribute
	traits     int
	// bad counts the bad runs of this round, and slow those of them that did not fail.
	bad, slow    int
	roundsBefore int
	onset        onset
}

type attribute struct {
	key
	traits []*trait
	// unseen is the table of a value that no run has had, and so the past of the next new one.
	unseen table
	// settings counts the bad runs by how far their failure may have shaped it.
	settings [foreign + 1]int32
}

// trait is one value of an attribute.
type trait struct {
	value string
	table
	// latest has a bit for each of the latest bad runs: first for those that lacked the trait, then for those that had it.
	latest [2]uint16
}

// Add counts a run. A pass is of use only if it has its answers.
func (t *Tally) Add(r checks.Result) {
	bad := r.Outcome != checks.Pass
	if bad {
		t.countBad(r)
	}
	t.onset.add(r)
	for _, o := range observe(r) {
		if a := t.attribute(o.key); a != nil {
			t.count(a, o, bad)
		}
	}
}

func (t *Tally) countBad(r checks.Result) {
	if t.bad > 0 && t.bad%badRunsInRound == 0 && len(t.Patterns(t.bad)) == 0 {
		*t = Tally{roundsBefore: t.roundsBefore + 1, onset: t.onset}
	}
	t.bad++
	if r.Outcome == checks.Slow {
		t.slow++
	}
	for _, a := range t.attributes {
		for _, tr := range a.traits {
			tr.latest[0] <<= 1
			tr.latest[1] <<= 1
		}
	}
}

// attribute returns nil if the attribute is new and there is no room for it.
func (t *Tally) attribute(k key) *attribute {
	if at := slices.IndexFunc(t.attributes, func(a *attribute) bool { return a.key == k }); at >= 0 {
		return t.attributes[at]
	}
	if len(t.attributes) == mostAttributes {
		return nil
	}
	k.name, k.product = strings.Clone(k.name), strings.Clone(k.product)
	t.attributes = append(t.attributes, &attribute{key: k})
	return t.attributes[len(t.attributes)-1]
}

func (t *Tally) count(a *attribute, o observation, bad bool) {
	a.settings[o.setting] += int32(index(bad))
	lostTrack := false
	for _, value := range o.values {
		if slices.ContainsFunc(a.traits, func(tr *trait) bool { return tr.value == value }) {
			continue
		}
		if len(a.traits) == mostValues || t.traits == mostTraits {
			lostTrack = true
			if !t.dropRarest(a) {
				continue
			}
		}
		a.traits = append(a.traits, &trait{value: strings.Clone(value), table: a.unseen})
		t.traits++
	}
	for _, tr := range a.traits {
		has := slices.Contains(o.values, tr.value)
		tr.add(has, bad)
		tr.latest[index(has)] |= uint16(index(bad))
	}
	a.unseen.add(false, bad)
	if lostTrack {
		a.unseen = table{} // the next new value may be one that was dropped, so nothing is known of its past
	}
}

// dropRarest makes room among an attribute's values. The values of an id thus take each other's place.
func (t *Tally) dropRarest(a *attribute) bool {
	if len(a.traits) == 0 {
		return false
	}
	rarest := slices.MinFunc(a.traits, func(x, y *trait) int {
		return cmp.Or(cmp.Compare(x.runs[1][1]/2, y.runs[1][1]/2), cmp.Compare(x.seen(), y.seen()))
	})
	a.traits = slices.DeleteFunc(a.traits, func(tr *trait) bool { return tr == rarest })
	t.traits--
	return true
}

func (tr *trait) seen() int32 { return tr.runs[1][0] + tr.runs[1][1] }

func (t *Tally) badRuns() string {
	switch t.slow {
	case 0:
		return "failures"
	case t.bad:
		return "slow runs"
	}
	return "failed or slow runs"
}

// Summary is what a tally has found so far. It shares no memory with the tally.
type Summary struct {
	Patterns []Pattern
	Changes  []Change
	// BadRuns is what to call the bad runs that were counted.
	BadRuns string
}

// Summary tests the counts. A pattern must also hold for the latest so many bad runs. The tally may be nil.
func (t *Tally) Summary(latest int) Summary {
	if t == nil || latest == 0 {
		return Summary{}
	}
	return Summary{Patterns: t.Patterns(latest), Changes: t.Changes(), BadRuns: t.badRuns()}
}
