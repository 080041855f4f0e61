package statuspage

import (
	"slices"
	"time"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

// dayPage is a day of one component, or of the whole page.
type dayPage struct {
	frame
	Day            public.Day
	Earlier, Later step
	InFull, Brief  []event
	// Component is nil for the whole page.
	Component *bars
	// Troubled has the components that were not operational, if this is the whole page's day.
	Troubled []componentDay
	ByHand   []stateByHand
}

// stateByHand has its times in the page's zone.
type stateByHand struct {
	Name string
	public.StateByHand
}

func (p *dayPage) addStatesByHand(component public.Component, day public.Day) {
	for _, s := range day.ByHand {
		s.Start, s.End = s.Start.In(p.catalog.zone), s.End.In(p.catalog.zone)
		p.ByHand = append(p.ByHand, stateByHand{component.FullName, s})
	}
}

type componentDay struct {
	Name string
	dayLink
}

func indexOfDate(days []public.Day, date string) int {
	parsed, err := time.Parse(time.DateOnly, date)
	if err != nil {
		return -1
	}
	return slices.IndexFunc(days, func(d public.Day) bool { return d.Date.Year() == parsed.Year() && d.Date.YearDay() == parsed.YearDay() })
}

// dayPageOf takes days oldest first.
func (f frame) dayPageOf(days []public.Day, i int) dayPage {
	stepTo := func(i int) step {
		if i < 0 || i == len(days) {
			return step{}
		}
		return step{Href: days[i].Date.Format(time.DateOnly), Name: days[i].Date.Format("2 Jan")}
	}
	day := days[i]
	page := dayPage{frame: f.titled(day.Date.Format("Monday, 2 January 2006"), "calendar", livePast), Day: day}
	page.Earlier = stepTo(i - 1)
	page.Later = stepTo(i + 1)
	events := f.catalog.withIDs(slices.Concat(day.Incidents, day.Maintenance))
	slices.SortStableFunc(events, func(a, b event) int { return b.Start.Compare(a.Start) })
	page.InFull, page.Brief = splitAt(events, mostInFull)
	return page
}

func (f frame) findComponentDay(component public.Component, date string) drawing {
	i := indexOfDate(component.Days, date)
	if i < 0 {
		return nil
	}
	return func() ([]byte, error) {
		page := f.dayPageOf(component.Days, i)
		page.Tab = "status"
		page.Component = new(f.Bars(component))
		page.Component.Links[i].IsShown = true
		page.addStatesByHand(component, component.Days[i])
		return render.Page(templates, "day", page)
	}
}

func (f frame) findDay(date string) drawing {
	if !slices.ContainsFunc(f.View.Months, func(m public.Month) bool { return indexOfDate(m.Days, date) >= 0 }) {
		return nil
	}
	return func() ([]byte, error) {
		var days []public.Day
		for _, m := range slices.Backward(f.View.Months) {
			days = append(days, m.Days...)
		}
		page := f.dayPageOf(days, indexOfDate(days, date))
		for _, component := range f.View.Components {
			i := indexOfDate(component.Days, date)
			if i < 0 {
				continue
			}
			page.addStatesByHand(component, component.Days[i])
			if component.Days[i].State != public.Operational && component.Days[i].State != public.NoData {
				link := f.dayLinks(component.Days[i:i+1], componentPath(component.ID)+"/")[0]
				page.Troubled = append(page.Troubled, componentDay{Name: component.FullName, dayLink: link})
			}
		}
		return render.Page(templates, "day", page)
	}
}
