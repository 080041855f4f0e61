package app

import (
	"context"
	"slices"
	"time"

	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/store"
	"github.com/probe/probe/web"
)

// keepSignals stores each signal's hourly high until ctx ends, since memory holds only the last few hours.
func (m *Monitor) keepSignals(ctx context.Context) {
	for ctx.Err() == nil {
		since := time.Now()
		select {
		case <-time.After(3 * time.Minute):
		case <-ctx.Done():
		}
		var hours []store.SignalHour
		for service, collector := range m.investigator.Collectors() {
			for _, series := range collector.Snapshot().Series {
				hours = append(hours, hourlyHighs(service, series, since)...)
			}
		}
		m.store.SaveSignals(hours)
	}
}

// Signals returns the signals that are being read, since the given time: every reading, or else each hour's highest.
func (v *View) Signals(ctx context.Context, service string, from time.Time, hourly bool) ([]web.Signal, error) {
	all := v.investigator.Signals(service).Series
	var stored []store.SignalHour
	var err error
	if hourly && len(all) > 0 {
		stored, err = v.store.Signals(ctx, service, from)
	}
	charts := make([]web.Signal, len(all))
	for i, series := range all {
		charts[i] = emptyChart(series)
		if hourly {
			charts[i].Points = hourlyPoints(series.Name, slices.Concat(stored, hourlyHighs(service, series, from)))
		} else {
			charts[i].Points = pointsSince(series, from)
		}
	}
	return charts, err
}

func emptyChart(series signals.Series) web.Signal {
	limit := series.Points[len(series.Points)-1].Limit
	chart := web.Signal{
		Name:    series.Name,
		Problem: series.Problem(time.Now()),
		Format: func(value float64) string {
			return series.Format(signals.Point{Value: value, Used: value, Limit: limit})
		},
	}
	switch series.Unit {
	case signals.OutOf:
		chart.Limit = limit
	case signals.Percent:
		chart.Limit = 1
	default:
	}
	return chart
}

// drawnValue is the number that a chart shows: 200 for 200/200.
func drawnValue(series signals.Series, p signals.Point) float64 {
	if series.Unit == signals.OutOf {
		return p.Used
	}
	return p.Value
}

func pointsSince(series signals.Series, from time.Time) (points []web.SignalPoint) {
	for _, p := range series.Points {
		if !p.At.Before(from) {
			points = append(points, web.SignalPoint{At: p.At, Value: drawnValue(series, p)})
		}
	}
	return points
}

// hourlyHighs covers the hour that contains from, and the later ones.
func hourlyHighs(service string, series signals.Series, from time.Time) (hours []store.SignalHour) {
	for _, p := range series.Points {
		hour := p.At.Truncate(time.Hour)
		last := len(hours) - 1
		switch {
		case hour.Before(from.Truncate(time.Hour)):
		case last >= 0 && hours[last].Hour.Equal(hour):
			hours[last].Highest = max(hours[last].Highest, drawnValue(series, p))
		default:
			hours = append(hours, store.SignalHour{Service: service, Name: series.Name, Hour: hour, Highest: drawnValue(series, p)})
		}
	}
	return hours
}

// hourlyPoints gives one signal a point in the middle of each hour. An hour may be both stored and in memory.
func hourlyPoints(name string, hours []store.SignalHour) (points []web.SignalPoint) {
	hours = slices.DeleteFunc(hours, func(h store.SignalHour) bool { return h.Name != name })
	slices.SortFunc(hours, func(a, b store.SignalHour) int { return a.Hour.Compare(b.Hour) })
	for _, h := range hours {
		middle := h.Hour.Add(30 * time.Minute)
		last := len(points) - 1
		if last >= 0 && points[last].At.Equal(middle) {
			points[last].Value = max(points[last].Value, h.Highest)
		} else {
			points = append(points, web.SignalPoint{At: middle, Value: h.Highest})
		}
	}
	return points
}
