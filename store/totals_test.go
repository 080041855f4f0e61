package store

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/totals"
)

// scatteredRuns returns runs of two journeys of one service and one of another, in bursts across the days that are kept.
func scatteredRuns(random *rand.Rand, now time.Time) []alerting.Run {
	var runs []alerting.Run
	for _, daysAgo := range []int{399, 300, 120, 60, 30, 5, 2} {
		at := now.Add(-time.Duration(daysAgo) * day)
		for end := at.Add(2*day - time.Hour); at.Before(end); at = at.Add(time.Duration(random.IntN(20*60_000)) * time.Millisecond) {
			journey := random.IntN(3)
			runs = append(runs, alerting.Run{
				Service: []string{"shop", "shop", "other"}[journey],
				Excuse:  excuses[max(0, random.IntN(30)-30+len(excuses))],
				Result: checks.Result{
					Journey:   fmt.Sprint("j", journey),
					StartedAt: at.Add(-time.Duration(random.IntN(600)) * time.Second), // runs are stored as they end
					Duration:  time.Duration(1+random.IntN(900)) * time.Millisecond,
					Outcome:   outcomes[max(0, random.IntN(10)-7)],
					Trigger:   triggers[max(0, random.IntN(20)-17)],
				},
			})
		}
	}
	return runs
}

// checkTotals compares totals with the runs in the ranges that they say they cover.
func checkTotals(t *testing.T, runs []alerting.Run, q totals.Query, got totals.Totals) {
	t.Helper()
	var want totals.Totals
	var durations []time.Duration
	for _, r := range runs {
		within := func(span totals.Range) bool { return !r.StartedAt.Before(span.From) && r.StartedAt.Before(span.To) }
		if r.Trigger != checks.Scheduled || (r.Journey != q.Journey && r.Service != q.Service) {
			continue
		}
		if r.Counts() && within(got.Measures.Covered) {
			durations = append(durations, r.Duration)
		}
		switch {
		case !within(got.Covered):
		case r.Excuse != "":
			want.LeaveOut(r.Excuse, 1)
		case r.Outcome == checks.Slow:
			want.Slow++
			fallthrough
		default:
			want.Add(r.Tally())
		}
	}
	if got.Counts != want.Counts || got.Slow != want.Slow || !maps.Equal(got.LeftOut, want.LeftOut) {
		t.Fatalf("%+v: got %+v, want %+v", q, got, want)
	}
	if got.Since.IsZero() != (got.Runs == 0) {
		t.Fatalf("%d runs since %v", got.Runs, got.Since)
	}
	slices.Sort(durations)
	for share, got := range map[float64]time.Duration{0.5: got.Measures.P50, 0.95: got.Measures.P95, 0.99: got.Measures.P99} {
		var want time.Duration
		if len(durations) > 0 {
			want = durations[int(math.Ceil(share*float64(len(durations))))-1]
		}
		if (got - want).Abs() > want/20 {
			t.Fatalf("%+v: the percentile %v is %v, want %v", q, share, got, want)
		}
	}
}

// sumOf adds up neighbouring totals, oldest first. Percentiles cannot be added, so it leaves out the measures.
func sumOf(parts ...totals.Totals) totals.Totals {
	var sum totals.Totals
	if len(parts) == 0 {
		return sum
	}
	first, last := parts[0], parts[len(parts)-1]
	sum.Asked = totals.Range{From: first.Asked.From, To: last.Asked.To}
	sum.Covered = totals.Range{From: first.Covered.From, To: last.Covered.To}
	for _, part := range parts {
		sum.Add(part.Counts)
		sum.Slow += part.Slow
		for reason, runs := range part.LeftOut {
			sum.LeaveOut(reason, runs)
		}
		if sum.Since.IsZero() {
			sum.Since = part.Since
		}
	}
	return sum
}

func TestTotalsAgreeWithTheRunsOfTheRangeThatTheyName(t *testing.T) {
	ctx, now := t.Context(), time.Now().Truncate(time.Millisecond)
	random := rand.New(rand.NewPCG(1, 2))
	runs := scatteredRuns(random, now)
	s := must(openIdle(ctx, Options{Path: tempPath(t)}, migrations()))(t)
	defer func() { _ = s.release() }()
	for some := range slices.Chunk(runs, 170) {
		must(0, s.history.checkpoint(ctx, s.writer))(t) // the last of the runs stay in memory
		must(0, s.write(ctx, &batch{runs: some}))(t)
	}
	queries := []totals.Query{{Service: "shop", Measure: true}, {Journey: "j1", Measure: true}, {Service: "unknown"}}
	// check allows an edge of a given age to move by half of what precision returns.
	check := func(precision func(age time.Duration) time.Duration) {
		t.Helper()
		for i := range 45 {
			var edges []time.Time
			for range 3 {
				edges = append(edges, runs[random.IntN(len(runs))].StartedAt)
			}
			slices.SortFunc(edges, time.Time.Compare)
			q := queries[i%len(queries)]
			parts := must(s.internal().Totals(ctx, q, edges))(t)
			for _, part := range parts {
				checkTotals(t, runs, q, part)
				if moved := part.Covered.To.Sub(part.Asked.To).Abs(); moved > precision(now.Sub(part.Asked.To))/2 {
					t.Fatalf("an edge moved by %v: %+v", moved, part)
				}
			}
			checkTotals(t, runs, q, sumOf(parts...))
		}
	}
	check(func(time.Duration) time.Duration { return 0 })

	for !now.Before(s.pruner.restUntil) {
		must(0, s.pruner.step(ctx, s.writer, now))(t)
	}
	check(func(age time.Duration) time.Duration {
		if age < 7*day {
			return 0
		}
		return quarter
	})
	for _, name := range []string{"UTC", "Asia/Kolkata", "Asia/Kathmandu", "America/Santiago", "Australia/Lord_Howe"} {
		q := totals.Query{Service: "shop"}
		for _, d := range must(s.internal().Totals(ctx, q, totals.Midnights(now.Add(-398*day), now, must(time.LoadLocation(name))(t))))(t) {
			checkTotals(t, runs, q, d)
			if !d.Exact() {
				t.Fatalf("a day in %s is not exact: %+v", name, d)
			}
		}
	}
	if old := must(totals.Over(ctx, s.internal(), queries[0], now.Add(-900*day), now))(t); old.Covered.From.Before(now.Add(-401 * day)) {
		t.Errorf("the totals claim days that are not kept: %v", old.Covered)
	}

	// Format 1 had no quarters.
	must(s.writer.ExecContext(ctx, `UPDATE rollups SET quarters = NULL`))(t)
	check(func(age time.Duration) time.Duration {
		if age < keepHourly {
			return time.Hour
		}
		return day
	})
}

func TestTotalsOfTooManyRunsToReadCoverWholeQuartersAndSaySo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, hour := t.Context(), time.Now()
		s := must(openIdle(ctx, Options{Path: tempPath(t)}, migrations()))(t)
		defer func() { _ = s.release() }()
		var runs []alerting.Run
		for minute := range 100 {
			runs = append(runs, sampleRun("pay", hour.Add(time.Duration(minute)*time.Minute), checks.Pass))
		}
		must(0, s.write(ctx, &batch{runs: runs}))(t)
		time.Sleep(100 * time.Minute)
		at := func(minute int) time.Time { return hour.Add(time.Duration(minute) * time.Minute) }
		between := func(from, to int) totals.Range { return totals.Range{From: at(from), To: at(to)} }
		for _, c := range []struct{ asked, counted, measured totals.Range }{
			{between(86, 101), between(90, 101), between(60, 101)}, // up to the present
			{between(2, 5), between(0, 15), between(0, 60)},
			{between(25, 35), between(15, 30), between(0, 60)},
		} {
			q := totals.Query{Journey: "pay", Measure: true, MostRuns: 5}
			got := must(totals.Over(ctx, s.internal(), q, c.asked.From, c.asked.To))(t)
			checkTotals(t, runs, q, got)
			if !got.Covered.Equal(c.counted) || !got.Measures.Covered.Equal(c.measured) {
				t.Errorf("%v covers %v and %v", c.asked, got.Covered, got.Measures.Covered)
			}
		}
	})
}

func TestRunsUntilATimeAreThoseOfTheWholeListBeforeIt(t *testing.T) {
	ctx, now := t.Context(), time.Now().Truncate(time.Millisecond)
	random := rand.New(rand.NewPCG(3, 4))
	s := must(openIdle(ctx, Options{Path: tempPath(t)}, migrations()))(t)
	defer func() { _ = s.release() }()
	must(0, s.write(ctx, &batch{runs: scatteredRuns(random, now)}))(t)
	must(0, s.history.checkpoint(ctx, s.writer))(t)
	for !now.Before(s.pruner.restUntil) {
		must(0, s.pruner.step(ctx, s.writer, now))(t)
	}
	ids := func(runs []alerting.Run) []int64 {
		return apijson.Each(runs, func(r alerting.Run) int64 { return r.ID })
	}
	for i := range 40 {
		q := alerting.RunQuery{Journey: "j1", OnlyBad: i%2 == 0, Limit: 10_000}
		all := must(s.Runs(ctx, q))(t)
		q.Until, q.Limit = all[random.IntN(len(all))].StartedAt, 5
		want := slices.DeleteFunc(all, func(r alerting.Run) bool { return !r.StartedAt.Before(q.Until) })
		if got := must(s.Runs(ctx, q))(t); !slices.Equal(ids(got), ids(want[:min(5, len(want))])) {
			t.Fatalf("%+v: got %v, want the first of %v", q, ids(got), ids(want))
		}
	}
}

func TestAPollsPausesAreStoredEvenIfItPassed(t *testing.T) {
	s := paused(t)
	run := sampleRun("pay", noon, checks.Pass)
	run.Steps[0].Paused = 2 * time.Second
	s.AddRun(run)
	must(0, s.flush(t.Context(), false))(t)
	if got := must(s.Runs(t.Context(), alerting.RunQuery{Journey: "pay", Limit: 1}))(t)[0].Steps[0]; got.Paused != 2*time.Second {
		t.Errorf("the step is read as %+v", got)
	}
}

func TestTotalsCountEachRunOnceWhileCheckpointsMoveThem(t *testing.T) {
	ctx, from := t.Context(), time.Now().Add(-time.Hour)
	s := must(openIdle(ctx, Options{Path: tempPath(t)}, migrations()))(t)
	defer func() { _ = s.release() }()
	var begun, written atomic.Int64
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for i := range 40 {
			begun.Add(1)
			err := s.write(ctx, &batch{runs: []alerting.Run{sampleRun("pay", from.Add(time.Duration(i+1)*time.Second), checks.Pass)}})
			written.Add(1)
			if err := errors.Join(err, s.history.checkpoint(ctx, s.writer)); err != nil {
				t.Error(err)
			}
		}
	})
	for least := int64(0); least < 40; {
		least = written.Load()
		got := must(totals.Over(ctx, s.internal(), totals.Query{Journey: "pay", Measure: true}, from, time.Now()))(t)
		if got.Runs < least || got.Runs > begun.Load() || !got.Exact() {
			t.Fatalf("after %d runs: %+v", least, got)
		}
	}
}

func TestDaysOfFormatOneThatHaveLostTheirHoursAreUTCDaysAndSaySo(t *testing.T) {
	s := must(openIdle(t.Context(), Options{Path: tempPath(t)}, migrations()))(t)
	defer func() { _ = s.release() }()
	old := time.Now().Add(-200 * day).Truncate(day)
	runs := []alerting.Run{sampleRun("pay", old.Add(time.Hour), checks.Fail), sampleRun("pay", old.Add(23*time.Hour), checks.Pass)}
	if err := errors.Join(s.write(t.Context(), &batch{runs: runs}), s.history.checkpoint(t.Context(), s.writer)); err != nil {
		t.Fatal(err)
	}
	must(s.writer.ExecContext(t.Context(), `UPDATE rollups SET quarters = NULL; DELETE FROM rollups WHERE span = 1`))(t)
	got := must(totals.Over(t.Context(), s.internal(), totals.Query{Service: "checkout"}, old.Add(-2*time.Hour), old.Add(22*time.Hour)))(t)
	if got.Runs != 2 || got.Failed != 1 || !got.Covered.To.Equal(old.Add(day)) {
		t.Errorf("the totals are %+v", got)
	}
}
