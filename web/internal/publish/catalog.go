// Package publish turns the public record into what customers see. It is the only way from probe's own data to the types
// of package public: the status page gets its view from a [Source], and the dashboard shows operators the same in a preview.
package publish

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
)

// Catalog says which services are public, and when they have maintenance.
type Catalog struct {
	Components  []Component
	Maintenance []alerting.Maintenance
	// Zone is where days begin. Nil is UTC.
	Zone *time.Location
}

// Component gives a service its public name. Service itself is never published.
type Component struct{ Service, Name, Group, Description string }

// IsPublic reports whether a service is on the status page.
func (c Catalog) IsPublic(service string) bool {
	return slices.ContainsFunc(c.Components, func(component Component) bool { return component.Service == service })
}

func (c Catalog) listed() []record.Component {
	listed := make([]record.Component, len(c.Components))
	for at, component := range c.Components {
		listed[at] = record.Component{Service: component.Service, Name: component.Name, Group: component.Group}
	}
	return listed
}
