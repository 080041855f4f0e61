package statuspage

import (
	"slices"
	"time"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

const (
	// mostWithBars is how many components get a link for each day. A larger page has an outline of each one's days.
	mostWithBars = 30
	// mostCards is how many incidents or windows the front page tells in full. The rest get a line each.
	mostCards = 5
	// Maintenance is at the top from soonDays before it starts, but only the next mostSoon windows.
	soonDays = 7
	mostSoon = 3
)

// frontPage is the current status.
type frontPage struct {
	frame
	// Down has the components with a major outage, if the banner calls that a partial one and they are few enough to name.
	Down                 []public.Component
	Ongoing, MoreOngoing []event
	// InProgress and Soon are the maintenance above the components, and Later is that below them.
	InProgress, MoreInProgress, Soon, Later []event
	// MaintenanceEnds is when the last of the maintenance in progress is to end.
	MaintenanceEnds time.Time
	Past            []event
	IsLarge         bool
}

func (f frame) front() ([]byte, error) {
	c := f.catalog
	page := frontPage{frame: f.titled("", "status", livePresent), IsLarge: len(c.view.Components) > mostWithBars}
	down := slices.DeleteFunc(slices.Clone(c.view.Components), func(k public.Component) bool { return k.State != public.MajorOutage })
	if c.view.State == public.PartialOutage && len(down) <= mostNamed {
		page.Down = down
	}
	for _, i := range c.view.Incidents {
		if !i.Resolved() {
			page.Ongoing = append(page.Ongoing, c.incidentEvent(i))
		} else if len(page.Past) < mostCards && resolvedAt(i).After(c.dayFromToday(1-public.HistoryDays)) {
			page.Past = append(page.Past, c.incidentEvent(i))
		}
	}
	for _, m := range c.view.Planned() {
		e := c.maintenanceEvent(m)
		switch {
		case m.Status == public.InProgress:
			page.InProgress = append(page.InProgress, e)
			page.MaintenanceEnds = latest(page.MaintenanceEnds, e.End)
		case m.Start.Before(c.dayFromToday(soonDays+1)) && len(page.Soon) < mostSoon:
			page.Soon = append(page.Soon, e)
		default:
			page.Later = append(page.Later, e)
		}
	}
	page.Ongoing, page.MoreOngoing = splitAt(page.Ongoing, mostCards)
	page.InProgress, page.MoreInProgress = splitAt(page.InProgress, mostCards)
	return render.Page(templates, "status", page)
}

// placed is an event on a page, which its links depend on.
type placed struct {
	event
	Root string
}

// Place is how a page hands an event to a template.
func (f frame) Place(e event) placed { return placed{event: e, Root: f.Root} }

func (f frame) event(e event) ([]byte, error) {
	return render.Page(templates, "event", struct {
		frame
		Event event
	}{f.titled(e.Title, "history", livePresent), e})
}
