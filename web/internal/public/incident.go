package public

import (
	"slices"
	"time"
)

// Incident is an incident in customers' words.
type Incident struct {
	ID, Title string
	// Episode is its number if it is one of several episodes of an outage, and otherwise 0.
	Episode int
	// State is the present impact of an ongoing incident, and the worst of one that is over. Operational is no impact.
	State      State
	Components []string // ids; none if it is about the whole page
	// Affected has the same components under the names that they had then. Some may have left the page since.
	Affected []Affected
	Updates  []Update // newest first, and never empty
	// Postmortem is nil without one.
	Postmortem *Postmortem
	// EditedAt is when an operator last changed something of it that had been published, or zero.
	EditedAt time.Time
}

// Affected is a component as an incident or maintenance named it. Name has the group too, if that is needed.
type Affected struct{ ID, Name string }

// Postmortem is an account of an incident. Body is Markdown. EditedAt is zero unless it has been edited.
type Postmortem struct {
	Body         string
	At, EditedAt time.Time
}

// Update is one message to customers. Body is Markdown.
type Update struct {
	// ID is unique, and never changes.
	ID    string
	At    time.Time
	Stage Stage
	Body  string
	// State is what the incident's components had after this update.
	State State
	// Automatic marks an update that probe wrote.
	Automatic bool
	// EditedAt is zero unless it has been edited.
	EditedAt time.Time
}

// Stage is how far the handling of an incident has come.
type Stage string

// The stages, in their usual order.
const (
	Investigating Stage = "investigating"
	Identified    Stage = "identified"
	Monitoring    Stage = "monitoring"
	Resolved      Stage = "resolved"
)

// Latest is the newest update.
func (i Incident) Latest() Update { return i.Updates[0] }

// StartedAt is the time of the first update.
func (i Incident) StartedAt() time.Time { return i.Updates[len(i.Updates)-1].At }

// Resolved reports whether the newest update says that the incident is over.
func (i Incident) Resolved() bool { return i.Latest().Stage == Resolved }

// UpdatedAt is when anything of the incident was last added or edited.
func (i Incident) UpdatedAt() time.Time {
	times := []time.Time{i.Latest().At, i.EditedAt}
	if i.Postmortem != nil {
		times = append(times, i.Postmortem.At, i.Postmortem.EditedAt)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
