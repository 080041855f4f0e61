package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/render"
)

// A panel is drawn in a box of this size, which the page stretches. Its text is HTML, so that stays unstretched.
const chartWidth, chartHeight = 1000.0, 100.0

// chart is panels on one time axis. Bands, the incidents, run behind all of them.
type chart struct {
	Panels    []panel
	Bands     []box
	Ticks     []time.Time
	TickStyle string
}

type panel struct {
	// Summary says in words what the drawing shows. Top is the value at its upper edge.
	Title, Summary, Top string
	Boxes               []box
	Lines               []line
	Key                 []line
}

type box struct {
	X, Y, Width, Height float64
	Class, Label        string
}

type line struct{ Path, Class, Label string }

func (s series) x(t time.Time) float64 {
	return float64(int(10*chartWidth*min(1, max(0, float64(t.Sub(s.from))/float64(s.length))))) / 10
}

// path leaves a break where readings are further apart than gap. A reading alone still shows, as a dot.
func (s series) path(points []SignalPoint, top float64, gap time.Duration) string {
	var b strings.Builder
	for i, p := range points {
		at := fmt.Sprintf("%.1f %.1f", s.x(p.At), chartHeight-max(0, p.Value)/top*(chartHeight-4)-2)
		if i == 0 || p.At.Sub(points[i-1].At) > gap {
			b.WriteString("M" + at)
		}
		b.WriteString("L" + at)
	}
	return b.String()
}

func highest(points []SignalPoint) (most float64) {
	for _, p := range points {
		most = max(most, p.Value)
	}
	return most
}

// of takes one value from each bucket that has it.
func (s series) of(value func(alerting.Rollup) (float64, bool)) (points []SignalPoint) {
	for _, b := range s.buckets {
		if v, ok := value(b); ok {
			points = append(points, SignalPoint{b.Start.Add(s.step / 2), v})
		}
	}
	return points
}

// chart joins readings across the pauses between runs, which are longest long.
func (s series) chart(longest time.Duration) chart {
	const ticks = 5
	gap := s.step + max(s.step/2, longest*3/2)
	c := chart{Panels: []panel{s.outcomes(), s.latency(gap)}, TickStyle: "clock"}
	if s.length > day {
		c.TickStyle = "day"
	}
	if p, known := s.pods(gap); known {
		c.Panels = append(c.Panels, p)
	}
	for _, signal := range s.signals {
		c.Panels = append(c.Panels, s.signal(signal))
	}
	for i := range ticks + 1 {
		c.Ticks = append(c.Ticks, s.from.Add(s.length/ticks*time.Duration(i)))
	}
	for _, i := range s.incidents {
		for _, e := range i.AllEpisodes() {
			if end := cmp.Or(e.EndedAt, time.Now()); !end.Before(s.from) {
				c.Bands = append(c.Bands, box{
					X: s.x(e.Since), Width: max(2, s.x(end)-s.x(e.Since)), Height: chartHeight,
					Class: incidentBadge(alerting.Incident{Severity: e.Severity}).Tone, Label: e.Title,
				})
			}
		}
	}
	return c
}

// outcomes stacks failures at the bottom, where even a small share stands out.
func (s series) outcomes() panel {
	const leastVisible = 6
	p := panel{Title: "Outcomes", Summary: "no runs", Key: []line{{Class: "ok", Label: "pass"}, {Class: "warn", Label: "slow"}, {Class: "bad", Label: "fail"}}}
	var runs, failed int64
	width := chartWidth / float64(len(s.buckets))
	for _, b := range s.buckets {
		runs, failed = runs+b.Runs, failed+b.Failed
		label, y := fmt.Sprintf("%s: %d failed, %d slow", humanize.Count(b.Runs, "run"), b.Failed, b.Slow), chartHeight
		for i, count := range []int64{b.Failed, b.Slow, b.Runs - b.Failed - b.Slow} {
			if count > 0 {
				height := min(y, max(leastVisible, float64(int(chartHeight*float64(count)/float64(b.Runs)+0.5))))
				y -= height
				p.Boxes = append(p.Boxes, box{s.x(b.Start) + width/10, y, width * 0.8, height, []string{"bad", "warn", "ok"}[i], label})
			}
		}
	}
	if runs > 0 {
		p.Summary = fmt.Sprintf("%d of %s failed", failed, humanize.Count(runs, "run"))
	}
	return p
}

func (s series) latency(gap time.Duration) panel {
	p := panel{Title: "Latency", Summary: "no runs"}
	var top float64
	for i, name := range []string{"p99", "p95", "p50"} {
		points := s.of(func(b alerting.Rollup) (float64, bool) {
			return float64([]time.Duration{b.P99, b.P95, b.P50}[i]), b.Runs > 0
		})
		if len(points) == 0 {
			return p
		}
		top = max(top, highest(points), 1)
		p.Lines = append(p.Lines, line{s.path(points, top, gap), name, name})
		p.Summary, p.Top = "latest p50 "+humanize.Duration(time.Duration(points[len(points)-1].Value)), humanize.Duration(time.Duration(top))
	}
	p.Key = slices.Clone(p.Lines)
	slices.Reverse(p.Key)
	return p
}

func (s series) pods(gap time.Duration) (panel, bool) {
	count := func(pick func(alerting.Readiness) int) []SignalPoint {
		return s.of(func(b alerting.Rollup) (float64, bool) { return float64(pick(b.Readiness)), b.Readiness.Known() })
	}
	ready, total := count(func(r alerting.Readiness) int { return r.Ready }), count(func(r alerting.Readiness) int { return r.Total })
	if len(ready) == 0 {
		return panel{}, false
	}
	top := max(1, highest(total))
	lines := []line{{s.path(total, top, gap), "p99", "all"}, {s.path(ready, top, gap), "p50", "ready"}}
	return panel{
		Title: "Pods ready", Summary: fmt.Sprintf("latest %.0f of %.0f", ready[len(ready)-1].Value, total[len(total)-1].Value),
		Top: strconv.Itoa(int(top)), Lines: lines, Key: []line{lines[1], lines[0]},
	}, true
}

func (s series) signal(signal Signal) panel {
	p := panel{Title: render.Capitalise(signal.Name), Summary: "no readings"}
	if len(signal.Points) == 0 {
		return p
	}
	top := max(highest(signal.Points), signal.Limit)
	if p.Summary = "latest " + signal.Format(signal.Points[len(signal.Points)-1].Value); top == 0 {
		top = 1
	} else {
		p.Top = signal.Format(top)
	}
	p.Lines = []line{{Path: s.path(signal.Points, top, max(2*s.step, 2*time.Minute)), Class: "p50"}}
	return p
}

// waterfallRows gives each step as boxes on the run's own time axis.
func waterfallRows(r alerting.Run) [][]box {
	var rows [][]box
	var at time.Duration
	scale := chartWidth / float64(max(r.Duration, 1))
	for _, step := range r.Steps {
		var row []box
		t := step.Timings
		for i, d := range []time.Duration{t.DNS, t.Connect, t.TLS, t.FirstByte, step.Duration - t.DNS - t.Connect - t.TLS - t.FirstByte} {
			if d > 0 {
				name := []string{"DNS", "Connect", "TLS", "First byte", "Body"}[i]
				row = append(row, box{X: float64(at) * scale, Width: max(1, float64(d)*scale), Height: chartHeight, Class: fmt.Sprint("phase", i), Label: name + " " + humanize.Duration(d)})
				at += d
			}
		}
		rows = append(rows, row)
	}
	return rows
}
