// Package app wires probe together: it starts the parts, feeds them each other's output, and stops them in order.
package app

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/scheduler"
	"github.com/probe/probe/store"
)

// Monitor is a running probe.
type Monitor struct {
	logger    *slog.Logger
	host      *host.Host
	store     *store.Store
	ledger    *checks.Ledger
	outbox    *alerting.Outbox
	scheduler *scheduler.Scheduler
	metrics   *metrics.Metrics
	servers   *servers
	// current is replaced only under mu, together with the engine's options.
	current atomic.Pointer[generation]

	// Runs in flight outlive the scheduling that started them, and the loops outlive both.
	scheduling, runs, loops *team
	// podRuns is held for reading by each run at a pod, so that a shutdown can wait for those that no scheduler began.
	podRuns sync.RWMutex

	wake        chan struct{}
	ready       atomic.Bool
	evaluatedAt atomic.Pointer[time.Time]

	// reloading is held for a whole reload, and is taken before mu.
	reloading   sync.Mutex
	origin      config.Origin
	fingerprint string // of the files as last loaded

	mu            sync.Mutex
	engine        *alerting.Engine
	quarantines   quarantineState
	bulletins     []alerting.Bulletin
	configProblem string
	logged        map[string]string // the title last logged, by open incident
	aliveUntil    time.Time

	complaining sync.Mutex
	complained  map[string]time.Time // when each recurring problem was last logged
}

func (m *Monitor) now() *generation { return m.current.Load() }

// team is goroutines with one owner and one end.
type team struct {
	ctx    context.Context
	cancel context.CancelFunc
	group  sync.WaitGroup
}

func newTeam(parent context.Context) *team {
	t := &team{}
	t.ctx, t.cancel = context.WithCancel(context.WithoutCancel(parent))
	return t
}

func (t *team) start(work func(context.Context)) { t.group.Go(func() { work(t.ctx) }) }

func (t *team) stop() {
	t.cancel()
	t.group.Wait()
}

// stopSoon leaves behind a goroutine that does not heed its context.
func (t *team) stopSoon() {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		t.stop()
	}()
	select {
	case <-stopped:
	case <-time.After(adapterGrace):
	}
}

// Start opens the database and the listeners, and begins to run journeys. ctx limits only the start: call Stop.
func Start(ctx context.Context, c *config.Config, logger *slog.Logger) (*Monitor, error) {
	fingerprint := c.Origin.Fingerprint() // first, since opening the database can take a while
	if host.From(ctx) == nil {
		ctx = host.With(ctx, host.New(host.Machine{}))
	}
	db, err := store.Open(ctx, store.Options{Path: c.Storage.Path, Retention: c.Storage.Retention, Logger: logger})
	if err != nil {
		return nil, err
	}
	m := &Monitor{
		logger: logger, host: host.From(ctx), store: db, origin: c.Origin, fingerprint: fingerprint, wake: make(chan struct{}, 1),
		scheduling: newTeam(ctx), runs: newTeam(ctx), loops: newTeam(ctx), logged: map[string]string{}, complained: map[string]time.Time{},
	}
	m.metrics = metrics.New(m)
	m.scheduler = scheduler.New(scheduler.Options{OnDrop: func(job string, reason scheduler.Drop, runs int) {
		m.metrics.Dropped(job, string(reason), runs)
	}})
	// Nothing runs before the quarantines have been read.
	state, err := db.Load(ctx)
	if err == nil {
		err = m.restore(ctx, c, state)
	}
	if err == nil {
		m.servers, err = listen(c.Listen, logger)
	}
	if err != nil {
		_ = m.closeStore(ctx) // it has nothing to write that the next start will not write again
		return nil, err
	}
	m.outbox = alerting.NewOutbox(m.containNotifiers(c.Destinations), alerting.OutboxOptions{
		Unsent: state.Unsent, Receipts: state.Receipts, OnReceipt: db.SaveReceipt, Logger: logger,
	})
	m.begin(ctx)
	return m, nil
}

func (m *Monitor) restore(ctx context.Context, c *config.Config, state store.State) error {
	now := time.Now()
	budgets, budgetsErr := m.pastBudgets(ctx, c.Services, nil)
	bulletins, bulletinsErr := m.store.Bulletins(ctx, now.Add(-bulletinsKept))
	g, err := m.prepare(ctx, c, nil)
	if err := errors.Join(budgetsErr, bulletinsErr, err); err != nil {
		return err
	}
	m.current.Store(g)
	if err := m.openLedger(ctx, c, state); err != nil {
		return err
	}
	m.engine, m.bulletins = alerting.NewEngine(m.alertingOptions(g), state.Memory, now), bulletins
	m.seedBudgets(budgets)
	g.statusPage = m.newStatusPage(g) // it needs the engine, which needed the generation
	for _, i := range state.Memory.Open {
		m.logged[i.ID] = i.Title
	}
	for _, r := range state.Memory.LastRuns {
		// The others will run within seconds, and so prove that probe is alive.
		if j := g.journeys[r.Journey]; j != nil && j.Schedule.IsCron() {
			m.noteAlive(j, r.StartedAt)
		}
	}
	return nil
}

func (m *Monitor) begin(ctx context.Context) {
	m.schedule(m.now())
	m.evaluate()
	m.launch(ctx, m.now())
	m.loops.start(m.keepEvaluating)
	m.loops.start(m.adoptQuarantines)
	m.scheduling.start(m.scheduler.Run)
	m.serve()
	m.ready.Store(true)
	m.loops.start(m.followFiles)
}

// complain logs a recurring problem once a minute.
func (m *Monitor) complain(message string, attributes ...slog.Attr) {
	m.complaining.Lock()
	due := time.Since(m.complained[message]) >= time.Minute
	if due {
		m.complained[message] = time.Now()
	}
	m.complaining.Unlock()
	if due {
		m.logger.LogAttrs(context.Background(), slog.LevelError, message, attributes...)
	}
}
