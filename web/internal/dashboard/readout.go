package dashboard

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/totals"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/render"
)

// readouts is what assets/chart.js shows under the pointer. Its times are Unix milliseconds.
type readouts struct {
	From    int64     `json:"from"`
	To      int64     `json:"to"`
	Buckets []readout `json:"buckets"`
}

type readout struct {
	From int64  `json:"from"`
	To   int64  `json:"to"`
	When string `json:"when"`
	// Rows has a label and a value for each line.
	Rows [][2]string `json:"rows"`
}

func (p plotter) readouts() string {
	all := readouts{From: p.From.UnixMilli(), To: p.To.UnixMilli(), Buckets: []readout{}}
	for _, b := range p.Buckets {
		if b.Covered.To.After(b.Covered.From) {
			when := describeRange(b.Covered, p.Zone) + " " + zoneAt(b.Covered.From.In(p.Zone))
			all.Buckets = append(all.Buckets, readout{b.Covered.From.UnixMilli(), b.Covered.To.UnixMilli(), when, p.rowsOf(b)})
		}
	}
	encoded, _ := json.Marshal(all) // plain numbers and texts cannot fail
	return string(encoded)
}

// zoneAt names the offset in force, which tells apart the hours that a change of clocks repeats.
func zoneAt(t time.Time) string {
	name, _ := t.Zone()
	if strings.ContainsAny(name, "+-") {
		return t.Format("(UTC-07:00)")
	}
	return "(" + name + ")"
}

func (p plotter) rowsOf(b totals.Totals) [][2]string {
	rows := [][2]string{{"Runs", "none"}}
	if b.Runs > 0 {
		rows[0][1] = fmt.Sprintf("%d (%d failed, %d slow)", b.Runs, b.Failed, b.Slow)
	}
	if b.LeftOut != nil {
		rows = append(rows, [2]string{"Left out", describeLeftOut(b.LeftOut)})
	}
	rows = append(rows, p.measuresDuring(b.Covered)...)
	for _, signal := range p.Signals {
		if points := p.pointsDuring(signal, b.Covered); len(points) > 0 {
			value := signal.Format(highest(points))
			if p.Hourly || len(points) > 1 {
				value = "up to " + value
			}
			rows = append(rows, [2]string{render.Capitalise(signal.Name), value})
		}
	}
	return append(rows, p.eventsDuring(b.Covered)...)
}

func isWithin(r totals.Range, t time.Time) bool { return !t.Before(r.From) && t.Before(r.To) }

// measuresDuring gives the measures at the middle of a range, and their own range if that is another.
func (p plotter) measuresDuring(r totals.Range) (rows [][2]string) {
	at := slices.IndexFunc(p.Buckets, func(b totals.Totals) bool { return isWithin(b.Measures.Covered, middle(r)) })
	if at < 0 {
		return nil
	}
	m := p.Buckets[at].Measures
	if m.P99 > 0 {
		value := fmt.Sprintf("p50 %s, p95 %s, p99 %s", humanize.Duration(m.P50), humanize.Duration(m.P95), humanize.Duration(m.P99))
		rows = append(rows, [2]string{"Latency", value})
	}
	if m.Readiness.Known() {
		rows = append(rows, [2]string{"Pods ready", lowestPods(m.Readiness)})
	}
	for i := range rows {
		if !m.Covered.Equal(r) {
			rows[i][1] += " (" + describeRange(m.Covered, p.Zone) + ")"
		}
	}
	return rows
}

func (p plotter) pointsDuring(signal query.Signal, r totals.Range) []query.Point {
	if p.Hourly {
		r = totals.Range{From: r.From.Truncate(time.Hour), To: r.To.Add(time.Hour - 1).Truncate(time.Hour)}
	}
	compare := func(point query.Point, t time.Time) int { return point.At.Compare(t) }
	first, _ := slices.BinarySearchFunc(signal.Points, r.From, compare)
	end, _ := slices.BinarySearchFunc(signal.Points, r.To, compare)
	return signal.Points[first:end]
}

func (p plotter) eventsDuring(r totals.Range) (rows [][2]string) {
	var incidents, deploys []string
	for _, e := range p.episodes {
		if e.Since.Before(r.To) && (e.EndedAt.IsZero() || e.EndedAt.After(r.From)) {
			incidents = append(incidents, e.Title)
		}
	}
	for _, d := range p.Deploys {
		if isWithin(r, d.At) {
			deploys = append(deploys, d.Service+" "+d.Version)
		}
	}
	const shown = 2
	if len(incidents) > 0 {
		rows = append(rows, [2]string{"Incident", humanize.List(incidents, shown)})
	}
	if len(deploys) > 0 {
		rows = append(rows, [2]string{"Deployed", humanize.List(deploys, shown)})
	}
	return rows
}

var leftOutPhrases = map[alerting.Excuse]string{
	alerting.InMaintenance: "in maintenance",
	alerting.OwnNetwork:    "spoilt by probe's own network",
	alerting.InDebt:        "stopped at a cleanup",
	alerting.Refused:       "in which probe was turned away",
	alerting.InPause:       "during a pause",
	alerting.Retracted:     "retracted as a false alarm",
	alerting.Outvoted:      "outvoted by other locations",
}

// describeLeftOut writes "3 runs in maintenance, 1 run stopped at a cleanup".
func describeLeftOut(leftOut map[alerting.Excuse]int64) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(leftOut)) {
		phrase, known := leftOutPhrases[reason]
		if !known {
			phrase = string(reason)
		}
		parts = append(parts, humanize.Count(leftOut[reason], "run")+" "+phrase)
	}
	return strings.Join(parts, ", ")
}
