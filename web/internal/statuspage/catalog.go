package statuspage

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/web/internal/public"
)

// catalog is a view with the look-ups that the answers share.
type catalog struct {
	site Site
	view public.View
	zone *time.Location
	// at is when the view was made.
	at time.Time

	// components is by id.
	components map[string]public.Component
	// events lists incidents and maintenance by their start, latest first, and eventsByID finds them.
	events     func() []event
	eventsByID func() map[string]event
}

func newCatalog(site Site, view public.View, at time.Time) *catalog {
	c := &catalog{site: site, view: view, zone: cmp.Or(view.Zone, time.UTC), at: at, components: map[string]public.Component{}}
	for _, component := range view.Components {
		c.components[component.ID] = component
	}
	c.events = sync.OnceValue(c.listEvents)
	c.eventsByID = sync.OnceValue(func() map[string]event {
		byID := map[string]event{}
		for _, e := range c.events() {
			byID[e.ID] = e
		}
		return byID
	})
	return c
}

func (c *catalog) listEvents() []event {
	all := make([]event, 0, len(c.view.Incidents)+len(c.view.Maintenance))
	for _, i := range c.view.Incidents {
		all = append(all, c.incidentEvent(i))
	}
	for _, m := range c.view.Maintenance {
		all = append(all, c.maintenanceEvent(m))
	}
	slices.SortStableFunc(all, func(a, b event) int { return b.Start.Compare(a.Start) })
	return all
}

// eventsWhere lists the events that pass a test, latest first.
func (c *catalog) eventsWhere(passes func(event) bool) []event {
	var chosen []event
	for _, e := range c.events() {
		if passes(e) {
			chosen = append(chosen, e)
		}
	}
	return chosen
}

// dayFromToday is the first moment of a day. A view changes when a day begins, so what is drawn from this stays true.
func (c *catalog) dayFromToday(days int) time.Time {
	year, month, day := c.at.In(c.zone).Date()
	return time.Date(year, month, day+days, 0, 0, 0, 0, c.zone)
}

// mostListed is how many incidents or windows the feeds and the API list. It is Atlassian Statuspage's limit.
const mostListed = 50

// splitAt returns the first n at most, and the rest.
func splitAt[T any](all []T, n int) (first, rest []T) {
	n = min(len(all), n)
	return all[:n], all[n:]
}

func firstListed[T any](all []T) []T { return all[:min(len(all), mostListed)] }
