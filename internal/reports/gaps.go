package reports

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/totals"
)

// unknownInterval stands in for the schedule of a service that has left the config.
const unknownInterval = 24 * time.Hour

// intervalOf is the longest gap that a service's schedule explains.
func intervalOf(service alerting.ServiceStatus) time.Duration {
	if len(service.Journeys) == 0 {
		return unknownInterval
	}
	shortest := service.Journeys[0].Interval
	for _, j := range service.Journeys {
		shortest = min(shortest, j.Interval)
	}
	// A whole quarter of an hour without runs is a gap. A part of one, at the edge of a range, is not.
	return max(shortest, 15*time.Minute-1)
}

// gapsBetween returns the parts of a span that lie outside the busy times, which are oldest first.
func gapsBetween(busy []totals.Range, whole Span) []Span {
	var gaps []Span
	from := whole.From
	for _, b := range append(busy, totals.Range{From: whole.Until}) {
		if gap := (Span{from, b.From}).within(whole); gap.length() > 0 {
			gaps = append(gaps, gap)
		}
		from = b.To
	}
	return gaps
}

// overlaps returns the times that are in both lists, which are oldest first.
func overlaps(a, b []Span) []Span {
	var both []Span
	for len(a) > 0 && len(b) > 0 {
		if shared := a[0].within(b[0]); shared.length() > 0 {
			both = append(both, shared)
		}
		if a[0].Until.Before(b[0].Until) {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

func longerThan(length time.Duration, spans []Span) []Span {
	return slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return s.length() <= length })
}
