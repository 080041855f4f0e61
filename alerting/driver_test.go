package alerting_test

import (
	"math/rand/v2"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// timetable is the scheduler's rules for one job, as arithmetic: jitter, the pause before an extra run, and their budget.
type timetable struct {
	random           *rand.Rand
	slot, due        time.Duration
	budget           float64
	budgetAt, freeAt time.Duration
}

const mostExtraRuns = 20

// next starts the run that follows the last one. pause is zero unless an extra run was asked for.
func (tt *timetable) next(pause time.Duration) (time.Duration, checks.Trigger) {
	if pause > 0 {
		at := tt.freeAt + pause - time.Duration(tt.random.Int64N(int64(pause/5)))
		if at < tt.due && tt.spend(at) {
			return at, checks.Confirm
		}
	}
	at := max(tt.due, tt.freeAt)
	tt.slot += every
	tt.due = tt.slot + time.Duration(tt.random.Int64N(int64(every/10)))
	return at, checks.Scheduled
}

func (tt *timetable) spend(at time.Duration) bool {
	tt.budget = min(mostExtraRuns, tt.budget+float64(at-tt.budgetAt)/float64(every))
	tt.budgetAt = at
	if tt.budget < 1 {
		return false
	}
	tt.budget--
	return true
}

// drive is simulate without goroutines, for spans that are too long for the real scheduler. The engine is the real one.
func drive(rule alerting.Rule, s situation, seed uint64) trial {
	random := rand.New(rand.NewPCG(seed, 1))
	epoch := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	w := newWatcher(rule, s, random, epoch)
	tt := timetable{random: random, budget: mostExtraRuns}
	var pause time.Duration
	for end := w.until.Add(s.after).Sub(epoch); tt.freeAt < end; {
		at, trigger := tt.next(pause)
		r := w.run(epoch.Add(at), trigger)
		tt.freeAt = at + r.Duration
		pause = 0
		for _, extra := range w.observe(r, epoch.Add(tt.freeAt)) {
			pause = extra.Pause
		}
	}
	return w.trial
}
