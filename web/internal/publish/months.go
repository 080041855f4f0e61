package publish

import (
	"maps"
	"slices"

	"github.com/probe/probe/internal/totals"
	"github.com/probe/probe/web/internal/public"
)

// monthsOf sums up the components, and all marks, from the first month of which anything is known. Newest first.
func monthsOf(components []past, all map[string]marks, cal *calendar) []public.Month {
	first := cal.days() - 1
	marked := map[int]mark{}
	for _, id := range slices.Sorted(maps.Keys(all)) {
		for day, m := range all[id] {
			sum := marked[day]
			sum.state = public.Worst(sum.state, m.state)
			sum.incidents = append(sum.incidents, m.incidents...)
			sum.maintenance = append(sum.maintenance, m.maintenance...)
			marked[day] = sum
			first = min(first, day)
		}
	}
	for _, p := range components {
		if len(p.tally.days) > 0 {
			at, _ := slices.BinarySearch(cal.numbers, p.tally.first)
			first = min(first, at)
		}
	}
	first = max(0, first-cal.edges[first].Day()+1)

	var months []public.Month
	for first < cal.days() {
		end := first
		for end < cal.days() && cal.edges[end].Month() == cal.edges[first].Month() {
			end++
		}
		months = append(months, monthOf(components, marked, cal, first, end))
		first = end
	}
	slices.Reverse(months)
	return months
}

func monthOf(components []past, marked map[int]mark, cal *calendar, first, end int) public.Month {
	date := cal.edges[first]
	month := public.Month{Start: totals.StartOfDay(date.Year(), date.Month(), 1, date.Location())}
	ofMonth := make([]uptime, len(components))
	for at := first; at < end; at++ {
		state := marked[at].state
		var mean uptime
		for n, p := range components {
			own, up := p.judge(at)
			if own != public.NoData {
				state = public.Worst(state, own)
			}
			ofMonth[n].add(up)
			mean.addShare(up)
		}
		if state == "" {
			state = public.NoData
		}
		day := cal.day(at, state, mean.String())
		day.Incidents, day.Maintenance = distinct(marked[at].incidents), distinct(marked[at].maintenance)
		month.Days = append(month.Days, day)
	}
	var mean uptime
	for _, up := range ofMonth {
		mean.addShare(up)
	}
	month.Uptime = mean.String()
	return month
}

// addShare adds a component to a mean, in which each weighs the same however often it runs.
func (u *uptime) addShare(component uptime) {
	if component.runs > 0 {
		u.add(uptime{1, component.failed / component.runs})
	}
}

func distinct(ids []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, id := range ids {
		if !seen[id] {
			seen[id] = true
			kept = append(kept, id)
		}
	}
	return kept
}
