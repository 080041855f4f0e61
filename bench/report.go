package main

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// unknown stands for a figure that was not measured, and stays so through arithmetic.
var unknown = math.NaN()

// report prints Markdown: each scenario's table as soon as it is there, and the targets at the end.
type report struct {
	out     io.Writer
	targets [][]string
}

func (r *report) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func (r *report) table(title, about string, header []string, rows [][]string) {
	r.printf("\n### %s\n\n%s\n\n| %s |\n|%s\n", title, about, strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		r.printf("| %s |\n", strings.Join(row, " | "))
	}
}

// atMost judges a figure against a limit.
func (r *report) atMost(what string, figure, limit float64, u unit) {
	r.judge(what, u.format(figure), "at most "+u.format(limit), figure/limit, figure <= limit)
}

// atMostTimes judges a figure against a multiple of another.
func (r *report) atMostTimes(what string, figure, other, factor float64, u unit) {
	r.judge(what, u.format(figure)+" against "+u.format(other), fmt.Sprintf("at most %g×", factor), figure/other, figure <= factor*other)
}

func (r *report) allDone(what string, t traffic) {
	r.judge(what, whole(t.done)+" of "+whole(t.due), "all", t.doneShare(), t.done == t.due)
}

func (r *report) judge(what, figure, target string, ratio float64, met bool) {
	result := "**missed**"
	if math.IsNaN(ratio) {
		result = "not measured"
	} else if met {
		result = "met"
	}
	r.targets = append(r.targets, []string{what, figure, target, formatRatio(ratio), result})
}

func formatRatio(ratio float64) string {
	switch {
	case math.IsNaN(ratio):
		return "–"
	case ratio < 0.1:
		return fmt.Sprintf("%.3f×", ratio)
	default:
		return english.Sprintf("%.2f×", ratio)
	}
}

func (r *report) printTargets() {
	if len(r.targets) > 0 {
		r.table("Targets", "A ratio is probe's figure over the other one, or over the limit.",
			[]string{"", "probe", "Target", "Ratio", "Result"}, r.targets)
	}
}

type unit struct {
	symbol   string
	size     float64
	decimals int
}

var (
	inMicroseconds = unit{"µs", 1, 0}
	inMilliseconds = unit{"ms", 1, 1}
	inSeconds      = unit{"s", 1, 1}
	inCores        = unit{"cores", 1, 2}
	inBytes        = unit{"B", 1, 0}
	inKilobytes    = unit{"kB", 1e3, 1}
	inMegabytes    = unit{"MB", 1e6, 0}
)

var english = message.NewPrinter(language.English)

func (u unit) format(figure float64) string {
	if math.IsNaN(figure) {
		return "–"
	}
	return english.Sprintf("%.*f %s", u.decimals, figure/u.size, u.symbol)
}

func whole(n int) string { return english.Sprintf("%d", n) }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return whole(n) + " " + noun
}

// percent rounds down, so that one miss never shows as 100%.
func percent(share float64) string {
	if math.IsNaN(share) {
		return "–"
	}
	return fmt.Sprintf("%g%%", math.Floor(share*1000)/10)
}

func formatMilliseconds(d time.Duration) string { return inMilliseconds.format(milliseconds(d)) }
