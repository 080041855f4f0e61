// Package public has the types of everything that customers may see.
//
// Nothing here can hold a service's own name, a journey, an error, evidence or an operator's name, and the package
// imports nothing that can. A field that is added here is published.
package public

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/record/publicid"
)

// HistoryDays is how far back the status page goes.
const HistoryDays = 90

// ID returns a stable id for a thing of some kind. The id does not spell out the name that it is made from.
func ID(kind, name string) string { return publicid.Of(kind, name) }

// View is all that the status page knows. No route can show what is not in here.
type View struct {
	// State is the banner's: the [Overall] state of the components, unless an ongoing incident is worse.
	State State
	// Zone is where days begin. Nil is UTC. The view's times are in UTC, but for the dates of days and months.
	Zone       *time.Location
	Components []Component
	// Incidents and Maintenance cover all that is kept. Views share them: do not modify them.
	Incidents   []Incident    // newest first
	Maintenance []Maintenance // earliest first; past and cancelled occurrences too
	// Retracted has the ids of the incidents that were false alarms. Subscribers who were told of one are told that too.
	Retracted []string
	// Months goes back to the first month of which anything is known. Newest first.
	Months []Month
}

// Month is a calendar month of the whole page.
type Month struct {
	// Start is its first moment, in the view's zone.
	Start time.Time
	// Uptime is the mean of the components' uptimes, or "" without runs.
	Uptime string
	// Days has the month's days up to today, oldest first, each with the worst state of any component.
	Days []Day
}

// Component is a public service, under its public name.
type Component struct {
	ID, Name, Group, Description string
	// FullName is Name, with the group if another component has the same name.
	FullName string
	State    State
	// Undecided says that the State is NoData only because an operator has yet to say whether there is an outage.
	Undecided bool
	// Uptime is a figure such as 99.9%, or "" without runs.
	Uptime string
	// Since is the date from which Uptime counts, in the view's zone. It is zero if Uptime covers all of Days.
	Since time.Time
	// Days has the last [HistoryDays], oldest first, or none until the history has been read.
	Days []Day
}

// Day is one bar of a component's history.
type Day struct {
	// Date is the day's first moment, in the view's zone.
	Date  time.Time
	State State
	// Uptime is a figure such as 99.9%, or "" without runs.
	Uptime string
	// Label has the date, the state and the uptime in words.
	Label string
	// Incidents and Maintenance have the ids of those that touched the day, oldest first.
	Incidents, Maintenance []string
	// ByHand has the states that operators gave the component on the day, oldest first. A day of the whole page has none.
	ByHand []StateByHand
}

// StateByHand is a state that an operator has given a component. End may lie ahead.
type StateByHand struct {
	State      State
	Start, End time.Time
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
	// Affected has the components under the names that they had then. It is empty if the maintenance is for all.
	Affected []Affected
	// Next is when a recurring window was to begin again, as of when this occurrence was planned. Otherwise it is zero.
	Next time.Time
	// Updates is newest first, and never empty. Their stages are the values of Status.
	Updates []Update
	// Revision counts the updates since the first, even those that were deleted, so it never falls.
	Revision int
	// EditedAt is when an operator last changed something of it that had been published, or zero.
	EditedAt time.Time
}

// The values of [Maintenance.Status].
const (
	Scheduled  = "scheduled"
	InProgress = "in_progress"
	Completed  = "completed"
	Cancelled  = "cancelled"
)

// Headline sums up the page.
func (v View) Headline() string {
	if len(v.Components) == 0 && v.State == NoData {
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

// Planned lists the maintenance that is in progress or to come.
func (v View) Planned() []Maintenance {
	return slices.DeleteFunc(slices.Clone(v.Maintenance), func(m Maintenance) bool {
		return m.Status == Completed || m.Status == Cancelled
	})
}

// Named returns the components with the given ids.
func (v View) Named(ids []string) []Component {
	return slices.DeleteFunc(slices.Clone(v.Components), func(c Component) bool { return !slices.Contains(ids, c.ID) })
}
