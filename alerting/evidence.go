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
	// A rare journey must show its recovery with what is left of the scheduler's 20 extra runs.
	mostRarePasses = 10
	// An outage's failure rate is taken from its last twenty or so bad runs, and from these imagined earlier ones.
	rateMemory                    = 0.95
	assumedBad, assumedRunsBefore = 1.5, 5.0
	lowestTolerance               = 0.0001
	// One stray bad run before a burst is ordinary noise.
	fewestStrays = 2
	// Each good run within the burst that opens an outage stands for so many more, in judging its recovery.
	burstBias = 4
)

// weights is a Rule, ready to apply.
type weights struct {
	bad, good   float64
	trickle     trickleWeights
	consecutive int
	// rare gives up on outages of a low rate. Such a journey would take days to see one, and days more to see its end.
	rare bool
}

func weightsFor(rule Rule, interval time.Duration) weights {
	normal := max(rule.Tolerate, lowestTolerance)
	outage := normal + (1-normal)*outageRate
	w := weights{bad: math.Log(outage / normal), good: math.Log(1 - outageRate), consecutive: rule.Consecutive}
	w.rare = interval > rareAfter
	if rule.Consecutive == 0 && !w.rare {
		w.trickle = trickleWeightsFor(normal)
	}
	return w
}

// sample is a run as evidence.
type sample struct {
	bad bool
	at  time.Time
	// echo marks an extra run straight after a bad one. It may meet the same blip, so it says nothing of the rate.
	echo bool
}

// evidence decides whether a stream of good and bad runs is an outage. It opens with either of two CUSUMs, which a
// good run weakens but does not reset, and closes when the good runs are too many to be luck.
type evidence struct {
	active bool
	score  float64
	tally
	// passes is the current streak, which began at passingSince.
	passes       int
	passingSince time.Time
	// The outage's recent failure rate, leaving out the current streak.
	recentBad, recentRuns float64
	// The runs before since that suggest a lower rate. They only make recovery more patient, and fade like the others.
	earlierBad, earlierRuns float64
	trickle                 trickle
	crowd                   crowdEvidence
}

func (e *evidence) observe(w weights, s sample) {
	if !e.active {
		e.trickle.observe(w.trickle, s)
	}
	if !s.bad && e.runs == 0 {
		return
	}
	e.add(s.bad, s.at)
	if s.bad {
		e.observeBad(w)
		return
	}
	e.passes++
	if e.passes == 1 {
		e.passingSince = s.at
	}
	e.score += w.good
	if w.consecutive > 0 {
		e.score = 0
	}
	if e.active && e.isOver(w, s.at) || !e.active && e.score <= 0 {
		*e = evidence{trickle: e.trickle}
	}
}

func (e *evidence) observeBad(w weights) {
	e.recentBad = e.recentBad*rateMemory + 1
	e.recentRuns = e.recentRuns*rateMemory + float64(e.passes) + 1
	e.earlierBad *= rateMemory
	e.earlierRuns *= rateMemory
	e.passes = 0
	e.score += w.bad
	switch {
	case e.active:
	case w.consecutive > 0:
		e.active = e.bad >= w.consecutive
	case e.score >= alarmScore && w.rare:
		e.active = true
	case e.score >= alarmScore:
		e.openOnBurst()
	case e.trickle.alarms():
		*e = outageOf(e.trickle.tally)
	}
}

// openOnBurst allows that the burst may be bad luck within a trickle, which a few good runs do not end.
func (e *evidence) openOnBurst() {
	good := e.runs - e.bad
	if strays := e.trickle.bad - e.bad; strays >= fewestStrays {
		e.earlierBad = float64(strays)
		e.earlierRuns = float64(e.trickle.runs - e.runs)
	}
	// Only the densest stretch of a partial outage raises the alarm, so that stretch overstates its rate.
	e.earlierRuns += burstBias * float64(good)
	e.active = true
	e.trickle = trickle{}
}

// outageOf is the evidence of an outage of which only the counts are known.
func outageOf(t tally) evidence {
	weight := min(float64(t.bad), 1/(1-rateMemory))
	return evidence{active: true, tally: t, recentBad: weight, recentRuns: weight * float64(t.runs) / float64(max(t.bad, 1))}
}

// noteUnconfirmed counts an unconfirmed dry run towards whatever is being weighed.
func (e *evidence) noteUnconfirmed() {
	if e.runs > 0 {
		e.unconfirmed++
	}
	if e.trickle.runs > 0 {
		e.trickle.unconfirmed++
	}
}

func (e *evidence) forgetUnconfirmed() { e.unconfirmed, e.trickle.unconfirmed = 0, 0 }

// passRate is the chance of a good run while the outage lasts. It leans towards a partial outage until there are
// enough runs to know better.
func (e *evidence) passRate() float64 {
	bad := e.recentBad + e.earlierBad + assumedBad
	runs := e.recentRuns + e.earlierRuns + assumedRunsBefore
	pooled := (bad + float64(e.crowd.during.bad)) / (runs + float64(e.crowd.during.runs))
	return 1 - max(bad/runs, pooled)
}

// isOver lets time count for a rare journey, which may have no extra runs left to show its recovery with.
func (e *evidence) isOver(w weights, at time.Time) bool {
	const passes, span = 3, 30 * time.Minute
	longQuiet := w.rare && w.consecutive == 0 && e.passes >= passes && at.Sub(e.passingSince) >= span
	return longQuiet || e.passes >= e.passesNeeded(w)
}

func (e *evidence) passesNeeded(w weights) int {
	if w.consecutive > 0 {
		return w.consecutive
	}
	needed := max(int(math.Ceil(math.Log(falseRecovery)/math.Log(e.passRate()))), fewestPasses)
	if w.rare {
		return min(needed, mostRarePasses)
	}
	return min(needed, mostPasses)
}

// suspect reports whether an outage may be beginning.
func (e *evidence) suspect() bool { return !e.active && e.score > doubtScore }

// recovering reports whether an outage may be ending. A good run or two within a partial outage is no news.
func (e *evidence) recovering() bool {
	return e.active && math.Pow(e.passRate(), float64(e.passes)) < 0.5
}

// resumed is the evidence behind a trouble that was stored before a restart.
func resumed(t Trouble) evidence { return outageOf(tally{since: t.Since, bad: t.Bad, runs: t.Runs}) }
