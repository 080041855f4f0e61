// Package monitor wires probe together: it starts the parts, feeds them each other's output, and stops them in order.
package monitor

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
	"github.com/probe/probe/internal/controls"
	"github.com/probe/probe/internal/investigate"
	"github.com/probe/probe/internal/metrics"
	"github.com/probe/probe/internal/tracing"
	"github.com/probe/probe/scheduler"
	"github.com/probe/probe/store"
)

// A shutdown gives runs in flight, then notifications, then the database so long each.
const (
	runGrace      = 10 * time.Second
	deliveryGrace = 5 * time.Second
	storeGrace    = 5 * time.Second
)

// Monitor is a running probe.
type Monitor struct {
	logger       *slog.Logger
	store        *store.Store
	ledger       *checks.Ledger
	outbox       *alerting.Outbox
	scheduler    *scheduler.Scheduler
	metrics      *metrics.Metrics
	controls     *controls.Watch
	servers      *servers
	investigator *investigate.Investigator
	tracing      *tracing.Exporter // nil unless asked for

	// Runs in flight outlive the scheduling that started them, and the loops outlive both.
	scheduling, runs, loops *team

	wake        chan struct{}
	ready       atomic.Bool
	evaluatedAt atomic.Pointer[time.Time]

	config   *config.Config
	journeys map[string]*config.Journey

	mu          sync.Mutex
	engine      *alerting.Engine
	quarantines quarantineState
	bulletins   []alerting.Bulletin
	logged      map[string]string // the title last logged, by open incident
	aliveUntil  time.Time
	complained  map[string]time.Time // when each recurring problem was last logged
}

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

// Start opens the database and the listeners, and begins to run journeys. ctx limits only the start: call Stop.
func Start(ctx context.Context, c *config.Config, logger *slog.Logger) (*Monitor, error) {
	db, err := store.Open(ctx, store.Options{Path: c.Storage.Path, Retention: c.Storage.Retention, Logger: logger})
	if err != nil {
		return nil, err
	}
	m := &Monitor{
		logger: logger, store: db, config: c, controls: controls.New(c.Controls), wake: make(chan struct{}, 1),
		scheduling: newTeam(ctx), runs: newTeam(ctx), loops: newTeam(ctx),
		journeys: map[string]*config.Journey{}, logged: map[string]string{}, complained: map[string]time.Time{},
	}
	m.metrics = metrics.New(m)
	m.scheduler = scheduler.New(scheduler.Options{OnDrop: func(job string, reason scheduler.Drop, runs int) {
		m.metrics.Dropped(job, string(reason), runs)
	}})
	for i := range c.Journeys {
		m.journeys[c.Journeys[i].Name()] = &c.Journeys[i]
	}
	m.investigator = m.newInvestigator()
	// Nothing runs before the quarantines have been read.
	state, err := db.Load(ctx)
	if err == nil {
		err = errors.Join(m.restore(ctx, state), m.startTracing(ctx))
	}
	if err == nil {
		m.servers, err = listen(c.Listen, logger)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close(ctx))
	}
	m.outbox = alerting.NewOutbox(c.Destinations, alerting.OutboxOptions{
		Unsent: state.Unsent, Receipts: state.Receipts, OnReceipt: db.SaveReceipt, Logger: logger,
	})
	m.begin(ctx)
	return m, nil
}

func (m *Monitor) restore(ctx context.Context, state store.State) error {
	now := time.Now()
	m.ledger = checks.NewLedger(checks.LedgerOptions{
		Quarantines: state.Quarantines, Proven: state.Proven, OnProven: m.store.SaveProof,
		OnQuarantine: func(q checks.Quarantine) {
			m.store.SaveQuarantine(q)
			m.poke()
		},
	})
	m.ledger.Follow(m.config.Compiled())
	options := m.config.Alerting()
	options.Explain = m.investigator.Explain
	m.engine = alerting.NewEngine(options, state.Memory, now)
	for _, i := range state.Memory.Open {
		m.logged[i.ID] = i.Title
	}
	for _, r := range state.Memory.LastRuns {
		// The others will run within seconds, and so prove that probe is alive.
		if j := m.journeys[r.Journey]; j != nil && j.Schedule.IsCron() {
			m.noteAlive(j, r.StartedAt)
		}
	}
	var err error
	m.bulletins, err = m.store.Bulletins(ctx, now.Add(-bulletinsKept))
	return errors.Join(err, m.seedBudgets(ctx, now))
}

func (m *Monitor) seedBudgets(ctx context.Context, now time.Time) error {
	const longestBurnWindow = 72 * time.Hour
	for _, s := range m.config.Services {
		if s.SLO == nil {
			continue
		}
		hours, err := m.store.Rollups(ctx, alerting.RollupQuery{Service: s.Name, From: now.Add(-max(s.SLO.Window, longestBurnWindow)), To: now})
		if err != nil {
			return err
		}
		for _, hour := range hours {
			m.engine.SeedBudget(s.Name, hour.Start, hour.Counts)
		}
	}
	return nil
}

func (m *Monitor) begin(ctx context.Context) {
	m.schedule()
	m.evaluate()
	m.watchReadiness(ctx)
	m.loops.start(m.keepEvaluating)
	m.loops.start(m.adoptQuarantines)
	m.loops.start(m.controls.Run)
	m.loops.start(m.keepBeating)
	m.loops.start(m.keepSignals)
	m.listenForClicks()
	m.scheduling.start(m.scheduler.Run)
	m.scheduling.start(m.investigator.Run)
	m.serve()
	m.ready.Store(true)
}

// Stop shuts down in order. When ctx ends, it stops waiting for runs, but never for a dry run's proof.
func (m *Monitor) Stop(ctx context.Context) error {
	m.ready.Store(false)
	patience, cancel := context.WithTimeout(ctx, runGrace)
	defer cancel()
	context.AfterFunc(patience, m.runs.cancel)
	m.scheduling.stop()
	m.runs.stop()
	m.servers.stop()
	m.loops.stop()
	m.evaluate()

	delivery, cancel := context.WithTimeout(ctx, deliveryGrace)
	defer cancel()
	m.outbox.Close(delivery)
	if m.tracing != nil {
		_ = m.tracing.Close(delivery) // spans are not worth a failed shutdown
	}
	for _, j := range m.journeys {
		j.Close()
	}
	storage, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeGrace)
	defer cancel()
	return m.store.Close(storage)
}

// complain logs a recurring problem once a minute.
func (m *Monitor) complain(message string, attributes ...slog.Attr) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.complained[message]) >= time.Minute {
		m.complained[message] = time.Now()
		m.logger.LogAttrs(context.Background(), slog.LevelError, message, attributes...)
	}
}
