package app

import (
	"context"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/store"
	"github.com/probe/probe/web"
)

// TraceURL links to a trace, or is empty.
func (m *Monitor) TraceURL(id checks.TraceID) string { return m.now().investigator.TraceURL(id) }

// drawn is the number that a chart shows: 200 for 200/200.
func drawn(s signals.Series, p signals.Point) float64 {
	if s.Unit == signals.OutOf {
		return p.Used
	}
	return p.Value
}

func hoursOf(service string, s signals.Series, from time.Time) (hours []store.SignalHour) {
	for _, p := range s.Points {
		hour := p.At.Truncate(time.Hour)
		if last := len(hours) - 1; last >= 0 && hours[last].Hour.Equal(hour) {
			hours[last].Highest = max(hours[last].Highest, drawn(s, p))
		} else if !hour.Before(from.Truncate(time.Hour)) {
			hours = append(hours, store.SignalHour{Service: service, Name: s.Name, Hour: hour, Highest: drawn(s, p)})
		}
	}
	return hours
}

// keepSignals stores each signal's hourly high, since memory holds only the last few hours.
func (m *Monitor) keepSignals(ctx context.Context, g *generation) {
	for saved := time.Now(); ctx.Err() == nil; saved = time.Now() {
		select {
		case <-time.After(3 * time.Minute):
		case <-ctx.Done():
		}
		var hours []store.SignalHour
		for _, service := range g.Services {
			for _, s := range g.investigator.Signals(service.Name).Series {
				hours = append(hours, hoursOf(service.Name, s, saved)...)
			}
		}
		m.store.SaveSignals(hours)
	}
}

// Signals returns the signals that are being read, since the given time: every reading, or else each hour's highest.
func (m *Monitor) Signals(ctx context.Context, service string, from time.Time, hourly bool) ([]web.Signal, error) {
	series := m.now().investigator.Signals(service).Series
	var stored []store.SignalHour
	var err error
	if hourly && len(series) > 0 {
		stored, err = m.store.Signals(ctx, service, from)
	}
	all := make([]web.Signal, len(series))
	for i, s := range series {
		limit := s.Points[len(s.Points)-1].Limit
		all[i] = web.Signal{Name: s.Name, Format: func(v float64) string { return s.Format(signals.Point{Value: v, Used: v, Limit: limit}) }}
		all[i].Limit = map[signals.Unit]float64{signals.OutOf: limit, signals.Percent: 1}[s.Unit]
		if hourly {
			all[i].Points = mergeHours(s.Name, slices.Concat(stored, hoursOf(service, s, from)))
			continue
		}
		for _, p := range s.Points {
			if !p.At.Before(from) {
				all[i].Points = append(all[i].Points, web.SignalPoint{At: p.At, Value: drawn(s, p)})
			}
		}
	}
	return all, err
}

func mergeHours(name string, hours []store.SignalHour) (points []web.SignalPoint) {
	hours = slices.DeleteFunc(hours, func(h store.SignalHour) bool { return h.Name != name })
	slices.SortFunc(hours, func(a, b store.SignalHour) int { return a.Hour.Compare(b.Hour) })
	for _, h := range hours {
		middle := h.Hour.Add(30 * time.Minute)
		if last := len(points) - 1; last >= 0 && points[last].At.Equal(middle) {
			points[last].Value = max(points[last].Value, h.Highest)
		} else {
			points = append(points, web.SignalPoint{At: middle, Value: h.Highest})
		}
	}
	return points
}
