package alerting

import (
	"math"
	"time"
)

const (
	// trickleRate is the share of bad runs, above the tolerated share, that the second CUSUM is tuned to notice.
	trickleRate = 0.04
	// trickleAlarm is high enough that tolerated noise adds next to no false incidents to those of the first CUSUM.
	trickleAlarm = 9.0
)

// trickleWeights are zero for a journey that has no second CUSUM.
type trickleWeights struct{ bad, good float64 }

func trickleWeightsFor(normal float64) trickleWeights {
	outage := normal + (1-normal)*trickleRate
	return trickleWeights{bad: math.Log(outage / normal), good: math.Log(1 - trickleRate)}
}

// trickle is the second CUSUM. It remembers for longer than the first, so it notices an outage that spoils only one
// run in ten or twenty.
type trickle struct {
	score float64
	tally
}

// tally counts runs from the first bad one.
type tally struct {
	since     time.Time
	bad, runs int
	// unconfirmed counts the unconfirmed dry runs that no incident has been told of yet.
	unconfirmed int
}

func (t *tally) add(bad bool, at time.Time) {
	t.runs++
	if !bad {
		return
	}
	t.bad++
	if t.bad == 1 {
		t.since = at
	}
}

func (t *trickle) observe(w trickleWeights, s sample) {
	if w.bad == 0 || !s.bad && t.runs == 0 {
		return
	}
	t.add(s.bad, s.at)
	switch {
	case s.followsBad:
	case s.bad:
		t.score += w.bad
	default:
		t.score += w.good
	}
	if t.score <= 0 {
		*t = trickle{}
	}
}

func (t *trickle) alarms() bool { return t.score >= trickleAlarm }
