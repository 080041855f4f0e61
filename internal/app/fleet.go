package app

import (
	"context"

	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/natsbus"
	"github.com/probe/probe/internal/fleet/safety"
)

// fleet has the parts that only a probe in a fleet needs.
type fleet struct {
	bus    bus.Bus
	safety *safety.Share
	// team owns the goroutines that use the bus. They outlast the runs, whose last reports they send.
	team *supervise.Team
}

// openFleet returns nil for a probe that works by itself.
func (m *Monitor) openFleet(ctx context.Context, c *config.Config) (*fleet, error) {
	if c.Fleet == nil {
		return nil, nil
	}
	options := c.Fleet.Bus
	options.Logger, options.TLS = m.logger, m.currentFleetTLS(options.TLS)
	opened, err := bus.OpenerFrom(ctx, natsbus.Open)(ctx, options)
	if err != nil {
		return nil, err
	}
	return &fleet{bus: opened, safety: safety.New(opened, c.Location), team: supervise.NewTeam(ctx)}, nil
}

func (f *fleet) close() {
	if f == nil {
		return
	}
	f.team.StopSoon()
	f.bus.Close()
}
