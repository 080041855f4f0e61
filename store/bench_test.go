package store

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// benchmarkRounds gives each of 10,000 journeys a run in every round.
func benchmarkRounds(b *testing.B, round func(s *Store, addRuns func())) {
	const journeys = 10_000
	s, err := openIdle(b.Context(), Options{Path: filepath.Join(b.TempDir(), "probe.db")}, migrations())
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.release() }()
	runs := make([]alerting.Run, journeys)
	for i := range runs {
		runs[i] = alerting.Run{Service: fmt.Sprint("s", i/10), Result: checks.Result{
			Journey: fmt.Sprint("j", i), StartedAt: time.Now(), Duration: time.Millisecond, Outcome: checks.Pass, Trigger: checks.Scheduled,
			Steps: []checks.StepResult{{Name: "step 1", Method: "GET", URL: fmt.Sprint("https://shop.test/", i), Status: 200}},
		}}
	}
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
