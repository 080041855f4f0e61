package app

import (
	"context"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/runner"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/store"
)

// storedState is what probe carries on from after a restart.
type storedState struct {
	store.State
	dryRuns []checks.DryRunRecord
	debts   []checks.Debt
}

func loadState(ctx context.Context, db *store.Store) (storedState, error) {
	state, err := db.Load(ctx)
	if err != nil {
		return storedState{}, err
	}
	state.Memory.LastRuns = slices.DeleteFunc(state.Memory.LastRuns, isCheckIn)
	dryRuns, err := db.DryRuns(ctx)
	if err != nil {
		return storedState{}, err
	}
	debts, err := db.Debts(ctx)
	return storedState{State: state, dryRuns: dryRuns, debts: debts}, err
}

// isCheckIn finds the runs of jobs. Their verdicts are stored apart, and must not pass to a journey that now has steps.
func isCheckIn(r checks.Result) bool {
	if r.Failure == nil {
		return len(r.Steps) == 0
	}
	return r.Failure.Class == checks.ClassLate || r.Failure.Class == checks.ClassReported
}

func (s storedState) forRunner() runner.Memory {
	return runner.Memory{Quarantines: s.Quarantines, Proven: s.Proven, DryRuns: s.dryRuns, Debts: s.debts, LastRuns: s.Memory.LastRuns}
}

// pastBudgets reads the stored hours of each service whose SLO the engine does not know from the former services.
func pastBudgets(ctx context.Context, db *store.Store, services, former []config.Service) (map[string][]alerting.Rollup, error) {
	knownWindows := map[string]time.Duration{}
	for _, s := range former {
		if s.SLO != nil {
			knownWindows[s.Name] = s.SLO.Window
		}
	}
	past := map[string][]alerting.Rollup{}
	now := time.Now()
	for _, s := range services {
		if s.SLO == nil || s.SLO.Window == knownWindows[s.Name] {
			continue
		}
		hours, err := db.Rollups(ctx, alerting.RollupQuery{Service: s.Name, From: now.Add(-s.SLO.Reach()), To: now})
		if err != nil {
			return nil, err
		}
		past[s.Name] = hours
	}
	return past, nil
}
