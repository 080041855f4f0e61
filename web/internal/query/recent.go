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

	id    int64
	atPod bool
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
		isAtPod := func(run RecentRun) bool { return run.atPod } // that is not what customers get
		runs = slices.DeleteFunc(slices.Clone(runs), isAtPod)
		if lacksLast(runs, j) { // storage is half a second behind
			runs = append(runs, RecentRun{StartedAt: j.Last.StartedAt, Outcome: j.Last.Outcome})
		}
		recent[j.Name] = runs[max(0, len(runs)-RecentRuns):]
	}
	return recent
}

func (r *Reader) readRecent(ctx context.Context, journeys []alerting.JourneyStatus) {
	ctx, cancel := context.WithTimeout(ctx, recentTimeout)
	defer cancel()
	for _, j := range journeys {
		known, isKnown := r.recent.get(j.Name)
		if isKnown && !lacksLast(known, j) {
			continue
		}
		runs, err := r.readOn(ctx, j, known)
		if err != nil {
			r.recent.forget(j.Name)
			continue
		}
		r.recent.put(j.Name, runs)
	}
}

// readOn brings the known runs up to date, and reads as few of them again as it can.
func (r *Reader) readOn(ctx context.Context, j alerting.JourneyStatus, known []RecentRun) ([]RecentRun, error) {
	// A run that did not pass may have been retracted since, so reading starts at the first such.
	from := slices.IndexFunc(known, func(run RecentRun) bool { return run.Outcome != checks.Pass })
	if from < 0 {
		from = len(known) - 1
	}
	canComeLate := j.Votes != nil || j.CheckIn != nil // a hub lists runs by their start, so a new one may lie among the known
	if from <= 0 || canComeLate {
		return r.readSince(ctx, j.Name, time.Time{})
	}
	newer, err := r.readSince(ctx, j.Name, known[from].StartedAt)
	if err != nil {
		return nil, err
	}
	isFrom := func(run RecentRun) bool {
		return run.id == known[from].id && run.StartedAt.Equal(known[from].StartedAt)
	}
	joint := slices.IndexFunc(newer, isFrom)
	if joint < 0 { // a run that began earlier has ended the search too soon, or many have come
		return r.readSince(ctx, j.Name, time.Time{})
	}
	runs := slices.Concat(known[:from], newer[joint:])
	return runs[max(0, len(runs)-RecentRuns):], nil
}

func (r *Reader) readSince(ctx context.Context, journey string, since time.Time) ([]RecentRun, error) {
	stored, err := r.history.Runs(ctx, alerting.RunQuery{Journey: journey, Since: since, Limit: RecentRuns})
	runs := make([]RecentRun, 0, len(stored))
	for _, run := range slices.Backward(stored) {
		runs = append(runs, RecentRun{
			StartedAt: run.StartedAt, Outcome: run.Outcome, Excused: run.Excuse != "", id: run.ID, atPod: run.Target != "",
		})
	}
	return runs, err
}

// lacksLast allows for storage, which keeps times to the millisecond.
func lacksLast(runs []RecentRun, j alerting.JourneyStatus) bool {
	last := j.Last.StartedAt.Truncate(time.Millisecond)
	isLast := func(run RecentRun) bool { return !run.atPod && !run.StartedAt.Before(last) }
	return j.Last.Outcome != "" && !slices.ContainsFunc(runs, isLast)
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
