package app

import (
	"context"
	"fmt"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/fleet/safety"
	"github.com/probe/probe/internal/humanize"
)

// holdPatience is how long unsafe steps may be held before anybody is told. A restart of the bus takes less.
const holdPatience = time.Minute

// sharedSafety is nil for a probe that works by itself.
func (f *fleet) sharedSafety() *safety.Share {
	if f == nil {
		return nil
	}
	return f.safety
}

func (f *fleet) startSafety() {
	if f != nil {
		f.team.Go(f.safety.Run)
	}
}

// giveBackTurns follows the last run. A turn that is kept stops its dry run at every location for minutes.
func (f *fleet) giveBackTurns(ctx context.Context) {
	if f == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = f.safety.Flush(ctx) // the database has the quarantines and the debts, for the next start to share
}

// checkHolds reports the journeys that stop short because probe cannot know that their unsafe steps are safe.
func (m *Monitor) checkHolds(found conditions, latest *evaluator.Snapshot) {
	const subject = "held"
	if m.fleet == nil {
		return
	}
	runs := func(journey string) bool {
		j := m.runner.Journey(journey)
		return j != nil && !m.runner.IsPaused(j) && !m.runner.IsQuarantined(j)
	}
	var names []string
	var reason string
	for _, d := range m.fleet.safety.Doubts(runs) {
		if d.Latest.Sub(d.Since) >= holdPatience || latest.IsOpen(alerting.Monitor, subject) {
			names, reason = append(names, d.Journey), d.Reason
		}
	}
	if len(names) == 0 {
		return
	}
	found[subject] = alerting.Condition{
		Severity: alerting.Warning,
		Title:    "probe: dry runs and writes are not being checked",
		Detail: fmt.Sprintf("An outage of %s would go unnoticed, unless it is in a step before the first dry run or write. "+
			"The rest is held back because %s.", humanize.List(names, 8), reason),
	}
}
