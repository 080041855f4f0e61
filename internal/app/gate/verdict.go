package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
)

// A canary is too slow if its median run takes more than slowerFactor times the stable one, and slowerMargin longer.
// A few runs can show no finer difference.
const (
	slowerFactor = 2
	slowerMargin = 250 * time.Millisecond
)

// finding is the verdict on one journey.
type finding struct {
	verdict apijson.GateVerdict
	reason  string
}

// sumUp gives the worst verdict of the trials, with the reasons for it.
func sumUp(trials []*trial, leftOut []string) (answer apijson.GateAnswer) {
	const shown = 3
	reasons := map[apijson.GateVerdict][]string{}
	for _, t := range trials {
		f := t.judge()
		reasons[f.verdict] = append(reasons[f.verdict], t.journey.Name()+" "+f.reason)
		answer.Runs = append(answer.Runs, t.made...)
	}
	worstFirst := []apijson.GateVerdict{apijson.GateFail, apijson.GateUnknown, apijson.GatePass}
	answer.Verdict = worstFirst[slices.IndexFunc(worstFirst, func(v apijson.GateVerdict) bool { return len(reasons[v]) > 0 })]
	said := reasons[answer.Verdict]
	if len(said) > shown {
		said = append(said[:shown], fmt.Sprintf("and %d more", len(said)-shown))
	}
	if len(leftOut) > 0 && answer.Verdict == apijson.GatePass {
		said = append(said, "jobs that check in were left out: "+humanize.List(leftOut, shown))
	}
	answer.Reason = strings.Join(said, "; ")
	return answer
}

// judge may be asked at any time. It passes only a trial that has had all its runs.
func (t *trial) judge() finding {
	if at := slices.IndexFunc(t.release.results, isUnproven); at >= 0 {
		r := t.release.results[at]
		reason := fmt.Sprintf("may have made a real write%s, and is quarantined: %s", t.where(), describe(r.Failure))
		return finding{apijson.GateFail, reason}
	}
	if len(t.release.failures()) > 0 {
		return t.judgeFailures()
	}
	if made := len(t.release.results); made < t.wanted {
		why := cmp.Or(t.obstacle, "the gate ended before its runs did")
		return finding{apijson.GateUnknown, fmt.Sprintf("had %d of %s%s: %s", made, humanize.Count(t.wanted, "run"), t.where(), why)}
	}
	return t.judgeLatency()
}

func (t *trial) where() string {
	if t.hasCanary() {
		return " at the canary"
	}
	return " on its usual path"
}

func (t *trial) judgeFailures() finding {
	failed, made := len(t.release.failures()), len(t.release.results)
	counts := fmt.Sprintf("failed %d of %s%s", failed, humanize.Count(made, "run"), t.where())
	first := describe(t.release.failures()[0].Failure)
	if !t.hasCanary() {
		return finding{apijson.GateFail, counts + ": " + first}
	}
	stableFailed, stableMade := len(t.stable.failures()), len(t.stable.results)
	counts += fmt.Sprintf(", and %d of %d on the stable side", stableFailed, stableMade)
	// Against a stable side that fails too, one run more or less is chance.
	isClearlyWorse := stableMade == t.wanted && failed > stableFailed+1
	if stableFailed == 0 || isClearlyWorse {
		return finding{apijson.GateFail, counts + ": " + first}
	}
	return finding{apijson.GateUnknown, counts + ", so the release may not be at fault: " + first}
}

func (t *trial) judgeLatency() finding {
	release, _ := t.release.median()
	stable, canCompare := t.stable.median()
	took := humanize.Duration(release.Duration) + t.where()
	if canCompare {
		took += " and " + humanize.Duration(stable.Duration) + " on the stable side"
	}
	isFarSlower := canCompare && release.Duration > slowerFactor*stable.Duration && release.Duration > stable.Duration+slowerMargin
	isSlow := release.Outcome == checks.Slow
	switch {
	case isFarSlower, isSlow && !t.hasCanary(), isSlow && stable.Outcome == checks.Pass:
		return finding{apijson.GateFail, "is too slow: its median run took " + took}
	case isSlow:
		return finding{apijson.GateUnknown, "is slow, but the stable side is no better: its median run took " + took}
	}
	reason := fmt.Sprintf("passed %s, with a median of %s", humanize.Count(t.wanted, "run"), took)
	if failed := len(t.stable.failures()); failed > 0 {
		reason += fmt.Sprintf(", while the stable side failed %d of %d", failed, len(t.stable.results))
	}
	return finding{apijson.GatePass, reason}
}

func (s *side) failures() []checks.Result {
	return slices.DeleteFunc(slices.Clone(s.results), func(r checks.Result) bool { return r.Failure == nil })
}

// median is of the runs that did not fail. Of two it takes the faster, since a new pod's first run is often slow.
func (s *side) median() (run checks.Result, ok bool) {
	timed := slices.DeleteFunc(slices.Clone(s.results), func(r checks.Result) bool { return r.Failure != nil })
	if len(timed) == 0 {
		return run, false
	}
	slices.SortFunc(timed, func(a, b checks.Result) int { return cmp.Compare(a.Duration, b.Duration) })
	return timed[(len(timed)-1)/2], true
}
