package app

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/scheduler"
)

var triggers = [...]checks.Trigger{scheduler.Scheduled: checks.Scheduled, scheduler.Extra: checks.Confirm, scheduler.Manual: checks.Manual}

func (m *Monitor) schedule(g *generation) {
	services := make(map[string]*config.Service, len(g.Services))
	for i, s := range g.Services {
		services[s.Name] = &g.Services[i]
	}
	jobs, names := make([]scheduler.Job, len(g.Journeys)), make([]string, len(g.Journeys))
	for i := range g.Journeys {
		j := &g.Journeys[i]
		names[i], jobs[i] = j.Name(), scheduler.Job{
			Name: j.Name(), Group: j.Service, GroupLimit: services[j.Service].MaxConcurrent, Schedule: j.Schedule, Jitter: j.Jitter,
			LastRun: m.ledger.LastDryRun(j.Journey),
			Admit:   func(start scheduler.Start) time.Duration { return m.admit(j, start) },
			Run: func(_ context.Context, start scheduler.Start) {
				if m.contain(metrics.Run, func() { m.run(m.runs.ctx, j, start) }) != nil {
					m.metrics.Dropped(j.Name(), "error", 1)
				}
			},
		}
		m.backOff(j)
		// A cron journey is left out, since its pods would be asked outside its hours.
		if s := services[j.Service]; s.Pods.Every > 0 && !j.Schedule.IsCron() {
			jobs = append(jobs, m.podJob(g, j, s))
		}
	}
	m.metrics.Keep(names)
	m.scheduler.Set(jobs)
}

func optionsFor(start scheduler.Start) checks.RunOptions {
	return checks.RunOptions{Trigger: triggers[start.Cause], Early: start.Early, Trace: start.Cause == scheduler.Manual}
}

// admit is called by the scheduler, so it must not take m.mu.
func (m *Monitor) admit(j *config.Journey, start scheduler.Start) (wait time.Duration) {
	if start.Cause == scheduler.Extra {
		// The run would only be excused, and a rare journey has few extra runs to spend.
		if _, down := m.now().controls.Down(); down {
			return 5 * time.Second
		}
	}
	return m.ledger.Admit(j.Journey, optionsFor(start))
}

func (m *Monitor) run(ctx context.Context, j *config.Journey, start scheduler.Start) {
	if start.Cause == scheduler.Extra && !m.mayRunExtra(j) {
		return // it has been edited since this run was asked for
	}
	if start.Cause == scheduler.Scheduled {
		m.metrics.Started(start.Late)
	}
	result, err := m.walk(j, optionsFor(start))
	if err != nil {
		m.noteDropped(j, err)
		return
	}
	excused := m.now().controls.Excuses(ctx, result)
	m.observe(j, result, excused)
	if excused {
		m.makeUpFor(j, 0)
	}
}

func (m *Monitor) observe(j *config.Journey, result checks.Result, ownNetwork bool) {
	if !ownNetwork {
		m.now().investigator.NoteRun(result)
	}
	if exporter := m.now().tracing; exporter != nil {
		exporter.Export(result)
	}
	run, urgent := m.weigh(j, result, ownNetwork)
	m.store.AddRun(run)
	m.metrics.Run(&run)
	if urgent {
		m.poke()
	}
	if result.Failure != nil {
		m.logger.Debug("run failed", "journey", result.Journey, "step", result.Failure.Step, "class", result.Failure.Class, "error", result.Failure.Message)
	}
}

func (m *Monitor) weigh(j *config.Journey, result checks.Result, ownNetwork bool) (run alerting.Run, urgent bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	run, urgent = m.engine.Observe(result, ownNetwork, time.Now())
	m.noteAlive(j, result.StartedAt)
	m.backOff(j)
	m.askForExtraRuns()
	return run, urgent
}

// backOff lets the ledger space out the dry runs of a journey that is failing, and keeps its verdict meanwhile.
func (m *Monitor) backOff(j *config.Journey) {
	if !m.engine.IsFailing(j.Name()) {
		return
	}
	if until := m.ledger.BackOff(j.Journey); !until.IsZero() {
		m.engine.Postpone(j.Name(), until)
		m.noteAlive(j, until)
	}
}

// askForExtraRuns leaves it to the ledger to put each off for as long as its origins need.
func (m *Monitor) askForExtraRuns() {
	for _, extra := range m.engine.ExtraRuns() {
		if m.mayRunExtra(m.now().journeys[extra.Journey]) {
			m.scheduler.RunExtra(extra.Journey, extra.Pause)
		}
	}
}

// mayRunExtra is false for a journey with a dry run that was never proven.
func (m *Monitor) mayRunExtra(j *config.Journey) bool {
	_, allowed := m.ledger.NextExtraRun(j.Journey, time.Now())
	return allowed
}
