// Package publish decides what customers are told. It is the only way from probe's own data to the types of package
// public: the status page gets its view from a [Source], and the dashboard shows operators the same in a preview.
package publish

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/public"
)

// Catalog says which services are public, and when they have maintenance.
type Catalog struct {
	Components  []Component
	Maintenance []alerting.Maintenance
}

// Component gives a service its public name. Service itself is never published.
type Component struct{ Service, Name, Group, Description string }

func componentID(service string) string { return public.ID("component", service) }

// IsPublic reports whether a service is on the status page.
func (c Catalog) IsPublic(service string) bool {
	return slices.ContainsFunc(c.Components, func(component Component) bool { return component.Service == service })
}

// maintenanceAt lists the windows that touch a public component: each one's current or next occurrence, or else its last.
func (c Catalog) maintenanceAt(now time.Time) []public.Maintenance {
	var all []public.Maintenance
	for _, m := range c.Maintenance {
		start, end, pending := m.Occurrence(now)
		window := public.Maintenance{
			ID:          public.ID("maintenance", m.Name+start.UTC().String()),
			Name:        m.Name,
			Description: m.Description,
			Start:       start.UTC(),
			End:         end.UTC(),
		}
		switch {
		case !pending:
			window.Status = public.Completed
		case now.Before(start):
			window.Status = public.Scheduled
		default:
			window.Status = public.InProgress
		}
		for _, component := range c.Components {
			if len(m.Services) == 0 || slices.Contains(m.Services, component.Service) {
				window.Components = append(window.Components, componentID(component.Service))
			}
		}
		if len(window.Components) > 0 && !start.IsZero() {
			all = append(all, window)
		}
	}
	slices.SortStableFunc(all, func(a, b public.Maintenance) int { return a.Start.Compare(b.Start) })
	return all
}
