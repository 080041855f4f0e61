package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/totals"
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

// benchmarkTotals asks one question of a store that has the given runs.
func benchmarkTotals(b *testing.B, runs []alerting.Run, q totals.Query, edges []time.Time, prepare string) {
	s, err := openIdle(b.Context(), Options{Path: filepath.Join(b.TempDir(), "probe.db")}, migrations())
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.release() }()
	err = errors.Join(s.write(b.Context(), &batch{runs: runs}), s.history.checkpoint(b.Context(), s.writer))
	if _, failure := s.writer.ExecContext(b.Context(), prepare); err != nil || failure != nil {
		b.Fatal(err, failure)
	}
	for b.Loop() {
		if all, err := s.internal().Totals(b.Context(), q, edges); err != nil || sumOf(all...).Runs == 0 {
			b.Fatal(all, err)
		}
	}
}

// spread has the runs start one after another, up to now.
func spread(runs []alerting.Run, over time.Duration) []alerting.Run {
	from := time.Now().Add(-over)
	for i := range runs {
		runs[i].StartedAt = from.Add(over / time.Duration(len(runs)) * time.Duration(i))
	}
	return runs
}

func BenchmarkNinetyDays(b *testing.B) {
	for name, c := range map[string]struct {
		offset  int
		prepare string
	}{
		"UTC":                {0, `SELECT 1`},
		"Kathmandu":          {20700, `SELECT 1`},
		"Kathmandu,format-1": {20700, `UPDATE rollups SET quarters = NULL`},
	} {
		b.Run(name, func(b *testing.B) {
			edges := totals.Midnights(time.Now().Add(-89*day), time.Now(), time.FixedZone(name, c.offset))
			benchmarkTotals(b, spread(passingRuns(90*96, 1), 90*day), totals.Query{Service: "s0"}, edges, c.prepare)
		})
	}
}

// The service has ten of 100 journeys, which each run every 30 s.
func BenchmarkSixHoursOfAService(b *testing.B) {
	var edges []time.Time
	for i := range 73 {
		edges = append(edges, time.Now().Add(time.Duration(i-72)*5*time.Minute))
	}
	benchmarkTotals(b, spread(passingRuns(720*100, 100), 6*time.Hour), totals.Query{Service: "s3", Measure: true}, edges, `SELECT 1`)
}

// BenchmarkRetraction retracts three days of failures at one every ten seconds, and undoes that.
func BenchmarkRetraction(b *testing.B) {
	s, err := Open(b.Context(), Options{Path: filepath.Join(b.TempDir(), "probe.db")})
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.Close(context.Background()) }()
	r := retraction("a", -3*24*60, 0)
	for at := r.From; at.Before(r.Until); at = at.Add(10 * time.Second) {
		s.AddRun(sampleRun("pay", at, checks.Fail))
	}
	<-s.Flushed()
	for b.Loop() {
		for _, r.Undone = range []bool{false, true} {
			<-s.Save(alerting.Changes{Retractions: []alerting.Retraction{r}})
			s.TakeAmendments(func(string, time.Time, alerting.Counts) {})
		}
	}
}
