package shared

import "math"

// The test in this file is a likelihood ratio that stays exact however often it is looked at (an e-process). Its
// numerator predicts each run's outcome from the trait and the runs before. Its denominator is the best that chance can
// do with hindsight, if failures may come in bursts of any usual length. Under chance, the ratio ever reaches 1/α with
// a probability of α at most (Ville's inequality). Fisher's test would take a burst of ten runs for ten observations.

// grid counts pairs of two things that each hold or not.
type grid [2][2]int32

func index(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// agrees reports whether the second thing is at least as common when the first holds as when it does not.
func (g grid) agrees() bool { return int64(g[0][0])*int64(g[1][1]) >= int64(g[0][1])*int64(g[1][0]) }

func (g grid) transposed() grid { return grid{{g[0][0], g[1][0]}, {g[0][1], g[1][1]}} }

// table is what is known of one trait over a series of runs. Its size does not grow with them.
type table struct {
	// runs counts by whether a run had the trait, and whether it was bad.
	runs grid
	// traitSteps and outcomeSteps count by what one run showed, and what the next did.
	traitSteps, outcomeSteps grid
	begun, lastHas, lastBad  bool
}

func (t *table) add(has, bad bool) {
	t.runs[index(has)][index(bad)]++
	if t.begun {
		t.traitSteps[index(t.lastHas)][index(has)]++
		t.outcomeSteps[index(t.lastBad)][index(bad)]++
	}
	t.begun, t.lastHas, t.lastBad = true, has, bad
}

// isBeyondChance reports whether failures go with having the trait, or else with lacking it. needed is the logarithm of
// the odds against chance. It tests both directions, so it holds if either the failures or the trait behave as chance is
// assumed to.
func (t *table) isBeyondChance(having bool, needed float64) bool {
	runs := t.runs
	if !having {
		runs[0], runs[1] = runs[1], runs[0]
	}
	return runs.agrees() &&
		predicted(runs)-byChance(t.outcomeSteps) >= needed &&
		predicted(runs.transposed())-byChance(t.traitSteps) >= needed
}

// predicted is the log probability of the columns given the rows, for a prior that expects the two to agree.
func predicted(g grid) float64 { return mostly(g[0][0], g[0][1]) + mostly(g[1][1], g[1][0]) }

// mostly is the log probability of a series of hits and misses. Half of its prior is that nothing misses, and the
// other half is Jeffreys'.
func mostly(hits, misses int32) float64 {
	anyRate := logGamma(float64(hits)+0.5) + logGamma(float64(misses)+0.5) - logGamma(float64(hits+misses)+1) - math.Log(math.Pi)
	if misses == 0 {
		return math.Log((1 + math.Exp(anyRate)) / 2)
	}
	return anyRate - math.Ln2
}

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

// byChance is the greatest log likelihood of a series, among the Markov chains that tend to stay as they are. A chain that
// tends to alternate is left out: it would explain away a balancer that takes turns between a good and a bad server.
func byChance(steps grid) float64 {
	if steps.agrees() {
		return atBestRate(steps[0][0], steps[0][1]) + atBestRate(steps[1][0], steps[1][1])
	}
	return atBestRate(steps[0][0]+steps[1][0], steps[0][1]+steps[1][1])
}

func atBestRate(a, b int32) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	all := float64(a + b)
	return float64(a)*math.Log(float64(a)/all) + float64(b)*math.Log(float64(b)/all)
}
