package main

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/scheduler"
)

func TestDueRuns(t *testing.T) {
	l := load{Journeys: 1, PerService: 1, Every: 10 * time.Second}
	for name, c := range map[string]struct {
		seconds   []float64 // the window is from 100 to 130
		done, due int
	}{
		"on time":               {[]float64{95, 105, 115, 125, 135}, 3, 3},
		"jitter at both edges":  {[]float64{99.9, 110.2, 119.6, 130.4}, 2, 2},
		"first run in window":   {[]float64{108, 118, 128}, 3, 3},
		"one dropped":           {[]float64{95, 105, 125}, 2, 3},
		"stops":                 {[]float64{95, 105}, 1, 3},
		"starts late":           {[]float64{125}, 1, 3},
		"falls steadily behind": {[]float64{99, 113, 127}, 2, 3},
		"extra runs":            {[]float64{95, 105, 106, 107, 115, 125}, 3, 3},
		"never runs":            {nil, 0, 3},
	} {
		var times []int64
		for _, s := range c.seconds {
			times = append(times, int64(s*1e9))
		}
		if got := (arrivals{times}).within(l, time.Unix(100, 0), time.Unix(130, 0)); got.done != c.done || got.due != c.due {
			t.Errorf("%s: %d of %d done, want %d of %d", name, got.done, got.due, c.done, c.due)
		}
	}
}

func TestEarlyRunCountsAgainstTheOthers(t *testing.T) {
	l := load{Journeys: 1, PerService: 1, Every: 10 * time.Second}
	due := time.Unix(100, 0).Add(l.phase(0))
	seen := arrivals{{due.Add(-3 * time.Millisecond).UnixNano(), due.Add(l.Every + 5*time.Millisecond).UnixNano()}}

	got := seen.within(l, time.Unix(90, 0), time.Unix(130, 0))

	if want := []time.Duration{0, 8 * time.Millisecond}; !slices.Equal(got.lateness, want) || got.early != 3*time.Millisecond {
		t.Errorf("late by %v and early by %s, want %v and 3ms", got.lateness, got.early, want)
	}
}

// The lateness figures are worthless unless the benchmark knows the same due times as the scheduler.
func TestLatenessCountsFromTheSchedulersDueTimes(t *testing.T) {
	const delay, tick = 300 * time.Millisecond, 10 * time.Millisecond
	l := load{Journeys: 200, PerService: 10, Every: 7 * time.Second, Hanging: true}
	schedule := scheduler.Every(l.Every)
	for name, drive := range map[string]func(context.Context, func(int)){
		"floor": func(ctx context.Context, run func(int)) { l.pace(ctx, l.Journeys, run) },
		"scheduler": func(ctx context.Context, run func(int)) {
			var jobs []scheduler.Job
			for journey := range l.Journeys {
				jobs = append(jobs, scheduler.Job{
					Name: journeyName(journey), Schedule: schedule,
					Run: func(context.Context, scheduler.Start) { run(journey) },
				})
			}
			s := scheduler.New(scheduler.Options{})
			s.Set(jobs)
			s.Run(ctx)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 4*l.Every)
			defer cancel()
			var mu sync.Mutex
			seen, start := make(arrivals, l.Journeys), time.Now()
			drive(ctx, func(journey int) {
				time.Sleep(delay)
				mu.Lock()
				defer mu.Unlock()
				seen[journey] = append(seen[journey], time.Now().UnixNano())
			})

			got := seen.within(l, start.Add(l.Every), start.Add(3*l.Every))
			if got.runs != 400 || got.done != 360 || got.due != 360 {
				t.Fatalf("%s: %d runs, and %d of %d healthy ones; want 400, and 360 of 360", name, got.runs, got.done, got.due)
			}
			if least, most := got.lateness[0], percentile(got.lateness, 1); least < delay || most > delay+tick {
				t.Errorf("%s: late by %s to %s, want %s and at most a tick", name, least, most, delay)
			}
		})
	}
}
