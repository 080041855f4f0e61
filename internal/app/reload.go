package app

import (
	"context"
	"errors"
	"time"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/web"
)

// Reload reads the config again, and swaps it in only if it is valid. The error says why not.
func (m *Monitor) Reload(by string) error {
	if m.now().Origin.Path == "" {
		return web.Conflict("this probe has no config file")
	}
	if err := m.reload(false); err != nil {
		return web.Conflict("the config was not reloaded, and the old one stays in force:\n" + err.Error())
	}
	m.record("reload", "config", by)
	return nil
}

// ConfigProblem says why the last reload was refused, or is empty.
func (m *Monitor) ConfigProblem() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.configProblem
}

// followFiles reloads once the files have changed and then stayed still, so that half a saved file is not taken for all.
func (m *Monitor) followFiles(ctx context.Context) {
	// A config that was refused may only be waiting for a secret's file, whose name is not known yet.
	const ticksToRetry = 5
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for seen, ticks := "", 1; m.now().Origin.Path != ""; ticks++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		m.reloading.Lock()
		current := m.origin.Fingerprint()
		settled := current != m.fingerprint && current == seen
		retry := current == m.fingerprint && ticks%ticksToRetry == 0 && m.ConfigProblem() != ""
		m.reloading.Unlock()
		if seen = current; settled || retry {
			_ = m.reload(retry) // it logs its own outcome
		}
	}
}

// reload, when it is a retry, does not log the same refusal again.
func (m *Monitor) reload(retry bool) error {
	m.reloading.Lock()
	defer m.reloading.Unlock()
	if !m.Ready() {
		return errors.New("probe is starting or shutting down")
	}
	// Taken first, so that a change during the load is noticed afterwards.
	m.fingerprint = m.origin.Fingerprint()
	c, err := config.Load(m.origin.Path)
	if err == nil {
		m.origin, c = c.Origin, c.ForShard(m.now().Shard)
		err = m.swap(c)
	}
	problem := ""
	if err != nil {
		if problem = err.Error(); !retry || problem != m.ConfigProblem() {
			m.logger.Error("the config was not reloaded; the old one stays in force", "error", err)
		}
	} else {
		m.logger.Info("the config was reloaded", "journeys", len(c.Journeys))
		for _, warning := range c.Warnings {
			m.logger.Warn(warning.String())
		}
		for _, warning := range c.ShardWarnings {
			m.logger.Warn(warning)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.configProblem = problem
	return err
}

func (m *Monitor) swap(c *config.Config) error {
	former := m.now()
	if c.Listen.Admin != former.Listen.Admin || c.Listen.Public != former.Listen.Public || c.Storage != former.Storage {
		return errors.New("listen.admin, listen.public and storage cannot change while probe runs; restart it, or change them back")
	}
	if (c.Listen.AdminTLS == nil) != (former.Listen.AdminTLS == nil) || (c.Listen.PublicTLS == nil) != (former.Listen.PublicTLS == nil) {
		return errors.New("a listener's TLS cannot be turned on or off while probe runs; restart it, or change that back")
	}
	ctx, cancel := context.WithTimeout(m.scheduling.ctx, 30*time.Second)
	defer cancel()
	budgets, err := m.pastBudgets(ctx, c.Services, former.Services)
	if err != nil {
		return err
	}
	g, err := m.prepare(ctx, c, former)
	if err != nil {
		return err
	}
	former.adapters.stopSoon()
	former.surveys.cancel()
	m.act(func(now time.Time) {
		m.current.Store(g)
		m.ledger.Follow(c.Compiled())
		m.engine.Configure(m.alertingOptions(g), now)
		m.seedBudgets(budgets)
		m.quarantines.stale = true
		m.outbox.Configure(m.containNotifiers(c.Destinations))
		m.schedule(g)
	})
	m.launch(ctx, g)
	m.loops.start(func(ctx context.Context) {
		former.surveys.stopSoon() // a run at a pod may still be in flight, and like any run it is left to finish
		flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryGrace)
		defer cancel()
		former.retire(flushing)
	})
	return nil
}
