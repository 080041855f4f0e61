package store

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// passingRuns has the journeys take turns.
func passingRuns(count, journeys int) []alerting.Run {
	runs := make([]alerting.Run, count)
	for i := range runs {
		j := i % journeys
		runs[i] = alerting.Run{Service: fmt.Sprint("s", j/10), Result: checks.Result{
			Journey: fmt.Sprint("j", j), StartedAt: time.Now(), Duration: time.Millisecond, Outcome: checks.Pass, Trigger: checks.Scheduled,
			Steps: []checks.StepResult{{Name: "step 1", Method: "GET", URL: fmt.Sprint("https://shop.test/", j), Status: 200}},
		}}
	}
	return runs
}

// benchmarkRounds gives each of 10,000 journeys a run in every round.
func benchmarkRounds(b *testing.B, round func(s *Store, addRuns func())) {
	const journeys = 10_000
	s, err := openIdle(b.Context(), Options{Path: filepath.Join(b.TempDir(), "probe.db")}, migrations())
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.release() }()
	runs := passingRuns(journeys, journeys)
	addRuns := func() {
		if err := s.write(b.Context(), &batch{runs: runs}); err != nil {
			b.Fatal(err)
		}
	}
	addRuns()
	for b.Loop() {
		round(s, addRuns)
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N)/journeys, "µs/journey")
}

func BenchmarkAppend(b *testing.B) {
	benchmarkRounds(b, func(_ *Store, addRuns func()) { addRuns() })
}

func BenchmarkAppendAndCheckpoint(b *testing.B) {
	benchmarkRounds(b, func(s *Store, addRuns func()) {
		addRuns()
		if err := s.history.checkpoint(b.Context(), s.writer); err != nil {
			b.Fatal(err)
		}
	})
}

func BenchmarkReadSixHoursOfRuns(b *testing.B) {
	const wanted, between = 2160, 50
	s, err := openIdle(b.Context(), Options{Path: filepath.Join(b.TempDir(), "probe.db")}, migrations())
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.release() }()
	if err := s.write(b.Context(), &batch{runs: passingRuns(wanted*between, between)}); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if runs, err := s.Runs(b.Context(), alerting.RunQuery{Journey: "j1", Limit: 5000}); err != nil || len(runs) != wanted {
			b.Fatal(len(runs), err)
		}
	}
}
