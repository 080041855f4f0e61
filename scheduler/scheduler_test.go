package scheduler

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// rig runs a scheduler in virtual time and records what it does.
type rig struct {
	*Scheduler
	began time.Time
	jump  atomic.Int64

	log    sync.Mutex
	starts map[string][]time.Duration
	causes map[Cause]int
	drops  map[Drop]int
}

func inVirtualTime(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{began: time.Now(), starts: map[string][]time.Duration{}, causes: map[Cause]int{}, drops: map[Drop]int{}}
		r.Scheduler = New(Options{Seed: 1, OnDrop: func(_ string, reason Drop, runs int) {
			r.log.Lock()
			defer r.log.Unlock()
			r.drops[reason] += runs
		}})
		r.wall = func() time.Time { return time.Now().Add(time.Duration(r.jump.Load())).Round(0) }
		test(t, r)
	})
}

// job takes the given time to run.
func (r *rig) job(name string, schedule Schedule, takes time.Duration) Job {
	return Job{Name: name, Group: name, Schedule: schedule, Jitter: schedule.Interval() / 10, Run: func(ctx context.Context, start Start) {
		r.log.Lock()
		r.starts[name] = append(r.starts[name], time.Since(r.began))
		r.causes[start.Cause]++
		r.log.Unlock()
		select {
		case <-time.After(takes):
		case <-ctx.Done():
		}
	}}
}

func (r *rig) runFor(d time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	r.Run(ctx)
}

func gaps(starts []time.Duration) []time.Duration {
	var out []time.Duration
	for i := 1; i < len(starts); i++ {
		out = append(out, starts[i]-starts[i-1])
	}
	return out
}

func TestRunsAreJitteredWithoutDrift(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.Set([]Job{r.job("a", Every(10*time.Second), 3*time.Second)})
		r.runFor(24 * time.Hour)
		starts := r.starts["a"][1:]
		between := gaps(starts)
		least, most := slices.Min(between), slices.Max(between)
		if least < 9*time.Second-tick || most > 11*time.Second+tick || most-least < time.Second {
			t.Errorf("gaps run from %s to %s, want a spread within 9 s to 11 s", least, most)
		}
		if drift := starts[8000] - starts[0] - 8000*10*time.Second; drift.Abs() > time.Second+tick {
			t.Errorf("drifted by %s", drift)
		}
	})
}

func TestPhaseComesFromTheNameAndSurvivesARestart(t *testing.T) {
	phaseOf := func(name string, startedAfter time.Duration) (phase time.Duration) {
		inVirtualTime(t, func(_ *testing.T, r *rig) {
			time.Sleep(startedAfter)
			job := r.job(name, Every(time.Minute), 0)
			job.Jitter = 0
			r.Set([]Job{job})
			r.runFor(5 * time.Minute)
			phase = r.starts[name][2] % time.Minute
		})
		return phase
	}
	if first, again, other := phaseOf("a", 0), phaseOf("a", 17*time.Second), phaseOf("b", 0); first != again || first == other {
		t.Errorf("phases: %s, after a restart %s, another name %s", first, again, other)
	}
}

func TestFirstRunsAreStaggered(t *testing.T) {
	for _, c := range []struct {
		jobs          int
		every, within time.Duration
		mostPerSecond int
	}{
		{3, time.Hour, 15 * time.Second, 3},
		{100, time.Hour, 15 * time.Second, 20},
		{500, time.Minute, time.Minute, 22},
		{10_000, 10 * time.Second, 10*time.Second + tick, 1100},
	} {
		inVirtualTime(t, func(t *testing.T, r *rig) {
			var jobs []Job
			for i := range c.jobs {
				jobs = append(jobs, r.job(fmt.Sprint("journey-", i), Every(c.every), 0))
			}
			r.Set(jobs)
			r.runFor(c.within + 1)
			perSecond := make([]int, c.within/time.Second+1)
			for _, starts := range r.starts {
				perSecond[starts[0]/time.Second]++
			}
			if len(r.starts) != c.jobs || slices.Max(perSecond) > c.mostPerSecond {
				t.Errorf("%d jobs: %d ran within %s, up to %d in a second", c.jobs, len(r.starts), c.within, slices.Max(perSecond))
			}
		})
	}
}

func TestSlowJobNeverOverlapsItselfOrDelaysOthers(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.Set([]Job{r.job("slow", Every(10*time.Second), 25*time.Second), r.job("quick", Every(10*time.Second), 0)})
		r.runFor(time.Hour)
		slow, quick := r.starts["slow"], r.starts["quick"]
		if least := slices.Min(gaps(slow)); least < 25*time.Second {
			t.Errorf("runs began %s apart", least)
		}
		if total := len(slow) + r.drops[Overlap]; total < 359 || total > 361 || len(quick) < 359 {
			t.Errorf("slow: %d run and %v dropped; quick: %d run; want 360 each", len(slow), r.drops, len(quick))
		}
	})
}

func TestHungGroupFillsOnlyItsOwnBulkhead(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		var jobs []Job
		for i := range 20 {
			hung := r.job(fmt.Sprint("hung", i), Every(10*time.Second), time.Hour)
			busy := r.job(fmt.Sprint("busy", i), Every(10*time.Second), 900*time.Millisecond)
			hung.Group, hung.GroupLimit, busy.Group, busy.GroupLimit = "hung", 3, "busy", 3
			jobs = append(jobs, hung, busy)
		}
		r.Set(jobs)
		r.runFor(10 * time.Minute)
		hungRuns := 0
		for i := range 20 {
			hungRuns += len(r.starts[fmt.Sprint("hung", i)])
			if got := len(r.starts[fmt.Sprint("busy", i)]); got < 59 {
				t.Errorf("busy%d ran %d times, want 60", i, got)
			}
		}
		if hungRuns != 3 || r.drops[Bulkhead] < 17*58 {
			t.Errorf("%d hung runs started, drops %v", hungRuns, r.drops)
		}
	})
}

func TestNoCatchUpAfterAStall(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.Set([]Job{r.job("a", Every(10*time.Second), 0)})
		r.runFor(time.Minute)
		before := len(r.starts["a"])
		time.Sleep(2 * time.Hour)
		r.runFor(30 * time.Second)
		if after := len(r.starts["a"]) - before; after < 2 || after > 4 || r.drops[Late] < 719 || r.drops[Late] > 721 {
			t.Errorf("%d runs in the 30 s after the stall, drops %v", after, r.drops)
		}
	})
}

func TestClockJumpsCauseNoBurstAndNoGap(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.Set([]Job{r.job("interval", Every(time.Minute), 0), r.job("cron", mustCron(t, "* * * * *", nil), 0)})
		time.AfterFunc(10*time.Minute+20*time.Second, func() { r.jump.Store(int64(2 * time.Hour)) })
		time.AfterFunc(20*time.Minute+20*time.Second, func() { r.jump.Store(0) })
		r.runFor(30 * time.Minute)
		for name, starts := range r.starts {
			between := gaps(starts[1:])
			if len(starts) < 28 || slices.Min(between) < 50*time.Second || slices.Max(between) > 70*time.Second {
				t.Errorf("%s ran at %v", name, starts)
			}
		}
	})
}

func TestExtraRunsStayWithinTheirBudgetAndDisplaceNothing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		job := r.job("a", Every(10*time.Second), 2*time.Second)
		run := job.Run
		job.Run = func(ctx context.Context, start Start) {
			r.RunExtra("a", time.Second)
			run(ctx, start)
		}
		r.Set([]Job{job})
		r.runFor(time.Hour)
		scheduled, extra := r.causes[Scheduled], r.causes[Extra]
		if scheduled < 360 || extra < 360 || extra > 360+extraBurst || len(r.drops) > 0 {
			t.Errorf("%d scheduled and %d extra runs, drops %v", scheduled, extra, r.drops)
		}
		if least := slices.Min(gaps(r.starts["a"])); least < 2*time.Second {
			t.Errorf("runs began %s apart", least)
		}
	})
}

func TestRunNowWaitsForTheRunInFlight(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.Set([]Job{r.job("a", Every(time.Hour), 20*time.Second)})
		time.AfterFunc(5*time.Second, func() {
			if !r.RunNow("a") || r.RunNow("b") {
				t.Error("RunNow should know a and not b")
			}
		})
		r.runFor(time.Minute)
		between := gaps(r.starts["a"])
		if len(between) != 1 || between[0] < 20*time.Second || between[0] > 21*time.Second || r.causes[Manual] != 1 {
			t.Errorf("ran at %v", r.starts["a"])
		}
	})
}

func TestSetKeepsOneScheduleForEachJob(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		kept, flapping := r.job("kept", Every(time.Minute), 0), r.job("flapping", Every(time.Second), time.Hour)
		r.Set([]Job{kept, flapping, r.job("gone", Every(time.Minute), 0)})
		for i := range 100 {
			time.AfterFunc(time.Duration(i+1)*5*time.Second, func() { r.Set([]Job{kept}) })
			time.AfterFunc(time.Duration(i+1)*5*time.Second, func() { r.Set([]Job{kept, flapping}) })
		}
		r.runFor(10 * time.Minute)
		if n := len(r.starts["kept"]); n < 10 || n > 11 || len(r.starts["gone"]) != 1 || len(r.starts["flapping"]) != 1 {
			t.Errorf("ran at %v", r.starts)
		}
	})
}
