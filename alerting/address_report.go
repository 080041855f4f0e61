package alerting

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// Addresses is how the addresses of a journey's host do, if it takes them in turn.
type Addresses struct {
	// Bad has those at which it fails or is slow.
	Bad []string `json:"bad"`
	// Passing has the others that have passed since the trouble began, and Untried the rest.
	Passing []string `json:"passing,omitempty"`
	Untried []string `json:"untried,omitempty"`
	// Spread says that the outage spared some addresses at first, and has since reached them all.
	Spread bool `json:"spread,omitempty"`
}

const (
	// An address is named as bad until it has passed so many runs in a row. One that fails now and then needs more.
	passesToClear, passesAfterRelapse = 3, 8
	// After so many runs in a row that reached no address, what passed before is no longer known to.
	failuresToForget = 3
	// So many failures in a row, the latest at every address among them, are no bad luck within a partial outage.
	failuresForTotal = 10
	// An incident's detail names so many journeys, and so many addresses in a list.
	journeysShown, addressesShown = 3, 8
)

// reportAddresses comes after a run has been weighed. During a recovery the report stays as it was, like the failure.
func (j *journeyState) reportAddresses() {
	if j.addresses == nil {
		return
	}
	v := j.leadingAddresses()
	if !j.inTrouble() {
		v.report = nil
		v.sparedSome = false
		return
	}
	if v.detector.passes > 0 {
		return
	}
	isTotal := j.failsAtEveryAddress()
	report := Addresses{Spread: v.report.hasSpread() || isTotal && v.sparedSome}
	for _, address := range v.offered {
		switch {
		case isTotal, v.hasPart(address) && !v.streakAt(address).isCleared():
			report.Bad = append(report.Bad, address)
		case v.states[address].startedAt.Before(v.detector.since) || v.failedEarly >= failuresToForget:
			report.Untried = append(report.Untried, address)
		default:
			report.Passing = append(report.Passing, address)
		}
	}
	v.report = nil
	if len(report.Bad) > 0 {
		v.report = &report
	}
	v.sparedSome = v.sparedSome || report.somePass()
}

func (s streak) isCleared() bool {
	return s.good >= passesAfterRelapse || s.good >= passesToClear && !s.relapsed
}

// failsAtEveryAddress sees a total outage sooner than the failure rate can, which still remembers the passes before it.
func (j *journeyState) failsAtEveryAddress() bool {
	w := j.addresses
	if w == nil || w.failedInARow < failuresForTotal {
		return false
	}
	lastPassed := func(address string) bool { return w.states[address].failing.bad == 0 }
	return w.failedEarly >= failuresToForget || !slices.ContainsFunc(w.offered, lastPassed)
}

// hasSpread is false for nil.
func (a *Addresses) hasSpread() bool { return a != nil && a.Spread }

func (j *journeyState) addressReport() *Addresses {
	if j.addresses == nil {
		return nil
	}
	return j.addresses.report
}

// resumeAddresses puts the addresses of a stored trouble back in doubt, so that passes at the others do not end it.
func (j *journeyState) resumeAddresses(t Trouble) {
	if t.Addresses == nil {
		return
	}
	w := &addressWatch{report: t.Addresses, sparedSome: t.Addresses.somePass(), states: map[string]addressState{}}
	w.offered = slices.Concat(t.Addresses.Bad, t.Addresses.Passing, t.Addresses.Untried)
	for _, address := range slices.Concat(t.Addresses.Bad, t.Addresses.Passing) {
		isBad := slices.Contains(t.Addresses.Bad, address)
		state := addressState{startedAt: t.Since}
		state.failing.add(isBad && t.Outcome == checks.Fail, t.Since)
		state.slowness.add(isBad, t.Since)
		w.states[address] = state
	}
	j.addresses = w
}

// somePass reports whether the trouble spares some of the journey's addresses. It is false for nil.
func (a *Addresses) somePass() bool { return a != nil && len(a.Passing) > 0 }

func (a *Addresses) equal(other *Addresses) bool {
	if a == nil || other == nil {
		return a == other
	}
	return slices.Equal(a.Bad, other.Bad) && slices.Equal(a.Passing, other.Passing) && slices.Equal(a.Untried, other.Untried)
}

// atAddresses ends a headline with " at 10.0.0.2", if each journey with that outcome passes at another address.
func atAddresses(troubles []Trouble, outcome checks.Outcome) string {
	var bad []string
	for _, t := range troubles {
		if t.Outcome != outcome {
			continue
		}
		if !t.Addresses.somePass() {
			return ""
		}
		bad = append(bad, t.Addresses.Bad...)
	}
	if len(bad) == 0 {
		return ""
	}
	slices.Sort(bad)
	return " at " + listNames(slices.Compact(bad))
}

// addressDetail says how the addresses do, for the first few journeys in trouble that have several.
func addressDetail(troubles []Trouble) string {
	var sentences []string
	for _, t := range troubles {
		if t.Outcome != checks.Pass && t.Addresses != nil && len(sentences) < journeysShown {
			sentences = append(sentences, describeAddresses(t))
		}
	}
	return strings.Join(sentences, " ")
}

func describeAddresses(t Trouble) string {
	a := t.Addresses
	verb := "fails"
	if t.Outcome == checks.Slow {
		verb = "is slow"
	}
	text := fmt.Sprintf("%s %s at %s", t.Journey, verb, humanize.List(a.Bad, addressesShown))
	if len(a.Passing) > 0 {
		text += ", but passes at " + humanize.List(a.Passing, addressesShown)
	}
	switch {
	case len(a.Untried) > 0:
		return text + "; how it does at " + humanize.List(a.Untried, addressesShown) + " is not known."
	case len(a.Passing) == 0 && a.Spread:
		return text + ": the outage has spread to every address."
	case len(a.Passing) == 0:
		return text + ", and the lookup gave no other address that probe can use."
	}
	return text + "."
}

// pastAddresses takes the place of addressDetail once the journeys have recovered. left has the bad addresses that never
// passed again, and are no longer in the lookup.
func (e *Engine) pastAddresses(troubles []Trouble) (detail string, left []string) {
	var sentences []string
	for _, t := range troubles {
		if t.Addresses == nil {
			continue
		}
		verb := "failed"
		if t.Failure == nil {
			verb = "was slow"
		}
		sentences = append(sentences, fmt.Sprintf("%s %s at %s.", t.Journey, verb, humanize.List(t.Addresses.Bad, addressesShown)))
		if j := e.journeys[t.Journey]; j != nil && j.addresses != nil {
			left = append(left, slices.DeleteFunc(slices.Clone(t.Addresses.Bad), j.addresses.isOfferedOrMended)...)
		}
	}
	slices.Sort(left)
	return strings.Join(sentences[:min(len(sentences), journeysShown)], " "), slices.Compact(left)
}

func (w *addressWatch) isOfferedOrMended(address string) bool {
	return slices.Contains(w.offered, address) || w.states[address].slowness.good >= passesToClear
}
