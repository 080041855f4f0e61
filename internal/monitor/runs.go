package monitor

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/metrics"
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
			Run: func(_ context.Context, start scheduler.Start) {
				if m.contain(metrics.Run, func() { m.run(m.runs.ctx, j, start) }) != nil {
					m.metrics.Dropped(j.Name(), "error", 1)
				}
			},
		}
		// A cron journey is left out, since its pods would be asked outside its hours.
		if s := services[j.Service]; s.Pods.Every > 0 && !j.Schedule.IsCron() {
			jobs = append(jobs, m.podJob(g, j, s))
		}
	}
	m.metrics.Keep(names)
	m.scheduler.Set(jobs)
}

func (m *Monitor) run(ctx context.Context, j *config.Journey, start scheduler.Start) {
	if start.Cause == scheduler.Extra {
		// Another journey may have been told to wait since this run was asked for.
		if wait, allowed := m.ledger.NextExtraRun(j.Journey, time.Now()); !allowed || wait > 0 {
			m.runExtra(j, 0)
			return
		}
	}
	if start.Cause == scheduler.Scheduled {
		m.metrics.Started(start.Late)
	}
	result, err := m.walk(j, checks.RunOptions{Trigger: triggers[start.Cause], Trace: start.Cause == scheduler.Manual})
	if err != nil {
		m.noteDropped(j, err)
		return
	}
	m.observe(j, result, m.now().controls.Excuses(ctx, result))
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
	m.askForExtraRuns()
	return run, urgent
}

func (m *Monitor) askForExtraRuns() {
	for _, extra := range m.engine.ExtraRuns() {
		m.runExtra(m.now().journeys[extra.Journey], extra.Pause)
	}
}

// runExtra puts a run off until a Retry-After has passed. Dropping it would leave a rare journey unconfirmed for hours.
func (m *Monitor) runExtra(j *config.Journey, pause time.Duration) {
	if wait, allowed := m.ledger.NextExtraRun(j.Journey, time.Now()); allowed {
		m.scheduler.RunExtra(j.Name(), max(pause, wait*13/10)) // the scheduler's jitter takes up to a fifth off
	}
}
