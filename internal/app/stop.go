package app

import (
	"context"
	"errors"
	"time"

	"github.com/probe/probe/store"
)

// A shutdown gives runs in flight, then notifications, then the database so long each.
const (
	runGrace      = 10 * time.Second
	deliveryGrace = 5 * time.Second
	storeGrace    = 5 * time.Second
)

// Stop shuts down in order. When ctx ends, it stops waiting for runs, but never for a dry run's proof or a cleanup.
func (m *Monitor) Stop(ctx context.Context) error {
	m.ready.Store(false)
	errOwnAgent := m.stopOwnAgent(ctx)
	m.stopRuns(ctx)
	m.deliverLastAlerts(ctx)
	m.agent.leave(ctx)
	m.peers.leave()
	m.fleet.giveBackTurns(ctx)
	m.fleet.close()
	return errors.Join(errOwnAgent, closeStore(context.WithoutCancel(ctx), m.store))
}

func (m *Monitor) stopRuns(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, runGrace)
	defer cancel()
	m.runner.Drain()
	m.surveys.Cancel()
	m.reloader.stop()
	m.stopResources()
	m.runner.Stop(ctx)
}

func (m *Monitor) deliverLastAlerts(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, deliveryGrace)
	defer cancel()
	m.evaluator.Evaluate() // what the last runs showed goes out while the rest stops
	m.listeners.close()
	m.surveys.StopSoon()
	m.adapters.team.StopSoon()
	m.loops.StopSoon()
	m.evaluator.Evaluate()
	m.explaining.StopSoon()
	m.outbox.Close(ctx)

	g := m.current.Load()
	g.closeJourneys()
	g.closeBrowsers()
	g.closeTraces(ctx)
}

// closeStore keeps to its time even if the disk does not answer at all.
func closeStore(ctx context.Context, db *store.Store) error {
	ctx, cancel := context.WithTimeout(ctx, storeGrace)
	defer cancel()
	closed := make(chan error, 1)
	go func() { closed <- db.Close(ctx) }()
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
		return errors.New("the last writes may be lost: the database stayed locked, or its disk did not answer")
	}
}
