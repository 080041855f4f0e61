package query

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

const (
	// RecentRuns is how many of a journey's runs [Reader.Recent] returns at most.
	RecentRuns = 24
	// recentPatience is how long a page waits for storage. The overview must come even while the disk is stuck.
	recentPatience = 300 * time.Millisecond
	recentTimeout  = 10 * time.Second
	// mostRemembered is in journeys, and enough for ten different pages of the overview.
	mostRemembered = 4000
)

// RecentRun is the little that a strip shows of a run. Excused says that it does not count against the service.
type RecentRun struct {
	StartedAt time.Time
	Outcome   checks.Outcome
	Excused   bool
}

// recentCache has the latest runs of the journeys that people look at. Its work does not grow with the other journeys.
type recentCache struct {
	// reading has a token while storage is being read, so that a stuck disk holds one goroutine and no more.
	reading chan struct{}

	mu        sync.Mutex
	byJourney map[string][]RecentRun
}

func newRecentCache() *recentCache {
	return &recentCache{reading: make(chan struct{}, 1), byJourney: map[string][]RecentRun{}}
}

// Recent returns the latest runs of each journey, oldest first. It reads storage only for those that have run since it last
// did. A journey is left out while storage cannot say how its earlier runs went.
func (r *Reader) Recent(ctx context.Context, journeys []alerting.JourneyStatus) map[string][]RecentRun {
	ctx, cancel := context.WithTimeout(ctx, recentPatience)
	defer cancel()
	select {
	case r.recent.reading <- struct{}{}:
		done := make(chan struct{})
		go func() {
			defer close(done)
			defer func() { <-r.recent.reading }()
			r.readRecent(context.WithoutCancel(ctx), journeys)
		}()
		select {
		case <-done:
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}

	recent := map[string][]RecentRun{}
	for _, j := range journeys {
		runs, isKnown := r.recent.get(j.Name)
		if !isKnown {
			continue
		}
		if lacksLast(runs, j) { // storage is half a second behind
			runs = append(slices.Clip(runs), RecentRun{StartedAt: j.Last.StartedAt, Outcome: j.Last.Outcome})
		}
		recent[j.Name] = runs[max(0, len(runs)-RecentRuns):]
	}
	return recent
}

func (r *Reader) readRecent(ctx context.Context, journeys []alerting.JourneyStatus) {
	ctx, cancel := context.WithTimeout(ctx, recentTimeout)
	defer cancel()
	for _, j := range journeys {
		if runs, isKnown := r.recent.get(j.Name); isKnown && !lacksLast(runs, j) {
			continue
		}
		stored, err := r.history.Runs(ctx, alerting.RunQuery{Journey: j.Name, Limit: RecentRuns})
		if err != nil {
			r.recent.forget(j.Name)
			continue
		}
		var runs []RecentRun
		for _, run := range slices.Backward(stored) {
			if run.Target == "" { // a run at one pod is not what customers get
				runs = append(runs, RecentRun{StartedAt: run.StartedAt, Outcome: run.Outcome, Excused: run.Excuse != ""})
			}
		}
		r.recent.put(j.Name, runs)
	}
}

// lacksLast allows for storage, which keeps times to the millisecond.
func lacksLast(runs []RecentRun, j alerting.JourneyStatus) bool {
	last := j.Last.StartedAt.Truncate(time.Millisecond)
	return j.Last.Outcome != "" && !slices.ContainsFunc(runs, func(run RecentRun) bool { return !run.StartedAt.Before(last) })
}

func (c *recentCache) get(journey string) (runs []RecentRun, isKnown bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	runs, isKnown = c.byJourney[journey]
	return runs, isKnown
}

func (c *recentCache) put(journey string, runs []RecentRun) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.byJourney) >= mostRemembered {
		clear(c.byJourney)
	}
	c.byJourney[journey] = runs
}

func (c *recentCache) forget(journey string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byJourney, journey)
}
