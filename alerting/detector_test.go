package alerting

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// The simulation covers the scheduler too, but is too slow to see rare events in every test run.
func TestFalseIncidentsOverManyMonthsOfNoise(t *testing.T) {
	const months, runsAMonth, noise = 1000, 259_200, 0.005
	random := rand.New(rand.NewPCG(1, 1))
	w := weightsFor(Rule{Tolerate: 0.01}, time.Second)
	var e detector
	opened := 0
	for runs := 0; runs < months*runsAMonth; {
		passes := int(math.Log(1-random.Float64()) / math.Log(1-noise))
		for i := 0; i < passes && e.runs+e.trickle.runs > 0; i++ {
			e.observe(w, sample{})
		}
		was := e.active
		e.observe(w, sample{bad: true})
		if e.active && !was {
			opened++
		}
		runs += passes + 1
	}
	if rate := float64(opened) / months; rate > 0.2 || opened == 0 {
		t.Errorf("%.3f false incidents a month", rate)
	} else {
		t.Logf("%.3f false incidents a month", rate)
	}
}

func TestHigherToleranceNeedsMoreEvidence(t *testing.T) {
	for tolerate, want := range map[float64]int{0: 2, 0.01: 3, 0.1: 8} {
		var e detector
		for !e.active {
			e.observe(weightsFor(Rule{Tolerate: tolerate}, time.Second), sample{bad: true})
		}
		if e.bad != want {
			t.Errorf("tolerating %v, it took %d bad runs, want %d", tolerate, e.bad, want)
		}
	}
}
