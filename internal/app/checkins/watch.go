// Package checkins takes the reports of jobs that run elsewhere, and notices those that do not come.
//
// Both become results for the evaluator, like the runs of any journey. Where each job stands is stored at every change.
package checkins

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/database"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/store"
)

const (
	sweepEvery = time.Second
	// A longer gap between two sweeps means that probe was not running, and so took no check-in either.
	longestGap = 3 * sweepEvery
	// A job that is far behind, as after its grace was cut, catches up over several sweeps.
	mostMissesAtOnce = 100
	longestMessage   = 500
)

// The reasons why a check-in may have been lost.
const (
	wasDown    = "probe itself was down"
	wasStalled = "probe itself was stalled"
	wasOffline = "probe's own network was down"
)

// terminalCodes are colours and cursor movements, links and titles, and the choice of a character set.
var terminalCodes = lazyregexp.New(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|[()][0-9A-Z])`)

// Options connects a Watch to the rest of probe.
type Options struct {
	Config *config.Config
	// Stored is where the jobs stood before this process began.
	Stored []database.CheckIn
	// Offline reports whether probe's own network is down.
	Offline   func() bool
	Evaluator *evaluator.Evaluator
	Store     *store.Store
	Metrics   *metrics.Metrics
	// Peers is nil unless there may be other hubs.
	Peers Peers
}

// Watch follows the journeys that await check-ins. Its methods are safe for concurrent use.
type Watch struct {
	offline   func() bool
	evaluator *evaluator.Evaluator
	store     database.Store
	metrics   *metrics.Metrics
	peers     Peers

	// taking is held until a check-in has been evaluated, or a success that came meanwhile would hide a failure.
	// It is taken before mu.
	taking sync.Mutex

	// mu is held while a change goes to the evaluator and the store, which keeps the changes in their order.
	// Nothing may evaluate while it is held, since a reload takes it during an evaluation.
	mu         sync.Mutex
	config     *config.Config
	jobs       map[string]*job
	sweptAt    time.Time
	wasOffline bool
	// apartAt is when this hub was last unable to hear of the check-ins that others take.
	apartAt time.Time
}

// New carries on from the stored state. The evaluator and the metrics must know the journeys already.
func New(options Options) *Watch {
	w := &Watch{
		offline: options.Offline, evaluator: options.Evaluator, store: options.Store.Internal(insider.Key{}),
		metrics: options.Metrics, peers: options.Peers,
	}
	w.jobs = make(map[string]*job, len(options.Stored))
	for _, state := range options.Stored {
		w.jobs[state.Journey] = &job{state: state}
	}
	now := wallClock()
	w.sweptAt = now
	w.follow(options.Config, now, func(j *job) {
		if j.state.SettledAt.Before(now) { // or else it is new
			j.doubt(wasDown, now)
		}
	})
	return w
}

// wallClock leaves out the monotonic reading, which stands still while a machine is suspended.
func wallClock() time.Time { return time.Now().UTC().Round(0) }

// Configure replaces the journeys. The evaluator and the metrics must know the new ones already.
func (w *Watch) Configure(c *config.Config) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := wallClock()
	if len(w.jobs) == 0 {
		w.sweptAt = now // there was nothing to sweep, which is no stall
	}
	w.follow(c, now, func(*job) {})
}

// follow matches the jobs to a config's journeys, and lets adjust change each before it is stored.
func (w *Watch) follow(c *config.Config, now time.Time, adjust func(*job)) {
	gone := w.jobs
	w.config = c
	w.jobs = map[string]*job{}
	var awaiting, added []*config.Journey
	for i := range c.Journeys {
		settings := &c.Journeys[i]
		if !settings.AwaitsCheckIns() {
			continue
		}
		awaiting = append(awaiting, settings)
		if j := gone[settings.Name()]; j != nil {
			w.jobs[settings.Name()] = j
			delete(gone, settings.Name())
		} else {
			added = append(added, settings)
		}
	}
	var formers []database.CheckIn
	for _, j := range gone {
		formers = append(formers, j.state)
	}
	inherited := inherit(added, formers)
	for _, settings := range added {
		w.jobs[settings.Name()] = &job{state: inherited[settings.Name()]}
	}

	var changed []database.CheckIn
	for _, settings := range awaiting {
		j := w.jobs[settings.Name()]
		before := j.state
		j.follow(settings, now)
		adjust(j)
		w.evaluator.SetCheckIn(j.state.Status())
		if j.state != before {
			changed = append(changed, j.state)
		}
	}
	if len(changed)+len(gone) > 0 {
		w.store.SaveCheckIns(changed, slices.Collect(maps.Keys(gone)))
	}
}

// Take accepts what a job reports: Journey, Outcome, Duration, Message, and a Failure that says how it failed.
// stored is closed when that is on disk, and shared is as in [Peers]. awaited is false if there is no such journey with check_in.
func (w *Watch) Take(reported checks.Result) (stored, shared <-chan struct{}, awaited bool) {
	w.taking.Lock()
	defer w.taking.Unlock()
	stored, shared, isNews := w.take(reported)
	if isNews {
		w.evaluator.Evaluate()
	}
	return stored, shared, stored != nil
}

func (w *Watch) take(reported checks.Result) (stored, shared <-chan struct{}, isNews bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.jobs[reported.Journey]
	if j == nil {
		return nil, nil, false
	}
	// A secret that is split by a colour, or cut in two, would no longer be found.
	reported.Message = terminalCodes.ReplaceAllString(reported.Message, "")
	reported.Message = humanize.Printable(humanize.Line(w.config.HideSecrets(reported.Message), longestMessage))
	now := wallClock()
	before := j.runs.reported
	formerAt := j.state.LastAt
	j.runs.waiting = new(j.arrive(reported, now))
	shared = w.share(j, reported, formerAt)
	w.evaluator.SetCheckIn(j.state.Status())
	w.report(j.runs.take(j.settings.Schedule.Interval(), now))
	return w.store.SaveCheckIns([]database.CheckIn{j.state}, nil), shared, j.runs.reported != before
}

// report does nothing with nil.
func (w *Watch) report(r *checks.Result) {
	if r == nil {
		return
	}
	r.Location = w.config.Location
	observed := w.evaluator.Observe(*r, false)
	w.metrics.Run(&observed.Run)
}

// Run looks for late check-ins until ctx ends. It looks at once, since a probe that keeps crashing may not last a second.
func (w *Watch) Run(ctx context.Context) {
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for {
		w.sweep(w.offline())
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (w *Watch) sweep(offline bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := wallClock()
	stalled := now.Sub(w.sweptAt) > longestGap
	awaitsPeers := w.awaitsPeers()
	backOnline := w.wasOffline && !offline
	var changed []database.CheckIn
	for _, j := range w.jobs {
		before := j.state
		j.followPause(w.evaluator.IsPaused(j.state.Journey), now)
		switch {
		case j.isAhead(now):
			j.settle(now)
		case stalled:
			j.doubt(wasStalled, now)
		case backOnline, offline && j.isLate(now):
			j.doubt(wasOffline, now)
		}
		if !awaitsPeers {
			w.judge(j, now)
		}
		if j.state != before {
			w.evaluator.SetCheckIn(j.state.Status())
			changed = append(changed, j.state)
		}
	}
	if len(changed) > 0 {
		w.store.SaveCheckIns(changed, nil)
	}
	w.sweptAt = now
	w.wasOffline = offline
}

// judge reports a result that has waited for its ration, and each check-in that has been missed.
func (w *Watch) judge(j *job, now time.Time) {
	w.report(j.runs.take(j.settings.Schedule.Interval(), now))
	for misses := 0; j.isLate(now) && misses < mostMissesAtOnce; misses++ {
		w.report(j.runs.takeAnyway())
		j.runs.waiting = new(j.miss())
		w.report(j.runs.takeAnyway())
	}
}

// IsWatching reports whether a late check-in would be noticed, or none is awaited.
func (w *Watch) IsWatching() bool {
	const stalled = 15 * time.Second
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.jobs) == 0 || wallClock().Sub(w.sweptAt) < stalled
}
