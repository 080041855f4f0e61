package scheduler

import (
	"testing"
	"time"
)

func (r *rig) holdUntil(job Job, until time.Duration, held func(Start) bool) Job {
	job.Admit = func(start Start) time.Duration {
		if held(start) {
			return until - time.Since(r.began)
		}
		return 0
	}
	return job
}

func TestRestartsAddNoRunToAJobThatKnowsItsLast(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		for range 600 {
			job := r.job("a", Every(time.Hour), time.Second)
			if starts := r.starts["a"]; len(starts) > 0 {
				job.LastRun = r.began.Add(starts[len(starts)-1])
			}
			r.Scheduler = New(Options{Seed: 1})
			r.Set([]Job{job})
			r.runFor(time.Minute)
		}
		if starts := r.starts["a"]; len(starts) < 10 || len(starts) > 11 || starts[0] > time.Second {
			t.Errorf("in ten hours it ran at %v", starts)
		}
	})
}

func TestExtraRunThatIsPutOffKeepsItsBudget(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		job := r.job("a", Every(24*time.Hour), time.Second)
		asked := 0
		job.Admit = func(start Start) time.Duration {
			asked++
			if start.Cause == Extra && asked < 5*extraBurst {
				return time.Second
			}
			return 0
		}
		r.Set([]Job{job})
		r.RunExtra("a", time.Minute)
		time.AfterFunc(10*time.Second, func() { r.RunExtra("a", 0) })
		r.runFor(10 * time.Minute)
		if r.causes[Extra] != 1 {
			t.Errorf("%d extra runs", r.causes[Extra])
		}
	})
}

func TestScheduledRunThatIsPutOffStartsLateOrIsDropped(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		onGrid := func(start Start) bool { return !start.OffSchedule }
		r.Set([]Job{r.holdUntil(r.job("a", Every(10*time.Second), 0), time.Minute, onGrid)})
		r.runFor(75 * time.Second)
		if starts := r.starts["a"]; len(starts) < 2 || starts[1] < time.Minute || r.drops[Held] < 4 || len(r.drops) != 1 {
			t.Errorf("it ran at %v, and dropped %v", starts, r.drops)
		}
	})
}

func TestEarlyRunThatIsPutOffGivesWayToTheSchedule(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		early := func(start Start) bool { return start.OffSchedule }
		r.Set([]Job{r.holdUntil(r.job("a", Every(time.Minute), 0), time.Hour, early)})
		r.runFor(10 * time.Minute)
		if runs := len(r.starts["a"]); runs < 9 || runs > 10 || len(r.drops) > 0 {
			t.Errorf("%d runs, and dropped %v", runs, r.drops)
		}
	})
}

func TestManualRunDoesNotWaitBehindOneThatIsHeld(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		onGrid := func(start Start) bool { return start.Cause == Scheduled && !start.OffSchedule }
		r.Set([]Job{r.holdUntil(r.job("a", Every(10*time.Second), 0), time.Hour, onGrid)})
		for i := range 10 {
			time.AfterFunc(time.Duration(20+13*i)*time.Second, func() { r.RunNow("a") })
		}
		r.runFor(3 * time.Minute)
		for i, start := range r.starts["a"][1:] {
			if asked := time.Duration(20+13*i) * time.Second; (start - asked).Abs() > 2*tick {
				t.Errorf("the run that was asked for at %s began at %s", asked, start)
			}
		}
		if r.causes[Manual] != 10 {
			t.Errorf("%d manual runs", r.causes[Manual])
		}
	})
}
