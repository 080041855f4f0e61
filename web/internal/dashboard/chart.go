package dashboard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/totals"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/render"
)

// A panel is drawn in a box of this size, which the page stretches. Its text is HTML, which is not stretched.
const chartWidth, chartHeight = 1000.0, 100.0

// chart is several panels on one time axis.
type chart struct {
	Panels []panel
	// Bands mark incidents, behind every panel.
	Bands   []box
	Deploys []deployMark
	Ticks   []tick
	Zone    string
	// Readouts is JSON for the page's script.
	Readouts string
	// Coarse says that some of it is drawn in wider steps than the window has.
	Coarse bool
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
	// episodes are those that reach into the window, oldest first.
	episodes []alerting.Episode
}

// newChart draws a series whose journeys run at least once in each interval.
func newChart(series query.Series, interval time.Duration) chart {
	p := plotter{Series: series, gap: max(series.Step/2, interval*3/2), episodes: episodesIn(series)}
	c := chart{
		Panels:   []panel{p.outcomes(), p.latency()},
		Bands:    p.incidentBands(),
		Deploys:  p.deployMarks(),
		Ticks:    ticksOf(series.Window),
		Zone:     series.Zone.String(),
		Readouts: p.readouts(),
		Coarse:   slices.ContainsFunc(series.Buckets, func(b totals.Totals) bool { return b.Covered.From.Equal(b.Covered.To) }),
	}
	if pods, known := p.pods(); known {
		c.Panels = append(c.Panels, pods)
	}
	for _, signal := range series.Signals {
		c.Panels = append(c.Panels, p.signal(signal))
	}
	return c
}

// x places a time on the axis, to one decimal.
func (p plotter) x(t time.Time) float64 {
	share := float64(t.Sub(p.From)) / float64(p.To.Sub(p.From))
	return math.Trunc(10*chartWidth*min(1, max(0, share))) / 10
}

// dot is a value for a stretch of time, which may have no length.
type dot struct {
	totals.Range
	value float64
}

func middle(r totals.Range) time.Time { return r.From.Add(r.To.Sub(r.From) / 2) }

// path draws a line, with a break where dots are further apart than gap. One that stands alone shows as a dot.
func (p plotter) path(dots []dot, top float64, gap time.Duration) string {
	const margin = 2
	var commands strings.Builder
	for i, d := range dots {
		y := chartHeight - max(0, d.value)/top*(chartHeight-2*margin) - margin
		position := fmt.Sprintf("%.1f %.1f", p.x(middle(d.Range)), y)
		if i == 0 || d.From.Sub(dots[i-1].To) > gap {
			commands.WriteString("M" + position)
		}
		commands.WriteString("L" + position)
	}
	return commands.String()
}

func highestDot(dots []dot) (most float64) {
	for _, d := range dots {
		most = max(most, d.value)
	}
	return most
}

// highest needs at least one point.
func highest(points []query.Point) float64 {
	return slices.MaxFunc(points, func(a, b query.Point) int { return cmp.Compare(a.Value, b.Value) }).Value
}

func episodesIn(series query.Series) (episodes []alerting.Episode) {
	for _, incident := range series.Incidents {
		for _, e := range incident.AllEpisodes() {
			if e.Since.Before(series.To) && (e.EndedAt.IsZero() || !e.EndedAt.Before(series.From)) {
				episodes = append(episodes, e)
			}
		}
	}
	slices.SortStableFunc(episodes, func(a, b alerting.Episode) int { return a.Since.Compare(b.Since) })
	return episodes
}

// incidentBands has a band for each episode, so that the time between the episodes of an incident is not shaded.
// Episodes that touch on the drawing share one.
func (p plotter) incidentBands() []box {
	const leastWidth = 2
	var bands []box
	for _, e := range p.episodes {
		width := max(leastWidth, p.x(cmp.Or(e.EndedAt, time.Now()))-p.x(e.Since))
		band := box{X: p.x(e.Since), Width: width, Height: chartHeight, Class: severityBadge(e.Severity).Tone}
		if last := len(bands) - 1; last >= 0 && bands[last].Class == band.Class && band.X <= bands[last].X+bands[last].Width {
			bands[last].Width = max(bands[last].Width, band.X+width-bands[last].X)
			continue
		}
		bands = append(bands, band)
	}
	return bands
}

func (p plotter) outcomes() panel {
	out := panel{
		Title:   "Outcomes",
		Summary: "no runs",
		Key:     []line{{Class: "ok", Label: "pass"}, {Class: "warn", Label: "slow"}, {Class: "bad", Label: "fail"}},
	}
	for _, bucket := range p.Buckets {
		out.Boxes = append(out.Boxes, p.outcomeBar(bucket)...)
	}
	if total := p.Total; total.Runs > 0 {
		out.Summary = fmt.Sprintf("%d of %s failed", total.Failed, humanize.Count(total.Runs, "run"))
	}
	return out
}

// outcomeBar stacks a bucket's outcomes with failures at the bottom, where even a small share stands out.
func (p plotter) outcomeBar(b totals.Totals) []box {
	const leastHeight, leastWidth = 6, 2
	parts := []struct {
		class string
		runs  int64
	}{{"bad", b.Failed}, {"warn", b.Slow}, {"ok", b.Runs - b.Failed - b.Slow}}
	label := fmt.Sprintf("%s: %s, %d failed, %d slow", describeRange(b.Covered, p.Zone), humanize.Count(b.Runs, "run"), b.Failed, b.Slow)
	left := p.x(b.Covered.From)
	slot := max(leastWidth, p.x(b.Covered.To)-left)
	y := chartHeight
	var boxes []box
	for _, part := range parts {
		if part.runs <= 0 {
			continue
		}
		height := math.Round(chartHeight * float64(part.runs) / float64(b.Runs))
		height = min(y, max(leastHeight, height))
		y -= height
		boxes = append(boxes, box{X: left + slot/10, Y: y, Width: slot * 0.8, Height: height, Class: part.class, Label: label})
	}
	return boxes
}

func (p plotter) latency() panel {
	var p50, p95, p99 []dot
	for _, b := range p.Buckets {
		// A bucket has no latency if every run in it failed without being sent.
		if m := b.Measures; m.P99 > 0 {
			p50 = append(p50, dot{m.Covered, float64(m.P50)})
			p95 = append(p95, dot{m.Covered, float64(m.P95)})
			p99 = append(p99, dot{m.Covered, float64(m.P99)})
		}
	}
	if len(p50) == 0 {
		return panel{Title: "Latency", Summary: "none measured"}
	}
	top := highestDot(p99)
	draw := func(name string, dots []dot) line {
		return line{Path: p.path(dots, top, p.gap), Class: name, Label: name}
	}
	key := []line{draw("p50", p50), draw("p95", p95), draw("p99", p99)}
	return panel{
		Title: "Latency",
		Top:   humanize.Duration(time.Duration(top)),
		Lines: reversed(key), // p50 is drawn last, on top
		Key:   key,
	}
}

func lowestPods(r alerting.Readiness) string { return fmt.Sprintf("lowest %d of %d", r.Ready, r.Total) }

func (p plotter) pods() (out panel, known bool) {
	var ready, total []dot
	var lowest alerting.Readiness
	for _, b := range p.Buckets {
		if m := b.Measures; m.Readiness.Known() {
			ready = append(ready, dot{m.Covered, float64(m.Readiness.Ready)})
			total = append(total, dot{m.Covered, float64(m.Readiness.Total)})
			lowest = lowest.Lower(m.Readiness)
		}
	}
	if len(ready) == 0 {
		return panel{}, false
	}
	top := max(1, highestDot(total))
	// The lines borrow the colours of the latency panel.
	key := []line{
		{Path: p.path(ready, top, p.gap), Class: "p50", Label: "ready"},
		{Path: p.path(total, top, p.gap), Class: "p99", Label: "all"},
	}
	return panel{Title: "Pods ready", Summary: lowestPods(lowest), Top: strconv.Itoa(int(top)), Lines: reversed(key), Key: key}, true
}

func (p plotter) signal(signal query.Signal) panel {
	out := panel{Title: render.Capitalise(signal.Name), Summary: p.describeSignal(signal)}
	if len(signal.Points) == 0 {
		return out
	}
	top := max(highest(signal.Points), signal.Limit)
	if top <= 0 {
		top = 1
	} else {
		out.Top = signal.Format(top)
	}
	out.Lines = []line{{Path: p.path(p.thinned(signal.Points), top, max(2*time.Minute, p.Step)), Class: "p50"}}
	return out
}

// describeSignal calls a value the latest only if it is a reading, and still current.
func (p plotter) describeSignal(signal query.Signal) string {
	reachesNow := p.To.After(time.Now())
	if len(signal.Points) == 0 {
		if reachesNow && signal.Problem != "" {
			return signal.Problem
		}
		return "no readings"
	}
	summary := "highest " + signal.Format(highest(signal.Points))
	if p.Hourly {
		summary = "hourly highs, up to " + signal.Format(highest(signal.Points))
	}
	switch {
	case reachesNow && signal.Problem != "":
		return summary + "; " + signal.Problem
	case reachesNow && !p.Hourly:
		return "latest " + signal.Format(signal.Points[len(signal.Points)-1].Value) + ", " + summary
	}
	return summary
}

// thinned merges the points that would be drawn at one place into their highest.
func (p plotter) thinned(points []query.Point) (dots []dot) {
	const leastApart = 2
	for _, point := range points {
		d := dot{totals.Range{From: point.At, To: point.At}, point.Value}
		if p.Hourly {
			d.From = point.At.Truncate(time.Hour)
			d.To = d.From.Add(time.Hour)
		}
		if last := len(dots) - 1; last >= 0 && p.x(point.At)-p.x(dots[last].From) < leastApart {
			dots[last].To, dots[last].value = d.To, max(dots[last].value, d.value)
			continue
		}
		dots = append(dots, d)
	}
	return dots
}
