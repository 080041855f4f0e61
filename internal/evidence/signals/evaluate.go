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

// side works out the numerator or the denominator of a signal, for each value of the label.
// A counter has no rate on its first reading, nor just after a restart.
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

// missing names a metric of the signal that the page lacks, or returns "".
// A limit of 0 or less stands for "not applicable", so it counts as missing.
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
	combined := map[string]Point{}
	for _, readings := range pods {
		for name, p := range s.worstByName(readings) {
			sum, seen := combined[name]
			if !seen || s.Worse(p.Value, sum.Value) {
				sum.Value = p.Value
				sum.Used = p.Used
				sum.Limit = p.Limit
			}
			sum.At = at
			sum.Pods++
			if s.beyond(p.Value) {
				sum.Beyond++
			}
			combined[name] = sum
		}
	}
	return combined
}

// worstByName turns one pod's readings by label value into readings by series name. It leaves out NaN and infinities.
func (s Signal) worstByName(readings map[string]Point) map[string]Point {
	worst := map[string]Point{}
	for key, p := range readings {
		if math.IsNaN(p.Value) || math.IsInf(p.Value, 0) {
			continue
		}
		name := s.Name
		if s.Split && key != "" {
			name = humanize.Line(key, 60) + " " + s.Name
		}
		if known, ok := worst[name]; !ok || s.Worse(p.Value, known.Value) {
			worst[name] = p
		}
	}
	return worst
}
