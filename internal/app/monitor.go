// Package app is a running probe. It starts the parts, connects them, gives them each new config, and stops them in order.
//
// The work itself is in the folders below: runner makes runs, evaluator judges them, and operator acts for people.
package app

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/app/checkins"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/operator"
	"github.com/probe/probe/internal/app/runner"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/store"
)

// Monitor is a running probe. It has the methods of its View and of its Actions.
type Monitor struct {
	*View
	*operator.Actions

	logger    *slog.Logger
	host      *host.Host
	clusterAt func(cluster.Address) *cluster.Cluster
	metrics   *metrics.Metrics
	faults    *supervise.Faults
	adapters  *adapters
	checkIns  *checkins.Watch
	deploys   *operator.Deploys
	plans     *operator.Plans
	fleet     *fleet     // nil for a probe that works by itself
	documents *documents // nil with fleet
	listeners listeners
	current   atomic.Pointer[generation]
	pages     atomic.Pointer[pages]
	// loadedSubscribers outlasts a config without subscriptions, since its last writes may not be on disk yet.
	loadedSubscribers *subscribers.List
	subscriberPeers   atomic.Pointer[subscriberPeers]

	// applying is held while a config is merged with the resources and put in force.
	applying sync.Mutex
	// clusterLostAt is since when the resources have not been followed, or zero.
	clusterLostAt time.Time
	// resourcesStoppedAt is since when each resource that once ran has not.
	resourcesStoppedAt map[string]time.Time

	// A shutdown ends these in turn. Evidence is worked out until the very last evaluation.
	following, surveys, loops, explaining *supervise.Team
}

// Start opens the database and the listeners, and begins to run journeys. ctx limits only the start: call Stop.
func Start(ctx context.Context, c *config.Config, logger *slog.Logger) (*Monitor, error) {
	return start(ctx, c, logger, cluster.At)
}

func start(ctx context.Context, c *config.Config, logger *slog.Logger, clusterAt func(cluster.Address) *cluster.Cluster) (*Monitor, error) {
	if host.From(ctx) == nil {
		ctx = host.With(ctx, host.New(host.Machine{}))
	}
	db, err := store.Open(ctx, store.Options{Path: c.Storage.Path, Retention: c.Storage.Retention, Logger: logger})
	if err != nil {
		return nil, err
	}
	m := &Monitor{
		View:       &View{store: db, investigator: evidence.New(evidence.Options{})},
		logger:     logger,
		clusterAt:  clusterAt,
		host:       host.From(ctx),
		following:  supervise.NewTeam(ctx),
		surveys:    supervise.NewTeam(ctx),
		loops:      supervise.NewTeam(ctx),
		explaining: supervise.NewTeam(ctx),
	}
	m.metrics = metrics.New(m.View)
	m.faults = supervise.NewFaults(logger, m.metrics)
	if err := m.assemble(ctx, c); err != nil {
		m.following.StopSoon()
		m.fleet.close()
		_ = closeStore(ctx, db) // it has nothing to write that the next start will not write again
		return nil, err
	}
	m.begin(ctx)
	if err := m.startOwnAgent(ctx); err != nil {
		return nil, errors.Join(err, m.Stop(ctx))
	}
	return m, nil
}

// assemble makes the parts from the config and the stored state. If it fails, nothing has been sent and nothing is left open.
func (m *Monitor) assemble(ctx context.Context, c *config.Config) error {
	stored, err := loadState(ctx, m.store)
	if err != nil {
		return err
	}
	m.fleet, err = m.openFleet(ctx, c)
	if err != nil {
		return err
	}
	m.agent, err = m.openAgent(ctx, c, stored.Memory.Open)
	if err != nil {
		return err
	}
	m.hub, err = m.openHub(ctx, c)
	if err != nil {
		return err
	}
	m.documents, err = m.openDocuments(ctx, c)
	if err != nil {
		return err
	}
	m.peers, err = m.openPeers(ctx, c, stored.State)
	if err != nil {
		return err
	}
	m.deploys, err = operator.LoadDeploys(ctx, m.doings())
	if err != nil {
		return err
	}
	m.people, err = access.Load(ctx, m.doings(), c.Access())
	if err != nil {
		return err
	}
	m.plans, err = operator.LoadPlans(ctx, m.doings())
	if err != nil {
		return err
	}
	checkIns, err := m.store.Internal(insider.Key{}).CheckIns(ctx)
	if err != nil {
		return err
	}
	merged, err := m.openResources(ctx, c)
	if err != nil {
		return err
	}
	g, err := m.prepare(ctx, c, merged, nil)
	if err != nil {
		return err
	}
	c = g.Config
	m.listeners, err = openListeners(c.Listen)
	if err != nil {
		g.closeTraces(ctx)
		return err
	}
	m.record, err = m.openRecord(ctx, c) // last, since a start that fails must not make a service public
	if err != nil {
		m.listeners.close()
		g.closeTraces(ctx)
		return err
	}

	m.outbox = alerting.NewOutbox(m.containNotifiers(c.Destinations), m.peers.outboxOptions(alerting.OutboxOptions{
		Unsent: stored.Unsent, Receipts: stored.Receipts, OnReceipt: m.store.SaveReceipt, Logger: m.logger,
	}))
	m.evaluator = evaluator.New(evaluator.Options{
		Settings: g.takeEvaluatorSettings(), Memory: stored.Memory, Conditions: m.conditionsFunc(), Peers: m.peers.forEvaluator(),
		Store: m.store, Outbox: m.outbox, Logger: m.logger, Follow: m.tellCustomers, Agent: m.agent.forEvaluator(),
		Retracted: m.documents.shareEndsOfRetractions,
	})
	m.plans.Start(m.evaluator, c)
	m.runner = runner.New(ctx, runner.Options{
		Settings: g.runnerSettings(), Memory: stored.forRunner(), Evaluator: m.evaluator, Evidence: m.investigator,
		Store: m.store, Metrics: m.metrics, Faults: m.faults, Logger: m.logger, Safety: m.fleet.sharedSafety(),
	})
	m.checkIns = checkins.New(checkins.Options{
		Config: c, Stored: checkIns, Offline: m.isOffline, Evaluator: m.evaluator, Store: m.store, Metrics: m.metrics,
		Peers: m.documents.checkInPeers(),
	})
	m.investigator.Configure(m.evidenceOptions(c))
	m.connectHub(stored.Memory.LastRuns)
	m.reloader = newReloader(ctx, c, m.runner.Journey, m.apply, m.logger)
	m.Actions = operator.New(operator.Options{
		Runner: m.runner, Evaluator: m.evaluator, Record: m.record, Reload: m.reloader.reload, Store: m.doings(), Logger: m.logger,
		CheckIns: m.checkIns, Deploys: m.deploys, Plans: m.plans, Subscribers: m.Subscribers, Gate: m.newGate(),
		Agents:    m.hub.forOperator(),
		Retracted: m.documents.shareRetractions, IsOutOfContact: m.isOutOfContact,
	})
	m.adapters = m.newAdapters(ctx)
	m.publishSubscribers(c) // for the first evaluation, which may have a warning about them to carry on
	m.current.Store(g)
	m.resources.NoteInForce()
	return nil
}

// begin starts the parts. Journeys come last, so that their first runs are judged beside their readiness.
func (m *Monitor) begin(ctx context.Context) {
	m.explaining.Go(m.explainIncidents)
	m.joinPeers()
	m.finishRetractions(ctx)
	m.documents.begin()
	m.evaluator.Evaluate()

	m.publishPages(m.current.Load().Config)
	m.publish(m.current.Load())
	if !m.current.Load().IsHub() {
		m.adapters.readiness.awaitFirstReports(ctx)
	}
	m.surveys.Go(func(ctx context.Context) { m.faults.KeepRunning(ctx, metrics.Evidence, m.investigator.Run) })
	m.loops.Go(func(ctx context.Context) { m.faults.KeepRunning(ctx, metrics.Evidence, m.keepSignals) })
	m.loops.Go(m.evaluator.Run)
	m.loops.Go(m.runner.AdoptFromCheck)
	m.startAgent()
	m.startHub()
	m.fleet.startSafety()
	m.runner.Start()

	m.following.Go(func(ctx context.Context) { m.faults.KeepRunning(ctx, metrics.Resources, m.followResources) })
	m.reloader.start()
	m.serve()
	m.ready.Store(true)
}
