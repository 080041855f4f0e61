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
	// up is the day's uptime, and recent the part of it that lies in the tally's window.
	up, recent uptime
}

// tally is a component's runs, day by day, of the times in which it was public. It never changes.
type tally struct {
	// days begins with the day numbered first. The days before it have no runs.
	first int
	days  []dayRuns
	// since is about when the first run that counts began, or zero.
	since time.Time
	// window is the time from which the total counts, and declared the outages that the days were read with.
	window   time.Time
	declared declared
	// readAt is when the latest day was read, and wholeAt when all were.
	readAt, wholeAt time.Time
}

func (t *tally) on(day int) dayRuns {
	if at := day - t.first; at >= 0 && at < len(t.days) {
		return t.days[at]
	}
	return dayRuns{}
}

// windowAt begins a day of UTC, so that the page's zone cannot change a component's total.
func windowAt(now time.Time) time.Time {
	const day = 24 * time.Hour
	return now.UTC().Truncate(day).Add(-(public.HistoryDays - 1) * day)
}

func (t *tally) total() (sum uptime) {
	for _, day := range t.days {
		sum.add(day.recent)
	}
	return t.declared.spoil(sum, t.window, endOfTime)
}

// add takes a part of a day, and the share of its time that was declared down.
func (t *tally) add(part totals.Totals, day int, down float64) {
	runs := dayRuns{Counts: part.Counts, slow: part.Slow, maintenance: part.LeftOut[alerting.InMaintenance]}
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
	up := uptime{float64(runs.Runs), float64(runs.Failed) + down*float64(runs.Runs-runs.Failed)}
	sum.up.add(up)
	if !part.Asked.From.Before(t.window) {
		sum.recent.add(up)
	}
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

// readTally reads the days that may have changed since the former tally, if there is one.
func readTally(ctx context.Context, runs totals.Reader, r reading) (*tally, error) {
	now, cal, former := time.Now(), r.cal, r.former
	fresh, from := &tally{wholeAt: now, window: windowAt(now), declared: r.declared}, 0
	isAlike := former != nil && former.window.Equal(fresh.window) && slices.Equal(former.declared, r.declared)
	if isAlike && now.Sub(former.wholeAt) < wholeEvery && former.wholeAt.After(r.correctedAt.Add(recountTime)) {
		from = cal.indexOf(former.readAt.Add(-lateRuns))
		fresh = former.before(cal.numbers[from])
	}
	fresh.readAt = now
	down := r.declared.until(now)
	cuts := append(down.quarters(), fresh.window)

	// The bars are read apart from older days, since a history may have hours for them and only UTC days for the rest.
	bars := max(from, cal.days()-public.HistoryDays)
	for _, days := range [][2]int{{from, bars}, {bars, cal.days()}} {
		for _, span := range r.listing.Spans {
			edges := within(cutAt(cal.edges[days[0]:days[1]+1], cuts), span)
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
				fresh.add(part, cal.numbers[cal.indexOf(edges[at])], down.share(part.Covered.From, part.Covered.To))
			}
		}
	}
	return fresh, nil
}

// cutAt adds the cuts that lie between the first edge and the last.
func cutAt(edges, cuts []time.Time) []time.Time {
	all := slices.Clone(edges)
	for _, cut := range cuts {
		if cut.After(edges[0]) && cut.Before(edges[len(edges)-1]) {
			all = append(all, cut)
		}
	}
	slices.SortFunc(all, time.Time.Compare)
	return slices.CompactFunc(all, time.Time.Equal)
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
