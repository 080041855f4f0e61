package app

import (
	"context"
	"errors"
	"time"
)

// A shutdown gives runs in flight, then notifications, then the database so long each.
const (
	runGrace      = 10 * time.Second
	deliveryGrace = 5 * time.Second
	storeGrace    = 5 * time.Second
	// adapterGrace is short, and within deliveryGrace: a kubeconfig's credential plugin can hang for ever.
	adapterGrace = time.Second
)

// Stop shuts down in order. When ctx ends, it stops waiting for runs, but never for a dry run's proof.
func (m *Monitor) Stop(ctx context.Context) error {
	patience, cancel := context.WithTimeout(ctx, runGrace)
	defer cancel()
	context.AfterFunc(patience, m.runs.cancel)
	m.ready.Store(false)
	m.scheduling.cancel() // which also cuts a reload short
	m.reloading.Lock()
	g := m.now()
	m.reloading.Unlock()
	g.surveys.cancel()
	m.scheduling.stop()
	m.podRuns.Lock()
	m.runs.stop()
	m.podRuns.Unlock()

	delivery, cancel := context.WithTimeout(ctx, deliveryGrace)
	defer cancel()
	m.evaluate()
	m.servers.stop()
	g.surveys.stopSoon()
	g.adapters.stopSoon()
	m.loops.stopSoon()
	m.evaluate()
	m.outbox.Close(delivery)
	g.retire(delivery)
	return m.closeStore(context.WithoutCancel(ctx))
}

// closeStore keeps to its time even if the disk does not answer at all.
func (m *Monitor) closeStore(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeGrace)
	defer cancel()
	closed := make(chan error, 1)
	go func() { closed <- m.store.Close(ctx) }()
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
		return errors.New("the last writes may be lost: the database stayed locked, or its disk did not answer")
	}
}
