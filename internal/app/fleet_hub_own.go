package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"reflect"

	"github.com/probe/probe/internal/config"
)

// A hub with a location has an ordinary agent inside it, so that nothing else in a hub needs a case for runs of its own.

// startOwnAgent needs a hub that has begun. The agent shares the host in ctx, and with it the limits of the process.
func (m *Monitor) startOwnAgent(ctx context.Context) (err error) {
	m.applying.Lock()
	defer m.applying.Unlock()
	c := m.current.Load().central
	if m.hub == nil || c.Location == "" {
		return nil
	}
	m.hub.ownAgent, err = start(ctx, c.OwnAgent(), m.logger.With("agent", c.Location), m.clusterAt)
	if err != nil {
		return fmt.Errorf("the hub's own agent cannot start: %w", err)
	}
	return nil
}

// reloadOwnAgent needs [Monitor.applying].
func (h *fleetHub) reloadOwnAgent(ctx context.Context, c *config.Config) error {
	if h == nil || h.ownAgent == nil {
		return nil
	}
	return h.ownAgent.apply(ctx, c.OwnAgent())
}

// stopOwnAgent comes while the hub still judges, and its server still takes the last runs.
func (m *Monitor) stopOwnAgent(ctx context.Context) error {
	if m.hub == nil {
		return nil
	}
	m.reloader.stop()
	m.applying.Lock()
	agent := m.hub.ownAgent
	m.hub.ownAgent = nil
	m.applying.Unlock()
	if agent == nil {
		return nil
	}
	return agent.Stop(ctx)
}

// checkFleetReloadable lets only the quorum, the expected locations and the certificates change.
func checkFleetReloadable(former, next *config.Config) error {
	if former.Fleet == nil && next.Fleet == nil {
		return nil
	}
	if former.Fleet != nil && next.Fleet != nil {
		was, is := former.Fleet.Bus, next.Fleet.Bus
		keepsTLS := (was.TLS == nil) == (is.TLS == nil)
		was.TLS, is.TLS = nil, nil
		if keepsTLS && reflect.DeepEqual(was, is) {
			return nil
		}
	}
	return errors.New("location and fleet cannot change while probe runs, but for fleet.quorum, fleet.locations and the contents of " +
		"fleet.tls; restart it, or change them back")
}

// currentFleetTLS gives each new connection the certificates of the config in force.
func (m *Monitor) currentFleetTLS(first func() (*tls.Config, error)) func() (*tls.Config, error) {
	if first == nil {
		return nil
	}
	return func() (*tls.Config, error) {
		if g := m.current.Load(); g != nil {
			return g.Fleet.Bus.TLS()
		}
		return first()
	}
}
