package web

import (
	"context"
	"time"

	"github.com/probe/probe/web/internal/query"
)

// Signal is a service's own metric over time.
type Signal struct {
	Name string
	// Points are oldest first.
	Points []SignalPoint
	// Limit is the most that the value can be, or 0.
	Limit float64
	// Problem, if set, says why there is no current reading, such as "cannot be read".
	Problem string
	// Format writes a value with its unit. It is required.
	Format func(float64) string
}

// SignalPoint is one reading of a signal.
type SignalPoint struct {
	At    time.Time
	Value float64
}

// signalSource converts a monitor's signals for package query, which cannot import this package's types.
func signalSource(monitor Monitor) query.SignalSource {
	return func(ctx context.Context, service string, from time.Time, hourly bool) ([]query.Signal, error) {
		signals, err := monitor.Signals(ctx, service, from, hourly)
		converted := make([]query.Signal, len(signals))
		for i, s := range signals {
			converted[i] = query.Signal{Name: s.Name, Limit: s.Limit, Problem: s.Problem, Format: s.Format}
			for _, point := range s.Points {
				converted[i].Points = append(converted[i].Points, query.Point(point))
			}
		}
		return converted, err
	}
}
