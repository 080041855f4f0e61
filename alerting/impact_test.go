package alerting_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
)

// calledTotalAfter plays a situation as drive does, and returns how long after its start it was called a total outage.
func calledTotalAfter(s situation, seed uint64) time.Duration {
	random := rand.New(rand.NewPCG(seed, 1))
	epoch := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	w := newWatcher(defaultRule, s, random, epoch)
	tt := timetable{random: random, budget: mostExtraRuns}
	var pause time.Duration
	for tt.freeAt < w.until.Sub(epoch) {
		at, trigger := tt.next(pause)
		r := w.run(epoch.Add(at), trigger)
		tt.freeAt = at + r.Duration
		now := epoch.Add(tt.freeAt)
		pause = 0
		for _, extra := range w.observe(r, now) {
			pause = extra.Pause
		}
		w.engine.Evaluate(now)
		if open := w.engine.Open(); len(open) > 0 && open[0].Impact == alerting.MajorOutage {
			return now.Sub(w.from)
		}
	}
	return neverOpened
}

func TestOnlyATotalOutageIsCalledOne(t *testing.T) {
	for _, row := range []struct {
		rate        float64
		least, most float64 // the share of trials that call it total
	}{{0.4, 0, 0.01}, {0.7, 0, 0.15}, {1, 1, 1}} {
		var times []time.Duration
		for seed := range uint64(*trials) {
			outage := situation{rate: row.rate, lasts: 10 * time.Minute, failingRun: 5 * time.Second}
			if after := calledTotalAfter(outage, seed); after != neverOpened {
				times = append(times, after.Round(time.Second))
			}
		}
		share := float64(len(times)) / float64(*trials)
		if share < row.least || share > row.most {
			t.Errorf("%.0f%% of runs fail: called total in %.1f%% of trials", 100*row.rate, 100*share)
		}
		if slices.Sort(times); len(times) > 0 {
			t.Logf("%.0f%% of runs fail: called total in %.2f%% of trials, after %s (median) and %s (worst)",
				100*row.rate, 100*share, times[len(times)/2], times[len(times)-1])
		}
	}
}
