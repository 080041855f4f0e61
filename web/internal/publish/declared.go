package publish

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/pick"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/public"
)

// Uptime is the share of runs that passed. In each quarter of an hour, an outage that operators declare takes its share of that
// time off the runs that passed. A failed run never adds to those, and the quarters are the same in every zone.
const quarter = 15 * time.Minute

// downShare is how much of the time in a state counts as downtime.
var downShare = map[public.State]float64{public.MajorOutage: 1, public.PartialOutage: 0.3}

// declared has the times in which a component was down by operators' word. One that has no end yet lasts until endOfTime.
type declared []stretch

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// declaredIn returns them by the id of the component. An outage that probe detected there is left to the runs.
func declaredIn(entries []record.Entry) map[string]declared {
	all := map[string]declared{}
	for _, e := range entries {
		for _, c := range e.Components {
			isMeasured := slices.ContainsFunc(e.Sources, func(s record.Source) bool { return s.Component.ID == c.ID })
			if isMeasured || !e.IsShown() {
				continue
			}
			for _, s := range stretchesOf(e, endOfTime) {
				if downShare[s.state] > 0 {
					all[c.ID] = append(all[c.ID], s)
				}
			}
		}
	}
	return all
}

// until leaves out what has yet to happen.
func (d declared) until(now time.Time) declared {
	past := slices.Clone(d)
	for at, s := range past {
		past[at].to = pick.Earlier(now, s.to)
	}
	return past
}

// quarters has both edges of each quarter in which an outage begins or ends. All other time is down evenly, or not at all.
func (d declared) quarters() []time.Time {
	var edges []time.Time
	for _, s := range d {
		first, last := s.from.Truncate(quarter), s.to.Truncate(quarter)
		edges = append(edges, first, first.Add(quarter), last, last.Add(quarter))
	}
	return edges
}

// spoil keeps the uptime of a time with an outage from reading 100%, as it would if no run was near the outage.
func (d declared) spoil(up uptime, start, end time.Time) uptime {
	const trace = 1e-9
	if slices.ContainsFunc(d, func(s stretch) bool { return s.from.Before(end) && (s.to.After(start) || s.from.Equal(start)) }) {
		up.failed = max(up.failed, trace*up.runs)
	}
	return up
}

// share is how much of a time was down. Where outages overlap, the worst counts.
func (d declared) share(start, end time.Time) float64 {
	var touching declared
	var edges []time.Time
	for _, s := range d {
		if from, to := pick.Later(start, s.from), pick.Earlier(end, s.to); from.Before(to) {
			touching = append(touching, s)
			edges = append(edges, from, to)
		}
	}
	slices.SortFunc(edges, time.Time.Compare)

	var share float64
	for at := 1; at < len(edges); at++ {
		from, worst := edges[at-1], 0.0
		for _, s := range touching {
			if !from.Before(s.from) && from.Before(s.to) {
				worst = max(worst, downShare[s.state])
			}
		}
		share += worst * edges[at].Sub(from).Seconds() / end.Sub(start).Seconds()
	}
	return min(share, 1)
}
