package app

import (
	"errors"
	"log/slog"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/scheduler"
)

// walk is the one way to start a run, whatever asked for it. An error means that the run says nothing about the service.
func (m *Monitor) walk(j *config.Journey, options checks.RunOptions) (checks.Result, error) {
	options.Ledger = m.ledger
	options.Location = m.now().Location
	options.Begin = m.scheduling.ctx
	claim := host.Claim{Service: j.Service, Reported: func() bool { return m.isReported(j.Service) }}
	return j.Run(host.OnBehalfOf(m.runs.ctx, claim), options)
}

func (m *Monitor) isReported(service string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.IsOpen(alerting.Availability, service)
}

// noteDropped counts a run that ended with an error.
func (m *Monitor) noteDropped(j *config.Journey, err error) {
	lack, isLack := errors.AsType[*host.Lack](err)
	switch {
	case errors.Is(err, checks.ErrQuarantined):
	case m.scheduling.ctx.Err() != nil:
		m.metrics.Dropped(j.Name(), "cancelled", 1)
	case errors.Is(err, checks.ErrHeld):
		m.metrics.Dropped(j.Name(), string(scheduler.Held), 1)
		m.makeUpFor(j, 30*time.Second) // by then a write that was in doubt has shown
	case isLack:
		m.metrics.Dropped(j.Name(), string(lack.Of), 1)
		m.complain("a run was dropped", slog.String("journey", j.Name()), slog.String("error", lack.Error()))
		// The longer the shortage, the longer the pause, since the journey's few extra runs must last to confirm a failure.
		m.makeUpFor(j, time.Since(lack.Since))
	default:
		m.metrics.Dropped(j.Name(), "error", 1)
		m.complain("probe could not run a journey", slog.String("journey", j.Name()), slog.String("error", err.Error()))
	}
}

// makeUpFor repeats a rare journey's run that said nothing. The journey would otherwise go unchecked for hours.
func (m *Monitor) makeUpFor(j *config.Journey, pause time.Duration) {
	const rare, leastPause, longestPause = 30 * time.Second, 10 * time.Second, 10 * time.Minute
	if j.Rule.Confirm && j.Schedule.Interval() > rare && m.mayRunExtra(j) {
		m.scheduler.RunExtra(j.Name(), min(max(pause, leastPause), longestPause))
	}
}
