package statuspage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/public"
)

// bars is a component with a link for each of its days.
type bars struct {
	public.Component
	Links []dayLink
}

// dayLink is a day's bar, or its cell in a calendar.
type dayLink struct {
	public.Day
	Href string
	// Tip has the day's label, and a line for each of its first incidents and windows.
	Tip string
	// IsShown marks the day that the page is about.
	IsShown bool
}

// Bars is how a page hands a component to a template.
func (f frame) Bars(component public.Component) bars {
	return bars{Component: component, Links: f.dayLinks(component.Days, componentPath(component.ID)+"/")}
}

func componentPath(id string) string { return "components/" + id }

// dayLinks links each day to its date in a folder.
func (f frame) dayLinks(days []public.Day, folder string) []dayLink {
	links := make([]dayLink, len(days))
	for i, day := range days {
		links[i] = dayLink{Day: day, Href: f.Root + folder + day.Date.Format(time.DateOnly), Tip: f.catalog.tip(day)}
	}
	return links
}

func (c *catalog) tip(day public.Day) string {
	const mostTitles, longestTitle = 2, 70
	lines := []string{day.Label}
	named, unnamed := splitAt(slices.Concat(day.Incidents, day.Maintenance), mostTitles)
	for _, e := range c.withIDs(named) {
		lines = append(lines, humanize.Cut(e.Title, longestTitle))
	}
	if len(unnamed) > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", len(unnamed)))
	}
	return strings.Join(lines, "\n")
}

func (c *catalog) withIDs(ids []string) []event {
	var events []event
	for _, id := range ids {
		if e, found := c.eventsByID()[id]; found {
			events = append(events, e)
		}
	}
	return events
}

// stroke is all the days that have one state, as an SVG path in which a day is one wide.
type stroke struct{ Tone, Path string }

// outline draws a component's days with an element for each state, in place of one for each day.
func outline(days []public.Day) []stroke {
	var strokes []stroke
	for start := 0; start < len(days); {
		state := days[start].State
		end := start + 1
		for end < len(days) && days[end].State == state {
			end++
		}
		i := slices.IndexFunc(strokes, func(s stroke) bool { return s.Tone == state.Tone() })
		if i < 0 {
			i = len(strokes)
			strokes = append(strokes, stroke{Tone: state.Tone()})
		}
		strokes[i].Path += fmt.Sprintf("M%d 1h%d", start, end-start)
		start = end
	}
	return strokes
}
