package dashboard

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/render"
)

// A panel is drawn in a box of this size, which the page stretches. Its text is HTML, which is not stretched.
const chartWidth, chartHeight = 1000.0, 100.0

// chart is several panels on one time axis.
type chart struct {
	Panels []panel
	// Bands mark incidents, behind every panel.
	Bands     []box
	Deploys   []deployMark
	Ticks     []time.Time
	TickStyle string
}

type panel struct {
	Title string
	// Summary says in words what the drawing shows.
	Summary string
	// Top is the value at the drawing's upper edge.
	Top   string
	Boxes []box
	Lines []line
	Key   []line
}

type box struct {
	X, Y, Width, Height float64
	Class, Label        string
}

type line struct{ Path, Class, Label string }

// plotter draws a series.
type plotter struct {
	query.Series
	// gap is the longest pause between buckets with runs that a line is drawn across.
	gap time.Duration
}

// newChart draws a series whose journeys run at least once in each interval.
func newChart(series query.Series, interval time.Duration) chart {
	const tickIntervals = 5
	p := plotter{Series: series, gap: series.Step + max(series.Step/2, interval*3/2)}
	c := chart{Panels: []panel{p.outcomes(), p.latency()}, Bands: p.incidentBands(), Deploys: p.deployMarks(), TickStyle: "clock"}
	if series.Length > 24*time.Hour {
		c.TickStyle = "day"
	}
	if pods, known := p.pods(); known {
		c.Panels = append(c.Panels, pods)
	}
	for _, signal := range series.Signals {
		c.Panels = append(c.Panels, p.signal(signal))
	}
	for i := range tickIntervals + 1 {
		c.Ticks = append(c.Ticks, series.From.Add(series.Length/tickIntervals*time.Duration(i)))
	}
	return c
}

// x places a time on the axis, to one decimal.
func (p plotter) x(t time.Time) float64 {
	share := float64(t.Sub(p.From)) / float64(p.Length)
	return math.Trunc(10*chartWidth*min(1, max(0, share))) / 10
}

// path draws a line, with a break where points are further apart than gap. A point that stands alone shows as a dot.
func (p plotter) path(points []query.Point, top float64, gap time.Duration) string {
	const margin = 2
	var commands strings.Builder
	for i, point := range points {
		y := chartHeight - max(0, point.Value)/top*(chartHeight-2*margin) - margin
		position := fmt.Sprintf("%.1f %.1f", p.x(point.At), y)
		if i == 0 || point.At.Sub(points[i-1].At) > gap {
			commands.WriteString("M" + position)
		}
		commands.WriteString("L" + position)
	}
	return commands.String()
}

// pointIn puts a value in the middle of its bucket.
func (p plotter) pointIn(bucket alerting.Rollup, value float64) query.Point {
	return query.Point{At: bucket.Start.Add(p.Step / 2), Value: value}
}

func highest(points []query.Point) float64 {
	var most float64
	for _, point := range points {
		most = max(most, point.Value)
	}
	return most
}

func latest(points []query.Point) float64 { return points[len(points)-1].Value }

// incidentBands has a band for each episode, so that the time between the episodes of an incident is not shaded.
func (p plotter) incidentBands() []box {
	const leastWidth = 2
	var bands []box
	for _, incident := range p.Incidents {
		for _, e := range incident.AllEpisodes() {
			end := cmp.Or(e.EndedAt, time.Now())
			if end.Before(p.From) {
				continue
			}
			bands = append(bands, box{
				X:      p.x(e.Since),
				Width:  max(leastWidth, p.x(end)-p.x(e.Since)),
				Height: chartHeight,
				Class:  severityBadge(e.Severity).Tone,
				Label:  e.Title,
			})
		}
	}
	return bands
}

func (p plotter) outcomes() panel {
	out := panel{
		Title:   "Outcomes",
		Summary: "no runs",
		Key:     []line{{Class: "ok", Label: "pass"}, {Class: "warn", Label: "slow"}, {Class: "bad", Label: "fail"}},
	}
	var total alerting.Counts
	for _, bucket := range p.Buckets {
		total.Add(bucket.Counts)
		out.Boxes = append(out.Boxes, p.outcomeBar(bucket)...)
	}
	if total.Runs > 0 {
		out.Summary = fmt.Sprintf("%d of %s failed", total.Failed, humanize.Count(total.Runs, "run"))
	}
	return out
}

// outcomeBar stacks a bucket's outcomes with failures at the bottom, where even a small share stands out.
func (p plotter) outcomeBar(b alerting.Rollup) []box {
	const leastHeight = 6
	parts := []struct {
		class string
		runs  int64
	}{{"bad", b.Failed}, {"warn", b.Slow}, {"ok", b.Runs - b.Failed - b.Slow}}
	label := fmt.Sprintf("%s: %d failed, %d slow", humanize.Count(b.Runs, "run"), b.Failed, b.Slow)
	slot := chartWidth / float64(len(p.Buckets))
	y := chartHeight
	var boxes []box
	for _, part := range parts {
		if part.runs <= 0 {
			continue
		}
		height := math.Round(chartHeight * float64(part.runs) / float64(b.Runs))
		height = min(y, max(leastHeight, height))
		y -= height
		boxes = append(boxes, box{X: p.x(b.Start) + slot/10, Y: y, Width: slot * 0.8, Height: height, Class: part.class, Label: label})
	}
	return boxes
}

func (p plotter) latency() panel {
	var p50, p95, p99 []query.Point
	for _, b := range p.Buckets {
		// A bucket has no latency if every run in it failed without being sent.
		if b.P99 > 0 || b.Runs > b.Failed {
			p50 = append(p50, p.pointIn(b, float64(b.P50)))
			p95 = append(p95, p.pointIn(b, float64(b.P95)))
			p99 = append(p99, p.pointIn(b, float64(b.P99)))
		}
	}
	if len(p50) == 0 {
		return panel{Title: "Latency", Summary: "no runs"}
	}
	top := max(1, highest(p50), highest(p95), highest(p99))
	draw := func(name string, points []query.Point) line {
		return line{Path: p.path(points, top, p.gap), Class: name, Label: name}
	}
	key := []line{draw("p50", p50), draw("p95", p95), draw("p99", p99)}
	return panel{
		Title:   "Latency",
		Summary: "latest p50 " + humanize.Duration(time.Duration(latest(p50))),
		Top:     humanize.Duration(time.Duration(top)),
		Lines:   reversed(key), // p50 is drawn last, on top
		Key:     key,
	}
}

func (p plotter) pods() (out panel, known bool) {
	var ready, total []query.Point
	for _, b := range p.Buckets {
		if b.Readiness.Known() {
			ready = append(ready, p.pointIn(b, float64(b.Readiness.Ready)))
			total = append(total, p.pointIn(b, float64(b.Readiness.Total)))
		}
	}
	if len(ready) == 0 {
		return panel{}, false
	}
	top := max(1, highest(total))
	// The lines borrow the colours of the latency panel.
	key := []line{
		{Path: p.path(ready, top, p.gap), Class: "p50", Label: "ready"},
		{Path: p.path(total, top, p.gap), Class: "p99", Label: "all"},
	}
	return panel{
		Title:   "Pods ready",
		Summary: fmt.Sprintf("latest %.0f of %.0f", latest(ready), latest(total)),
		Top:     strconv.Itoa(int(top)),
		Lines:   reversed(key),
		Key:     key,
	}, true
}

func (p plotter) signal(signal query.Signal) panel {
	out := panel{Title: render.Capitalise(signal.Name), Summary: cmp.Or(signal.Problem, "no readings")}
	if len(signal.Points) == 0 {
		return out
	}
	out.Summary = "latest " + signal.Format(latest(signal.Points))
	if signal.Problem != "" {
		out.Summary = signal.Problem
	}
	top := max(highest(signal.Points), signal.Limit)
	if top == 0 {
		top = 1
	} else {
		out.Top = signal.Format(top)
	}
	gap := max(2*p.Step, 2*time.Minute)
	out.Lines = []line{{Path: p.path(signal.Points, top, gap), Class: "p50"}}
	return out
}
