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
	// falseRecovery is the chance that a lucky streak of passes within an outage is taken for its end.
	falseRecovery            = 2e-5
	fewestPasses, mostPasses = 5, 200
	// A rare journey must show its recovery with what is left of the scheduler's 20 extra runs.
	mostRarePasses = 10
	// An outage's failure rate is estimated from its last twenty or so bad runs, with a prior of 1.5 bad runs in 5.
	rateMemory                    = 0.95
	assumedBad, assumedRunsBefore = 1.5, 5.0
	lowestTolerance               = 0.0001
	// One stray bad run before a burst is ordinary noise.
	fewestStrays = 2
	// In judging a recovery, each good run within the burst that opened the outage counts this many times more.
	burstBias = 4
)

// weights is a Rule, ready to apply.
type weights struct {
	bad, good   float64
	trickle     trickleWeights
	consecutive int
	// rare marks a journey with a long interval. It does not look for outages of a low rate, which would take it days.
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

// sample is what a detector needs to know of a run.
type sample struct {
	bad bool
	at  time.Time
	// followsBad marks an extra run straight after a bad one. It may meet the same blip, so it says nothing of the rate.
	followsBad bool
	// blip is how long after the first bad run this one must come, to raise the alarm.
	blip time.Duration
}

// detector decides whether a stream of good and bad runs is an outage. It becomes active when either of two CUSUMs
// reaches its alarm; a good run lowers a CUSUM but does not reset it. It stops when the good runs are too many to be luck.
type detector struct {
	active bool
	score  float64
	tally
	// passes is the current streak, which began at passingSince.
	passes       int
	passingSince time.Time
	// The outage's recent failure rate, leaving out the current streak.
	recentBad, recentRuns float64
	// Runs from before the outage's start that suggest a lower rate. They only delay a recovery, and fade like the others.
	earlierBad, earlierRuns float64
	// excused is how many of the bad runs came before the end of a maintenance window.
	excused int
	trickle trickle
	peers   peerCounts
	// byAddress is nil unless the journey takes its host's addresses in turn.
	byAddress *addressTally
}

func (d *detector) observe(w weights, s sample) {
	if !d.active {
		d.trickle.observe(w.trickle, s)
	}
	if !s.bad && d.runs == 0 {
		return
	}
	d.add(s.bad, s.at)
	if s.bad {
		d.observeBad(w, s)
		return
	}
	d.passes++
	if d.passes == 1 {
		d.passingSince = s.at
	}
	d.score += w.good
	if w.consecutive > 0 {
		d.score = 0
	}
	if d.active && d.isOver(w, s.at) || !d.active && d.score <= 0 {
		d.forgetBurst()
	}
}

// after returns the detector as it is once it has observed a run.
func (d detector) after(w weights, s sample) detector {
	d.observe(w, s)
	return d
}

// forgetBurst resets all but the second CUSUM, which has the longer memory.
func (d *detector) forgetBurst() { *d = detector{trickle: d.trickle} }

func (d *detector) observeBad(w weights, s sample) {
	d.recentBad = d.recentBad*rateMemory + 1
	d.recentRuns = d.recentRuns*rateMemory + float64(d.passes) + 1
	d.earlierBad *= rateMemory
	d.earlierRuns *= rateMemory
	d.passes = 0
	d.score += w.bad
	switch {
	case d.active:
	case w.consecutive > 0:
		d.active = d.bad >= w.consecutive
	case d.score >= alarmScore && s.at.Sub(d.since).Abs() < s.blip:
		d.score -= w.bad // it may have met the same blip as the runs before it, so the next run decides
	case d.score >= alarmScore && w.rare:
		d.active = true
	case d.score >= alarmScore:
		d.openOnBurst()
	case d.trickle.alarms():
		*d = outageOf(d.trickle.tally)
	}
}

// openOnBurst allows that the burst may be bad luck within a trickle, which a few good runs do not end.
func (d *detector) openOnBurst() {
	good := d.runs - d.bad
	if strays := d.trickle.bad - d.bad; strays >= fewestStrays {
		d.earlierBad = float64(strays)
		d.earlierRuns = float64(d.trickle.runs - d.runs)
	}
	// Only the densest stretch of a partial outage raises the alarm, so that stretch overstates its rate.
	d.earlierRuns += burstBias * float64(good)
	d.active = true
	d.trickle = trickle{}
}

// outageOf returns an active detector for an outage of which only the counts are known.
func outageOf(t tally) detector {
	weight := min(float64(t.bad), 1/(1-rateMemory))
	runs := weight * float64(t.runs) / float64(max(t.bad, 1))
	return detector{active: true, tally: t, recentBad: weight, recentRuns: runs}
}

// noteUnconfirmed counts an unconfirmed dry run towards whatever is being weighed.
func (d *detector) noteUnconfirmed() {
	if d.runs > 0 {
		d.unconfirmed++
	}
	if d.trickle.runs > 0 {
		d.trickle.unconfirmed++
	}
}

func (d *detector) forgetUnconfirmed() { d.unconfirmed, d.trickle.unconfirmed = 0, 0 }

// passRate is the chance of a good run while the outage lasts. It leans towards a partial outage until there are
// enough runs to know better.
func (d *detector) passRate() float64 {
	bad := d.recentBad + d.earlierBad + assumedBad
	runs := d.recentRuns + d.earlierRuns + assumedRunsBefore
	pooled := (bad + float64(d.peers.during.bad)) / (runs + float64(d.peers.during.runs))
	return 1 - max(bad/runs, pooled)
}

// isOver reports whether the outage has ended. For a rare journey time counts too, since it may have no extra runs left.
func (d *detector) isOver(w weights, at time.Time) bool {
	const passes, span = 3, 30 * time.Minute
	longQuiet := w.rare && w.consecutive == 0 && d.passes >= passes && at.Sub(d.passingSince) >= span
	return longQuiet || d.passes >= d.passesNeeded(w)
}

func (d *detector) passesNeeded(w weights) int {
	if w.consecutive > 0 {
		return w.consecutive
	}
	needed := max(int(math.Ceil(math.Log(falseRecovery)/math.Log(d.passRate()))), fewestPasses)
	if w.rare {
		return min(needed, mostRarePasses)
	}
	return min(needed, mostPasses)
}

// suspect reports whether an outage may be beginning.
func (d detector) suspect() bool { return !d.active && d.score > doubtScore }

// recovering reports whether an outage may be ending. A good run or two within a partial outage is no news.
func (d detector) recovering() bool {
	return d.active && math.Pow(d.passRate(), float64(d.passes)) < 0.5
}

// resumed returns the detector behind a trouble that was stored before a restart.
func resumed(t Trouble) detector { return outageOf(tally{since: t.Since, bad: t.Bad, runs: t.Runs}) }
