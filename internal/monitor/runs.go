package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/scheduler"
)

var triggers = [...]checks.Trigger{scheduler.Scheduled: checks.Scheduled, scheduler.Extra: checks.Confirm, scheduler.Manual: checks.Manual}

func (m *Monitor) schedule() {
	limits := make(map[string]int, len(m.config.Services))
	for _, s := range m.config.Services {
		limits[s.Name] = s.MaxConcurrent
	}
	jobs, names := make([]scheduler.Job, len(m.config.Journeys)), make([]string, len(m.config.Journeys))
	for i := range m.config.Journeys {
		j := &m.config.Journeys[i]
		names[i], jobs[i] = j.Name(), scheduler.Job{
			Name: j.Name(), Group: j.Service, GroupLimit: limits[j.Service], Schedule: j.Schedule, Jitter: j.Jitter,
			Run: func(_ context.Context, start scheduler.Start) { m.run(m.runs.ctx, j, start) },
		}
	}
	m.metrics.Keep(names)
	m.scheduler.Set(jobs)
}

func (m *Monitor) run(ctx context.Context, j *config.Journey, start scheduler.Start) {
	if start.Cause == scheduler.Extra && !m.ledger.AllowsExtraRun(j.Journey, time.Now()) {
		return
	}
	if start.Cause == scheduler.Scheduled {
		m.metrics.Started(start.Late)
	}
	result, err := runContained(ctx, j.Journey, checks.RunOptions{Ledger: m.ledger, Trigger: triggers[start.Cause], Location: m.config.Location})
	switch {
	case err == nil:
		m.observe(j, result, m.controls.Excuses(ctx, result))
	case errors.Is(err, checks.ErrQuarantined):
	case ctx.Err() != nil:
		m.metrics.Dropped(j.Name(), "cancelled", 1)
	default:
		m.metrics.Dropped(j.Name(), "error", 1)
		m.complain("probe could not run a journey", slog.String("journey", j.Name()), slog.String("error", err.Error()))
	}
}

// runContained makes a panic cost only the run.
func runContained(ctx context.Context, j *checks.Journey, options checks.RunOptions) (result checks.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return j.Run(ctx, options)
}

func (m *Monitor) observe(j *config.Journey, result checks.Result, ownNetwork bool) {
	m.mu.Lock()
	run, urgent := m.engine.Observe(result, ownNetwork, time.Now())
	m.noteAlive(j, result.StartedAt)
	m.askForExtraRuns()
	m.mu.Unlock()

	m.store.AddRun(run)
	m.metrics.Run(&run)
	if urgent {
		m.poke()
	}
	if result.Failure != nil {
		m.logger.Debug("run failed", "journey", result.Journey, "step", result.Failure.Step, "class", result.Failure.Class, "error", result.Failure.Message)
	}
}

func (m *Monitor) askForExtraRuns() {
	for _, extra := range m.engine.ExtraRuns() {
		m.scheduler.RunExtra(extra.Journey, extra.Pause)
	}
}
