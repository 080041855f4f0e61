package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/natsbus"
	"github.com/probe/probe/internal/fleet/safety"
	"github.com/probe/probe/internal/fleet/turns"
)

// guest is a check's place in a fleet. It takes turns as an agent does, and publishes no runs.
type guest struct {
	bus   bus.Bus
	share *safety.Share
	team  *supervise.Team
}

// joinFleet returns nil unless the config has a fleet, and one of the journeys has a dry run or a write.
func joinFleet(ctx context.Context, c *config.Config, journeys []config.Journey) (*guest, error) {
	isUnsafe := func(j config.Journey) bool { return j.Writes() || len(j.DryRunKinds()) > 0 }
	if c.Fleet == nil || !slices.ContainsFunc(journeys, isUnsafe) {
		return nil, nil
	}
	opened, err := bus.OpenerFrom(ctx, natsbus.Open)(ctx, guestOptions(c.Fleet.Bus))
	if err != nil {
		return nil, fmt.Errorf("a dry run or a write must take turns with the fleet, so nothing was sent: %w", err)
	}
	return &guest{bus: opened, share: safety.New(opened, cmp.Or(c.Location, "check")), team: supervise.NewTeam(ctx)}, nil
}

// newLedger also learns the fleet's quarantines and releases, if it can. If not, each run is held, and says why.
func (g *guest) newLedger(ctx context.Context, options checks.LedgerOptions) *checks.Ledger {
	if g == nil {
		return checks.NewLedger(options)
	}
	options.Debts = slices.DeleteFunc(slices.Clone(options.Debts), safety.IsCopy)
	ledger := g.share.NewLedger(options)
	g.team.Go(g.share.Run)
	if g.share.Read(ctx) == nil {
		g.share.Lift()
	}
	return ledger
}

// leave gives back the turns, with any quarantine or debt, even after an interrupt.
func (g *guest) leave() error {
	if g == nil {
		return nil
	}
	defer g.bus.Close()
	g.team.StopSoon()
	if !g.share.HasTakenTurns() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := g.share.Flush(ctx); err != nil {
		return fmt.Errorf("the fleet has not heard what came of this check, and will hold these journeys for some minutes: %w", err)
	}
	return nil
}

// isHeldByFleet finds a journey that was not checked, although nothing in the report need have failed.
func isHeldByFleet(err error) bool {
	_, isHold := errors.AsType[*turns.Hold](err)
	return isHold
}
