package app

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/readings"
	"github.com/probe/probe/store"
	"github.com/probe/probe/web"
)

// keepSignals stores each signal's readings and hourly high until ctx ends, since memory holds only the last few hours.
func (m *Monitor) keepSignals(ctx context.Context) {
	since := time.Now()
	for ctx.Err() == nil {
		select {
		case <-time.After(3 * time.Minute):
		case <-ctx.Done():
		}
		now := time.Now()
		var hours []store.SignalHour
		var batches []readings.Batch
		for service, collector := range m.investigator.Collectors() {
			for _, series := range collector.Snapshot().Series {
				hours = append(hours, hourlyHighs(service, series, since)...)
				batches = append(batches, readings.Batch{Service: service, Name: series.Name, Points: pointsSince(series, since)})
			}
		}
		m.store.SaveSignals(hours)
		m.store.Internal(insider.Key{}).SaveReadings(batches)
		since = now
	}
}

// Signals returns a service's signals since the given time: every reading, or else each hour's highest. Those that are
// being read come first. The others were read in that time, but not since the last restart or reload.
func (v *View) Signals(ctx context.Context, service string, from time.Time, hourly bool) ([]web.Signal, error) {
	hours, hoursErr := v.store.Signals(ctx, service, from)
	var batches []readings.Batch
	var batchesErr error
	if !hourly {
		batches, batchesErr = v.store.Internal(insider.Key{}).Readings(ctx, service, from)
	}
	pointsOf := func(series signals.Series) []web.SignalPoint {
		if hourly {
			return hourlyPoints(series.Name, slices.Concat(hours, hourlyHighs(service, series, from)))
		}
		return everyPoint(series, batches, from)
	}

	unread := map[string]store.SignalHour{}
	for _, h := range hours {
		unread[h.Name] = h
	}
	var charts []web.Signal
	for _, series := range v.investigator.Signals(service).Series {
		delete(unread, series.Name)
		chart := emptyChart(series.Signal, series.Points[len(series.Points)-1].Limit)
		chart.Points, chart.Problem = pointsOf(series), series.Problem(time.Now())
		charts = append(charts, chart)
	}
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		signal := signals.Signal{Name: name, Unit: signals.Unit(unread[name].Unit)}
		chart := emptyChart(signal, unread[name].Limit)
		chart.Points, chart.Problem = pointsOf(signals.Series{Signal: signal}), "no current reading"
		if len(chart.Points) > 0 {
			charts = append(charts, chart)
		}
	}
	return charts, errors.Join(hoursErr, batchesErr)
}

func emptyChart(signal signals.Signal, limit float64) web.Signal {
	chart := web.Signal{
		Name: signal.Name,
		Format: func(value float64) string {
			return signal.Format(signals.Point{Value: value, Used: value, Limit: limit})
		},
	}
	switch signal.Unit {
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

func pointsSince(series signals.Series, from time.Time) (points []readings.Point) {
	for _, p := range series.Points {
		if !p.At.Before(from) {
			points = append(points, readings.Point{At: p.At, Value: drawnValue(series, p)})
		}
	}
	return points
}

// everyPoint joins a signal's stored readings to those in memory. A reading may be in both.
func everyPoint(series signals.Series, stored []readings.Batch, from time.Time) (points []web.SignalPoint) {
	inMemory := readings.Batch{Name: series.Name, Points: pointsSince(series, from)}
	next := from.UnixMilli()
	for _, batch := range append(slices.Clip(stored), inMemory) {
		if batch.Name != series.Name {
			continue
		}
		for _, p := range batch.Points {
			if p.At.UnixMilli() >= next {
				points = append(points, web.SignalPoint(p))
				next = p.At.UnixMilli() + 1
			}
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
			hours = append(hours, store.SignalHour{
				Service: service, Name: series.Name, Hour: hour, Highest: drawnValue(series, p), Unit: string(series.Unit), Limit: p.Limit,
			})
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
