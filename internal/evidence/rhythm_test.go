package evidence

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
)

// rhythmAt plays outages with these pauses and lengths, in seconds, and looks for a rhythm in each. It returns the
// number of the outage in which one was first claimed, or 0.
func rhythmAt(random *rand.Rand, outages int, next func() (pause, length float64)) int {
	in, start := plainInvestigator(), time.Now()
	i := *incident("i", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})
	clock, until := 10*random.Float64(), 0.0
	for outage := 1; outage <= outages; outage++ {
		pause, length := next()
		from := until + pause
		until = from + length
		for ; clock < until; clock += 9 + 2*random.Float64() {
			now := start.Add(time.Duration(clock * float64(time.Second)))
			if clock < from {
				in.NoteRun(checks.Result{Journey: "pay", StartedAt: now, Outcome: checks.Pass})
			} else {
				in.NoteRun(failure(now, checks.ClassStatus))
			}
		}
		// The other rules would take most of the time.
		facts := diagnosis.Facts{Bad: []checks.Result{{}}, Course: in.course(i, &inquiry{journey: "pay"})}
		if cause, _ := diagnosis.Explain(facts).LikelyCause(); cause.Code == "rhythm" {
			return outage
		}
	}
	return 0
}

func TestARhythmIsFoundByItsFifthBeat(t *testing.T) {
	beats := map[int]int{}
	for seed := range uint64(200) {
		beats[rhythmAt(rand.New(rand.NewPCG(seed, 1)), 5, func() (float64, float64) { return 260, 40 })]++
	}
	t.Logf("found at these beats: %v", beats)
	if beats[0] > 0 {
		t.Error("some were missed")
	}
}

func TestRandomFlappingHasNoRhythm(t *testing.T) {
	for name, next := range map[string]func(r *rand.Rand) (pause, length float64){
		"without memory":  func(r *rand.Rand) (float64, float64) { return 260 * r.ExpFloat64(), 40 * r.ExpFloat64() },
		"quick":           func(r *rand.Rand) (float64, float64) { return 40 * r.ExpFloat64(), 20 * r.ExpFloat64() },
		"of equal length": func(r *rand.Rand) (float64, float64) { return 60 + 600*r.Float64(), 40 },
	} {
		claimed := 0
		for seed := range uint64(1000) {
			random := rand.New(rand.NewPCG(seed, 2))
			if rhythmAt(random, 15, func() (float64, float64) { return next(random) }) > 0 {
				claimed++
			}
		}
		if claimed > 0 {
			t.Errorf("%s: a rhythm is claimed in %d of 1000", name, claimed)
		}
	}
}
