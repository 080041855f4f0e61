package monitor

import (
	"errors"
	"log/slog"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
)

// walk is the one way to start a run, whatever asked for it. An error means that the run says nothing about the service.
func (m *Monitor) walk(j *config.Journey, options checks.RunOptions) (checks.Result, error) {
	options.Ledger = m.ledger
	options.Location = m.now().Location
	options.Begin = m.scheduling.ctx
	return j.Run(m.runs.ctx, options)
}

// noteDropped counts a run that ended with an error.
func (m *Monitor) noteDropped(j *config.Journey, err error) {
	switch {
	case errors.Is(err, checks.ErrQuarantined):
	case m.scheduling.ctx.Err() != nil:
		m.metrics.Dropped(j.Name(), "cancelled", 1)
	default:
		m.metrics.Dropped(j.Name(), "error", 1)
		m.complain("probe could not run a journey", slog.String("journey", j.Name()), slog.String("error", err.Error()))
	}
}
