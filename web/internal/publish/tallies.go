package publish

import (
	"context"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/totals"
	"github.com/probe/probe/web/internal/public"
)

// dayRuns counts a component's runs of one day.
type dayRuns struct {
	alerting.Counts
	slow, maintenance int64
}

// tally is a component's runs, day by day, of the times in which it was public. It never changes.
type tally struct {
	// days begins with the day numbered first. The days before it have no runs.
	first int
	days  []dayRuns
	// since is about when the first run that counts began, or zero.
	since time.Time
	// readAt is when the latest day was read, and wholeAt when all were.
	readAt, wholeAt time.Time
}

func (t *tally) on(day int) dayRuns {
	if at := day - t.first; at >= 0 && at < len(t.days) {
		return t.days[at]
	}
	return dayRuns{}
}

func (t *tally) add(part totals.Totals, day int) {
	runs := dayRuns{part.Counts, part.Slow, part.LeftOut[alerting.InMaintenance]}
	if runs == (dayRuns{}) {
		return
	}
	if len(t.days) == 0 {
		t.first = day
	}
	if day < t.first {
		t.days = slices.Insert(t.days, 0, make([]dayRuns, t.first-day)...)
		t.first = day
	}
	for day >= t.first+len(t.days) {
		t.days = append(t.days, dayRuns{})
	}
	sum := &t.days[day-t.first]
	sum.Add(runs.Counts)
	sum.slow += runs.slow
	sum.maintenance += runs.maintenance
	if !part.Since.IsZero() && (t.since.IsZero() || part.Since.Before(t.since)) {
		t.since = part.Since
	}
}

// before returns a copy without the given day and those after it.
func (t *tally) before(day int) *tally {
	kept := *t
	kept.days = slices.Clone(t.days[:min(max(day-t.first, 0), len(t.days))])
	return &kept
}

const (
	// todayEvery is a little less than the page's own rhythm, so that no round is skipped.
	todayEvery = 14 * time.Second
	wholeEvery = time.Hour
	// lateRuns is how long after its start a run can still be stored.
	lateRuns = 30 * time.Minute
	// recountTime is how long the store may take to leave out the runs of a false alarm.
	recountTime = time.Minute
)

// readTally reads the days that may have changed since former, which may be nil.
// correctedAt is when an operator last changed one of the component's detected incidents.
func readTally(
	ctx context.Context, runs totals.Reader, l record.Listing, cal *calendar, former *tally, correctedAt time.Time,
) (*tally, error) {
	now := time.Now()
	fresh, from := &tally{wholeAt: now}, 0
	if former != nil && now.Sub(former.wholeAt) < wholeEvery && former.wholeAt.After(correctedAt.Add(recountTime)) {
		from = cal.indexOf(former.readAt.Add(-lateRuns))
		fresh = former.before(cal.numbers[from])
	}
	fresh.readAt = now

	// The bars are read apart from older days, since a history may have hours for them and only UTC days for the rest.
	bars := max(from, cal.days()-public.HistoryDays)
	for _, days := range [][2]int{{from, bars}, {bars, cal.days()}} {
		for _, span := range l.Spans {
			edges := within(cal.edges[days[0]:days[1]+1], span)
			if edges[0].Equal(edges[len(edges)-1]) {
				continue
			}
			parts, err := runs.Totals(ctx, totals.Query{Service: span.Service}, edges)
			if err != nil {
				return nil, err
			}
			for at, part := range parts {
				if !part.Since.IsZero() && part.Since.Before(span.From) {
					part.Since = span.From
				}
				fresh.add(part, cal.numbers[days[0]+at])
			}
		}
	}
	return fresh, nil
}

// within moves the edges that lie outside a span to its ends.
func within(edges []time.Time, span record.Span) []time.Time {
	moved := slices.Clone(edges)
	for at, edge := range moved {
		if edge.Before(span.From) {
			moved[at] = span.From
		} else if !span.To.IsZero() && edge.After(span.To) {
			moved[at] = span.To
		}
	}
	return moved
}
