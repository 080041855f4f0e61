package statuspage

import (
	"slices"
	"time"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

// mostInFull is how many events a list tells in full. The rest get a line each, which keeps a bad month light.
const mostInFull = 60

// eventList is the events that started in one month.
type eventList struct {
	Month         time.Time
	InFull, Brief []event
}

// byMonth takes events latest first.
func byMonth(events []event) []eventList {
	var lists []eventList
	for n, e := range events {
		if len(lists) == 0 || monthName(lists[len(lists)-1].Month) != monthName(e.Start) {
			lists = append(lists, eventList{Month: e.Start})
		}
		list := &lists[len(lists)-1]
		if n < mostInFull {
			list.InFull = append(list.InFull, e)
		} else {
			list.Brief = append(list.Brief, e)
		}
	}
	return lists
}

// monthName is a month as it stands in an address.
func monthName(t time.Time) string { return t.Format("2006-01") }

// happened leaves out maintenance that has yet to start, or that was cancelled.
func (e event) happened() bool { return e.Status != public.Scheduled && e.Status != public.Cancelled }

// isRecent reports whether an event happened in the days that the bars cover.
func (c *catalog) isRecent(e event) bool {
	return e.happened() && (e.End.IsZero() || !e.End.Before(c.dayFromToday(1-public.HistoryDays)))
}

func (f frame) history() ([]byte, error) {
	return render.Page(templates, "history", struct {
		frame
		Lists []eventList
	}{f.titled("Incident history", "history", livePresent), byMonth(f.catalog.eventsWhere(f.catalog.isRecent))})
}

// grid is a month of a calendar. Its weeks start on Monday.
type grid struct {
	Start  time.Time
	Uptime string
	// Href is the month's page.
	Href string
	// Cells starts with a zero cell for each weekday before the first. A day of which nothing is known has only its Date.
	Cells []dayLink
}

func (f frame) gridOf(start time.Time, uptime string, days []dayLink) grid {
	const week = 7
	g := grid{Start: start, Uptime: uptime, Href: f.Root + "history/" + monthName(start)}
	// The grid counts in UTC, in which no midnight is skipped.
	first := time.Date(start.Year(), start.Month(), 1, 0, 0, 0, 0, time.UTC)
	blanks := (int(first.Weekday()) + week - int(time.Monday)) % week
	g.Cells = make([]dayLink, blanks)
	for date := first; date.Month() == first.Month(); date = date.AddDate(0, 0, 1) {
		g.Cells = append(g.Cells, dayLink{Day: public.Day{Date: date}})
	}
	for _, day := range days {
		if monthName(day.Date) == monthName(start) {
			g.Cells[blanks+day.Date.Day()-1] = day
		}
	}
	return g
}

func (f frame) monthGrid(m public.Month) grid {
	return f.gridOf(m.Start, m.Uptime, f.dayLinks(m.Days, "days/"))
}

func (f frame) calendar() ([]byte, error) {
	var grids []grid
	for _, m := range f.View.Months {
		grids = append(grids, f.monthGrid(m))
	}
	return render.Page(templates, "calendar", struct {
		frame
		Grids []grid
	}{f.titled("Calendar", "calendar", livePast), grids})
}

// step is a link to the day or month before or after. It is zero if there is none.
type step struct{ Href, Name string }

type monthPage struct {
	frame
	Grid           grid
	Earlier, Later step
	InFull, Brief  []event
}

const monthLayout = "January 2006"

func (f frame) findMonth(name string) drawing {
	months := f.View.Months
	i := slices.IndexFunc(months, func(m public.Month) bool { return monthName(m.Start) == name })
	if i < 0 {
		return nil
	}
	stepTo := func(i int) step {
		if i < 0 || i == len(months) {
			return step{}
		}
		return step{Href: monthName(months[i].Start), Name: months[i].Start.Format(monthLayout)}
	}
	return func() ([]byte, error) {
		start := months[i].Start
		page := monthPage{
			frame: f.titled(start.Format(monthLayout), "calendar", livePast),
			Grid:  f.monthGrid(months[i]), Earlier: stepTo(i + 1), Later: stepTo(i - 1),
		}
		events := f.catalog.eventsWhere(func(e event) bool { return e.happened() && e.overlaps(start, start.AddDate(0, 1, 0)) })
		page.InFull, page.Brief = splitAt(events, mostInFull)
		return render.Page(templates, "month", page)
	}
}

type componentPage struct {
	frame
	Component     bars
	Grids         []grid
	Planned       []event
	InFull, Brief []event
}

func (f frame) component(component public.Component) ([]byte, error) {
	c := f.catalog
	page := componentPage{frame: f.titled(component.FullName, "status", livePresent), Component: f.Bars(component)}
	for _, m := range f.View.Months {
		if len(component.Days) > 0 && monthName(m.Start) >= monthName(component.Days[0].Date) {
			page.Grids = append(page.Grids, f.gridOf(m.Start, "", page.Component.Links))
		}
	}
	// An incident that names no component is about the whole page.
	concerns := func(e event) bool { return len(e.components) == 0 || slices.Contains(e.components, component.ID) }
	page.Planned = c.eventsWhere(func(e event) bool { return e.Status == public.Scheduled && concerns(e) })
	slices.Reverse(page.Planned)
	page.InFull, page.Brief = splitAt(c.eventsWhere(func(e event) bool { return c.isRecent(e) && concerns(e) }), mostInFull)
	return render.Page(templates, "component", page)
}
