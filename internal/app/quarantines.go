package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/store"
	"github.com/probe/probe/web"
)

type quarantineState struct {
	shown []checks.Quarantine // as the engine knows them
	stale bool                // the journeys have changed since
	// released may still be in the database for a moment, and must not be adopted from it again.
	released []string
}

// showQuarantines tells the engine when the ledger has changed.
func (m *Monitor) showQuarantines(now time.Time) {
	current := m.ledger.Quarantines()
	same := func(a, b checks.Quarantine) bool { return a.ID == b.ID && a.Reason == b.Reason }
	if !m.quarantines.stale && slices.EqualFunc(current, m.quarantines.shown, same) {
		return
	}
	// The run that caused one queues it too, but perhaps later than its page, and a crash in between would lose it.
	for _, q := range current {
		m.store.SaveQuarantine(q)
	}
	var stopped []string
	for name, j := range m.now().journeys {
		if _, held := m.ledger.Holding(j.Journey); held {
			stopped = append(stopped, name)
		}
	}
	m.quarantines.shown, m.quarantines.stale = current, false
	m.engine.SetQuarantines(current, stopped, now)
}

// adoptQuarantines picks up what probe check records in the database.
func (m *Monitor) adoptQuarantines(ctx context.Context) {
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		stored, _ := m.store.Quarantines(ctx) // a database in trouble is reported by its writer
		m.mu.Lock()
		for _, q := range stored {
			if !slices.Contains(m.quarantines.released, q.ID) {
				m.ledger.Add(q)
			}
		}
		m.mu.Unlock()
	}
}

// Release lifts a journey's quarantine. The journey runs again at its next scheduled time.
func (m *Monitor) Release(journey, by string) error {
	var compiled *checks.Journey
	if j := m.now().journeys[journey]; j != nil {
		compiled = j.Journey
	}
	var released []checks.Quarantine
	m.act(func(time.Time) {
		released = m.ledger.Release(journey, compiled)
		for _, q := range released {
			m.quarantines.released = append(m.quarantines.released, q.ID)
			m.store.ReleaseQuarantine(q.ID)
		}
	})
	switch {
	case len(released) > 0:
		m.record("release", journey, by)
		return nil
	case compiled == nil:
		return m.noSuchJourney(journey)
	}
	return web.Conflict(fmt.Sprintf("journey %q is not quarantined", journey))
}

// openLedger carries on from what was stored about dry runs.
func (m *Monitor) openLedger(ctx context.Context, c *config.Config, state store.State) error {
	dryRuns, err := m.store.DryRuns(ctx)
	if err != nil {
		return err
	}
	m.ledger = checks.NewLedger(checks.LedgerOptions{
		Quarantines: state.Quarantines, Proven: state.Proven, DryRuns: dryRuns, LastRuns: state.Memory.LastRuns,
		OnProven: m.store.SaveProof, OnDryRun: m.store.SaveDryRun,
		OnQuarantine: func(q checks.Quarantine) {
			m.store.SaveQuarantine(q)
			m.poke()
		},
	})
	m.ledger.Follow(c.Compiled())
	return nil
}
