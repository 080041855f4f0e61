package main

import (
	"math"
	"slices"
	"time"
)

// arrivals holds, for each journey, when its runs reached the target, in Unix nanoseconds.
type arrivals [][]int64

// traffic is what the target saw within a window.
type traffic struct {
	runs int
	// The fields below leave out the journeys that hang. lateness is sorted, and means something only for a punctual load.
	due, done int
	lateness  []time.Duration
	// early is the most by which a run came before its due time. It shows that the contender's idea of the time is
	// ahead by at least that much, so it is added to every lateness.
	early time.Duration
}

func (a arrivals) within(l load, from, to time.Time) traffic {
	var t traffic
	for journey, times := range a {
		first, _ := slices.BinarySearch(times, from.UnixNano())
		end, _ := slices.BinarySearch(times, to.UnixNano())
		t.runs += end - first
		if l.hangs(journey) {
			continue
		}
		due := dueRuns(times[:end], first, l.Every, from, to)
		t.due += due
		t.done += min(due, end-first) // one journey's extra runs do not make up for another's
		for _, at := range times[first:end] {
			// probe drops a run that is three quarters of an interval late, so one that seems later still is early.
			lead := l.Every / 8
			late := (time.Duration(at)-l.phase(journey)+lead)%l.Every - lead
			t.lateness = append(t.lateness, late)
			t.early = max(t.early, -late)
		}
	}
	for i := range t.lateness {
		t.lateness[i] += t.early
	}
	slices.Sort(t.lateness)
	return t
}

// dueRuns counts the runs that one journey owed in a window, of which times[first:] are the ones it made. It counts
// intervals from the journey's own last run before the window, so that jitter at the edges neither adds nor loses one.
func dueRuns(times []int64, first int, every time.Duration, from, to time.Time) int {
	overdue := func(silence int64) int { return int(max(0, time.Duration(silence)-every/4) / every) }
	if len(times) == 0 {
		return int(to.Sub(from) / every)
	}
	anchor := times[max(first-1, 0)]
	last := times[len(times)-1]
	due := 0
	if first == 0 { // there is no run before the window, so the anchor is itself a run that was due
		due = 1 + overdue(anchor-from.UnixNano())
	}
	return due + int(math.Round(float64(last-anchor)/float64(every))) + overdue(to.UnixNano()-last)
}

// firstRound is how long after a start the first journey, and then every one, had run. all is 0 if one never did.
func (a arrivals) firstRound(start time.Time) (first, all time.Duration) {
	var firsts []int64
	for _, times := range a {
		if len(times) > 0 {
			firsts = append(firsts, times[0])
		}
	}
	if len(firsts) > 0 {
		first = time.Unix(0, slices.Min(firsts)).Sub(start)
	}
	if len(firsts) == len(a) {
		all = time.Unix(0, slices.Max(firsts)).Sub(start)
	}
	return first, all
}

func (t traffic) doneShare() float64 { return float64(t.done) / float64(t.due) }

func percentile(sorted []time.Duration, share float64) time.Duration {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[int(math.Ceil(share*float64(len(sorted))))-1]
}
