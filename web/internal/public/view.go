// Package public has the types of everything that customers may see.
//
// Nothing here can hold a service's own name, a journey, an error, evidence or an operator's name, and the package
// imports nothing that can. A field that is added here is published.
package public

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
)

// HistoryDays is how far back the status page goes.
const HistoryDays = 90

// ID returns a stable id for a thing of some kind. The id does not spell out the name that it is made from.
func ID(kind, name string) string {
	sum := sha256.Sum256([]byte(kind + " " + name))
	return hex.EncodeToString(sum[:6])
}

// View is all that the status page knows. No route can show what is not in here.
type View struct {
	State       State
	Components  []Component
	Incidents   []Incident    // newest first
	Maintenance []Maintenance // earliest first
}

// Component is a public service, under its public name.
type Component struct {
	ID, Name, Group, Description string
	State                        State
	// Undecided says that the State is NoData only because an operator has yet to say whether there is an outage.
	Undecided bool
	// Uptime is a figure such as 99.9%, or "" without runs.
	Uptime string
	Days   []Day
}

// Day is one bar of a component's history.
type Day struct {
	State State
	Label string
}

// Group is the components that have the same Group. Name is "" for those that have none.
type Group struct {
	Name       string
	State      State
	Components []Component
}

// Maintenance is one occurrence of a maintenance window.
type Maintenance struct {
	ID, Name, Description string
	Start, End            time.Time
	Status                string
	Components            []string // ids
}

// The values of [Maintenance.Status].
const (
	Scheduled  = "scheduled"
	InProgress = "in_progress"
	Completed  = "completed"
)

// Headline sums up the page.
func (v View) Headline() string {
	if len(v.Components) == 0 {
		return "No components are published"
	}
	return wordings[v.State].headline
}

// Groups lists the groups in the order of their first components.
func (v View) Groups() []Group {
	var groups []Group
	for _, c := range v.Components {
		i := slices.IndexFunc(groups, func(g Group) bool { return g.Name == c.Group })
		if i < 0 {
			i = len(groups)
			groups = append(groups, Group{Name: c.Group})
		}
		groups[i].Components = append(groups[i].Components, c)
	}
	for i, g := range groups {
		groups[i].State = Overall(g.Components)
	}
	return groups
}

// Ongoing lists the incidents that are not resolved.
func (v View) Ongoing() []Incident {
	return slices.DeleteFunc(slices.Clone(v.Incidents), Incident.Resolved)
}

// Past lists at most limit resolved incidents.
func (v View) Past(limit int) []Incident {
	past := slices.DeleteFunc(slices.Clone(v.Incidents), func(i Incident) bool { return !i.Resolved() })
	return past[:min(len(past), limit)]
}

// Planned lists the maintenance that is in progress or to come.
func (v View) Planned() []Maintenance {
	return slices.DeleteFunc(slices.Clone(v.Maintenance), func(m Maintenance) bool { return m.Status == Completed })
}

// Named returns the components with the given ids.
func (v View) Named(ids []string) []Component {
	return slices.DeleteFunc(slices.Clone(v.Components), func(c Component) bool { return !slices.Contains(ids, c.ID) })
}
