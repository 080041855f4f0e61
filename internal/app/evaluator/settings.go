package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/planned"
)

// Settings is what an evaluator takes from a config.
type Settings struct {
	Engine alerting.Options
	// PastBudgets has the stored hours of each service whose SLO is new to the engine.
	PastBudgets map[string][]alerting.Rollup
}

// Configure replaces the settings. Journeys and services that keep their names keep their state.
func (e *Evaluator) Configure(settings Settings) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.configured = settings.Engine.Maintenance
	e.engine.Configure(e.engineOptions(settings), time.Now())
	e.seedBudgets(settings.PastBudgets)
}

func (e *Evaluator) engineOptions(settings Settings) alerting.Options {
	options := settings.Engine
	options.Explain = e.receivedEvidence
	options.Maintenance = planned.Merge(options.Maintenance, e.windows)
	return options
}

func (e *Evaluator) seedBudgets(past map[string][]alerting.Rollup) {
	for service, hours := range past {
		for _, hour := range hours {
			e.engine.SeedBudget(service, hour.Start, hour.Counts)
		}
	}
}
