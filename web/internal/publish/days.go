package publish

import (
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/pick"
	"github.com/probe/probe/web/internal/public"
)

// uptime counts runs. An outage that operators have [declared] counts as the runs that it would have failed.
type uptime struct{ runs, failed float64 }

func (u *uptime) add(other uptime) {
	u.runs += other.runs
	u.failed += other.failed
}

func (u uptime) String() string {
	if u.runs == 0 {
		return ""
	}
	return humanize.Uptime(1 - u.failed/u.runs)
}

// past is what a component's days are made from.
type past struct {
	cal   *calendar
	tally *tally
	// own has the component's marks, and page those of the entries that name no component.
	own, page marks
}

// judge returns a day's state and uptime. The state is never better than an incident that touched the day.
func (p past) judge(day int) (public.State, uptime) {
	runs, marked := p.tally.on(p.cal.numbers[day]), p.own[day]
	state := runs.state()
	hadMaintenance := runs.maintenance > 0 || marked.state == public.UnderMaintenance || runs.Runs > 0 && len(p.page[day].maintenance) > 0
	if hadMaintenance && (state == public.Operational || state == public.NoData) {
		state = public.UnderMaintenance
	}
	return public.Worst(state, marked.state), p.tally.declared.spoil(runs.up, p.cal.edges[day], p.cal.edges[day+1])
}

func (r dayRuns) state() public.State {
	share, hasRuns := r.Uptime()
	failedInIncident := r.Failed > r.Leaked
	switch {
	case !hasRuns:
		return public.NoData
	case share < 0.95:
		return public.MajorOutage
	case share < 0.99 || failedInIncident:
		return public.PartialOutage
	case r.slow*20 >= r.Runs:
		return public.Degraded
	}
	return public.Operational
}

// bars is the part of a component that shows its past.
type bars struct {
	of     past
	days   []public.Day
	uptime string
	since  time.Time
}

func (p past) bars() *bars {
	b := &bars{of: p, days: make([]public.Day, 0, public.HistoryDays)}
	first := p.cal.days() - public.HistoryDays
	for at := first; at < p.cal.days(); at++ {
		state, up := p.judge(at)
		day := p.cal.day(at, state, up.String())
		day.Incidents, day.Maintenance = p.own[at].incidents, p.own[at].maintenance
		day.ByHand = p.own[at].byHand
		if len(p.page[at].incidents) > 0 {
			day.Incidents = slices.Concat(day.Incidents, p.page[at].incidents)
		}
		if state != public.NoData && len(p.page[at].maintenance) > 0 {
			day.Maintenance = slices.Concat(day.Maintenance, p.page[at].maintenance)
		}
		b.days = append(b.days, day)
	}
	b.uptime = p.tally.total().String()
	if firstRun := slices.IndexFunc(b.days, func(d public.Day) bool { return d.Uptime != "" }); firstRun > 0 {
		start := b.days[firstRun].Date
		b.since = pick.Later(p.tally.since, start).In(start.Location())
	}
	return b
}

// givesSameBars reports whether the bars of p would be those of other.
func (p past) givesSameBars(other past) bool {
	return p.cal == other.cal && p.tally == other.tally && p.own.equal(other.own) && p.page.equal(other.page)
}

func (m marks) equal(other marks) bool {
	return maps.EqualFunc(m, other, func(a, b mark) bool {
		return a.state == b.state && slices.Equal(a.incidents, b.incidents) && slices.Equal(a.maintenance, b.maintenance) &&
			slices.Equal(a.byHand, b.byHand)
	})
}

func (c *calendar) day(at int, state public.State, uptime string) public.Day {
	label := c.dates[at] + ": " + state.Label()
	if uptime != "" {
		label += ", " + uptime + " uptime"
	}
	return public.Day{Date: c.edges[at], State: state, Uptime: uptime, Label: label}
}
