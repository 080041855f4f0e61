package alerting

import (
	"math"
	"time"
)

const (
	// outageRate is the share of bad runs, above the tolerated share, that the weights are tuned to notice fastest.
	outageRate = 0.35
	// alarmScore is the log-likelihood ratio at which an outage is declared. At the default tolerance, that is three
	// bad runs with at most one good one between them, or four with up to ten.
	alarmScore = 10.0
	// Below doubtScore, what is left of a bad run is not worth an extra run.
	doubtScore = 0.7
	// falseRecovery is the chance, for each run of good luck within an outage, that it is taken for the end.
	falseRecovery            = 2e-5
	fewestPasses, mostPasses = 5, 200
	// An outage's failure rate is taken from its last twenty or so bad runs, and from these imagined earlier ones.
	rateMemory                    = 0.95
	assumedBad, assumedRunsBefore = 1.5, 5.0
	lowestTolerance               = 0.0001
)

// weights is a Rule, ready to apply.
type weights struct {
	bad, good   float64
	consecutive int
}

func weightsFor(rule Rule) weights {
	normal := max(rule.Tolerate, lowestTolerance)
	outage := normal + (1-normal)*outageRate
	return weights{bad: math.Log(outage / normal), good: math.Log(1 - outageRate), consecutive: rule.Consecutive}
}

// evidence decides whether a stream of good and bad runs is an outage. It opens with a CUSUM, which a good run
// weakens but does not reset, and closes when the good runs are too many to be luck.
type evidence struct {
	active bool
	score  float64
	since  time.Time
	// bad and runs count from since; passes is the current streak.
	bad, runs, passes int
	// The outage's recent failure rate, leaving out the current streak.
	recentBad, recentRuns float64
}

func (e *evidence) observe(w weights, bad bool, at time.Time) {
	if !bad && e.runs == 0 {
		return
	}
	if e.runs++; bad {
		e.observeBad(w, at)
		return
	}
	e.passes++
	if e.score += w.good; w.consecutive > 0 {
		e.score = 0
	}
	if e.active && e.passes >= e.passesNeeded(w) || !e.active && e.score <= 0 {
		*e = evidence{}
	}
}

func (e *evidence) observeBad(w weights, at time.Time) {
	if e.bad++; e.bad == 1 {
		e.since = at
	}
	e.recentBad = e.recentBad*rateMemory + 1
	e.recentRuns = e.recentRuns*rateMemory + float64(e.passes) + 1
	e.passes = 0
	e.score += w.bad
	if w.consecutive > 0 {
		e.active = e.active || e.bad >= w.consecutive
	} else {
		e.active = e.active || e.score >= alarmScore
	}
}

// passRate is the chance of a good run while the outage lasts. It leans towards a partial outage until there are
// enough runs to know better.
func (e *evidence) passRate() float64 {
	return 1 - (e.recentBad+assumedBad)/(e.recentRuns+assumedRunsBefore)
}

func (e *evidence) passesNeeded(w weights) int {
	if w.consecutive > 0 {
		return w.consecutive
	}
	return min(max(int(math.Ceil(math.Log(falseRecovery)/math.Log(e.passRate()))), fewestPasses), mostPasses)
}

// suspect reports whether an outage may be beginning.
func (e *evidence) suspect() bool { return !e.active && e.score > doubtScore }

// recovering reports whether an outage may be ending. A good run or two within a partial outage is no news.
func (e *evidence) recovering() bool {
	return e.active && math.Pow(e.passRate(), float64(e.passes)) < 0.5
}

// resumed is the evidence behind a trouble that was stored before a restart.
func resumed(t Trouble) evidence {
	weight := min(float64(t.Bad), 1/(1-rateMemory))
	return evidence{
		active: true, since: t.Since, bad: t.Bad, runs: t.Runs,
		recentBad: weight, recentRuns: weight * float64(t.Runs) / float64(max(t.Bad, 1)),
	}
}
