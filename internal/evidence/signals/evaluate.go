package signals

import (
	"math"
	"time"

	"github.com/probe/probe/internal/humanize"
)

// scraped is a page and when it was read.
type scraped struct {
	page
	at time.Time
}

// sums adds up the matching series for each value of the label.
func (p page) sums(s Selector, by string) map[string]float64 {
	sums := map[string]float64{}
	for _, sample := range p[s.Name] {
		if s.matches(sample.labels) && !math.IsNaN(sample.value) {
			sums[sample.labels[by]] += sample.value
		}
	}
	return sums
}

// side is one side of a ratio. A counter has no rate on its first reading, nor just after a restart.
func side(s Selector, by string, rate bool, now, before scraped) map[string]float64 {
	values := now.sums(s, by)
	if !rate {
		return values
	}
	earlier := before.sums(s, by)
	for key, value := range values {
		if first, known := earlier[key]; known && value >= first {
			values[key] = (value - first) / now.at.Sub(before.at).Seconds()
		} else {
			delete(values, key)
		}
	}
	return values
}

// missing names a metric of the signal that the page lacks. Gauges of -1 and limits of 0 stand for "not applicable".
func (s Signal) missing(p page) string {
	if len(p.sums(s.Metric, s.By)) == 0 {
		return s.Metric.Name
	}
	if s.Per.Name == "" {
		return ""
	}
	for _, limit := range p.sums(s.Per, s.By) {
		if limit > 0 || s.Rate && !s.PerIsGauge {
			return ""
		}
	}
	return s.Per.Name
}

// read works out the signal on one pod, for each value of its label.
func (s Signal) read(now, before scraped) map[string]Point {
	points := map[string]Point{}
	limits := side(s.Per, s.By, s.Rate && !s.PerIsGauge, now, before)
	for key, value := range side(s.Metric, s.By, s.Rate, now, before) {
		if s.Per.Name == "" {
			points[key] = Point{Value: value}
		} else if limit := limits[key]; limit > 0 {
			if s.Free {
				value = limit - value
			}
			points[key] = Point{Value: value / limit, Used: value, Limit: limit}
		}
	}
	return points
}

// combine keeps the worst reading for each series' name, and counts the pods that are beyond a limit.
func (s Signal) combine(pods []map[string]Point, at time.Time) map[string]Point {
	worst := map[string]Point{}
	for _, readings := range pods {
		own := map[string]Point{}
		for key, p := range readings {
			name := s.Name
			if s.Split && key != "" {
				name = humanize.Line(key, 60) + " " + s.Name
			}
			if known, ok := own[name]; !math.IsNaN(p.Value) && !math.IsInf(p.Value, 0) && (!ok || s.Worse(p.Value, known.Value)) {
				own[name] = p
			}
		}
		for name, p := range own {
			known, ok := worst[name]
			if p.At, p.Pods, p.Beyond = at, known.Pods+1, known.Beyond; s.beyond(p.Value) {
				p.Beyond++
			}
			if ok && !s.Worse(p.Value, known.Value) {
				p.Value, p.Used, p.Limit = known.Value, known.Used, known.Limit
			}
			worst[name] = p
		}
	}
	return worst
}
