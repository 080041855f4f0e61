package store

import (
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

func TestPercentilesLeaveOutRunsThatWereHeldBack(t *testing.T) {
	s := paused(t)
	for range 10 {
		passed := sampleRun("pay", noon, checks.Pass)
		passed.Duration = 100 * time.Millisecond
		held := sampleRun("pay", noon, checks.Fail)
		held.Failure = &checks.Failure{Class: checks.ClassHeld}
		s.AddRun(passed)
		s.AddRun(held)
	}
	if err := s.flush(t.Context(), true); err != nil {
		t.Fatal(err)
	}
	hour := must(s.Rollups(t.Context(), alerting.RollupQuery{Journey: "pay", From: noon, To: noon}))(t)[0]
	if hour.Runs != 20 || hour.P50 != hour.P99 || (hour.P99-100*time.Millisecond).Abs() > 5*time.Millisecond {
		t.Errorf("%d runs, with a p50 of %s and a p99 of %s", hour.Runs, hour.P50, hour.P99)
	}
}
