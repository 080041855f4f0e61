// Package runner runs journeys: on their schedule, to confirm a failure, at an operator's wish, and at single pods.
//
// It joins the scheduler to the ledger, which keeps the runs harmless, and gives each result to the evaluator.
package runner

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/safety"
	"github.com/probe/probe/internal/host/controls"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/internal/telemetry/tracing"
	"github.com/probe/probe/scheduler"
	"github.com/probe/probe/store"
)

// Evidence is the part of the investigator that a runner needs.
type Evidence interface {
	NoteRun(checks.Result)
	InDoubt(journey string) bool
	NextPod(service, journey string, turn int) (checks.Pod, bool)
}

// Options connects a Runner to the rest of probe.
type Options struct {
	Settings  Settings
	Memory    Memory
	Evaluator *evaluator.Evaluator
	Evidence  Evidence
	Store     *store.Store
	Metrics   *metrics.Metrics
	Faults    *supervise.Faults
	Logger    *slog.Logger
	// Safety is nil for a probe that works by itself.
	Safety *safety.Share
}

// Memory is what a runner needs to carry on after a restart.
type Memory struct {
	Quarantines []checks.Quarantine
	Proven      []string
	DryRuns     []checks.DryRunRecord
	Debts       []checks.Debt
	LastRuns    []checks.Result
}

// Settings is what a runner takes from a config.
type Settings struct {
	Config   *config.Config
	Controls *controls.Watch
	// Traces is nil unless traces are exported.
	Traces *tracing.Exporter
	// Browsers is nil unless a journey has a browser step.
	Browsers *checks.Browsers
	// Leaving has the journeys that are in the config only to take the cleanups that they owe.
	Leaving map[string]bool
	// IsReload says that the files were read again. Otherwise only resources have changed.
	IsReload bool
}

// settings does not change. Configure replaces it whole.
type settings struct {
	Settings
	journeys  map[string]*config.Journey
	hasWrites bool
	// hasSteps is false if there is nothing to run: every journey awaits check-ins, there is none, or probe is a hub.
	hasSteps bool
}

// Runner runs the journeys of one config at a time. Its methods are safe for concurrent use.
type Runner struct {
	evaluator *evaluator.Evaluator
	evidence  Evidence
	store     *store.Store
	metrics   *metrics.Metrics
	faults    *supervise.Faults
	logger    *slog.Logger
	safety    *safety.Share

	settings    atomic.Pointer[settings]
	ledger      *checks.Ledger
	scheduler   *scheduler.Scheduler
	quarantines quarantines
	debts       debts
	liveness    liveness
	held        heldRuns

	// A shutdown ends these in turn, so that runs in flight outlive the scheduling that started them.
	scheduling, runs *supervise.Team
	// podRuns is held for reading by each run at a pod, so that a shutdown can wait for those that no scheduler began.
	podRuns sync.RWMutex
}

// New returns a runner that runs nothing before Start. The runs get the values of ctx, such as their host.
func New(ctx context.Context, options Options) *Runner {
	r := &Runner{
		evaluator:  options.Evaluator,
		evidence:   options.Evidence,
		store:      options.Store,
		metrics:    options.Metrics,
		faults:     options.Faults,
		logger:     options.Logger,
		safety:     options.Safety,
		scheduling: supervise.NewTeam(ctx),
		runs:       supervise.NewTeam(ctx),
	}
	newLedger := checks.NewLedger
	if r.safety != nil {
		newLedger = r.safety.NewLedger
	}
	r.ledger = newLedger(checks.LedgerOptions{
		Quarantines:  options.Memory.Quarantines,
		Proven:       options.Memory.Proven,
		DryRuns:      options.Memory.DryRuns,
		LastRuns:     options.Memory.LastRuns,
		OnProven:     r.store.SaveProof,
		OnDryRun:     r.store.SaveDryRun,
		OnQuarantine: r.store.SaveQuarantine,
		DebtStore:    r.store,
	})
	r.takeOnDebts(options.Memory.Debts)
	onDrop := func(job string, reason scheduler.Drop, runs int) {
		r.metrics.Dropped(job, string(reason), runs)
		if reason == scheduler.Held {
			r.held.noteDropped(job)
		}
	}
	r.scheduler = scheduler.New(scheduler.Options{OnDrop: onDrop, Place: placeOf(options.Settings.Config)})
	r.Configure(options.Settings)
	for _, last := range options.Memory.LastRuns {
		// Other journeys will run within seconds, and so prove that probe is alive.
		j := r.Journey(last.Journey)
		if j != nil && j.CheckIn == nil && j.Schedule.IsCron() {
			r.liveness.noteRun(j, last.StartedAt)
		}
	}
	return r
}

// Configure replaces the journeys. One that keeps its name and its schedule keeps its place in that schedule.
// The evaluator must know the new journeys already.
func (r *Runner) Configure(next Settings) {
	s := &settings{Settings: next, journeys: make(map[string]*config.Journey, len(next.Config.Journeys))}
	for i := range next.Config.Journeys {
		j := &next.Config.Journeys[i]
		s.journeys[j.Name()] = j
		s.hasWrites = s.hasWrites || j.Writes()
		s.hasSteps = s.hasSteps || j.CheckIn == nil && !next.Config.IsHub()
	}
	former := cmp.Or(r.settings.Swap(s), &settings{})
	// A change to one resource leaves the other journeys exactly as they are.
	isNew := func(j *config.Journey) bool {
		before := former.journeys[j.Name()]
		return next.IsReload || before == nil || before.Journey != j.Journey || former.Leaving[j.Name()] != s.Leaving[j.Name()]
	}
	r.held.follow(next.Config.Journeys)
	r.ledger.Follow(next.Config.Compiled())
	r.republishQuarantines()
	r.publishDebts()
	r.schedule(next.Config, isNew)
	r.hurryCleanups(isNew)
}

// Start begins to run journeys. Call Stop to end that.
func (r *Runner) Start() {
	r.scheduling.Go(r.scheduler.Run)
	r.scheduling.Go(r.followEvaluator)
}

// Drain keeps any new run from starting, and does not wait.
func (r *Runner) Drain() { r.scheduling.Cancel() }

// Stop waits for the runs in flight. When ctx ends it cancels them, but it still waits for a dry run's proof, and for cleanups.
func (r *Runner) Stop(ctx context.Context) {
	defer context.AfterFunc(ctx, r.runs.Cancel)()
	r.scheduling.Stop()
	r.podRuns.Lock()
	r.runs.Stop()
	r.podRuns.Unlock()
	r.publishQuarantines()
}

// followEvaluator starts the extra runs that evaluations ask for, and does the chores that are due about once a second.
func (r *Runner) followEvaluator(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.evaluator.Evaluated():
			r.askForExtraRuns(r.evaluator.TakeExtraRuns())
			r.accountForDropped()
			r.publishQuarantines() // a run that panicked, say, has not reported its own
		}
	}
}

// Config returns the config in force.
func (r *Runner) Config() *config.Config { return r.settings.Load().Config }

// Journey returns the journey of that name, or nil.
func (r *Runner) Journey(name string) *config.Journey { return r.settings.Load().journeys[name] }

// Turning reports whether the scheduler is doing its work.
func (r *Runner) Turning() bool { return r.scheduler.Turning() }

// IsRunningJourneys reports whether some journey has run lately, or there is none to run, as on an idle shard.
func (r *Runner) IsRunningJourneys() bool {
	return !r.settings.Load().hasSteps || r.liveness.holdsAt(time.Now()) || r.isIdleByChoice(time.Now())
}
