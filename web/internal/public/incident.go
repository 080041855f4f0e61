package public

import "time"

// Incident is an incident in customers' words.
type Incident struct {
	ID, Title string
	// Episode is its number if it is one of several episodes of an outage, and otherwise 0.
	Episode    int
	State      State
	Components []string // ids
	Updates    []Update // newest first, and never empty
}

// Update is one message to customers. Body is Markdown.
type Update struct {
	At    time.Time
	Stage Stage
	Body  string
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
