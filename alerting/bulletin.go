package alerting

import "time"

// Bulletin is what operators tell customers: about the incident of the same id, or, if Manual, about something that
// probe did not detect. Its JSON form is what the store keeps.
type Bulletin struct {
	ID     string `json:"id"`
	Manual bool   `json:"manual,omitempty"`
	// Title replaces probe's own title. Impact and Services are for a manual bulletin only.
	Title    string   `json:"title,omitempty"`
	Impact   Impact   `json:"impact,omitempty"`
	Services []string `json:"services,omitempty"`
	// Hidden keeps the incident off the status page. It changes neither a component's state nor its uptime.
	Hidden    bool      `json:"hidden,omitempty"`
	Updates   []Update  `json:"updates,omitempty"`
	ChangedAt time.Time `json:"changed_at"`
}

// Update is one message to customers, in Markdown.
type Update struct {
	At    time.Time `json:"at"`
	Stage Stage     `json:"status"`
	Body  string    `json:"body"`
	By    string    `json:"by,omitempty"`
}

// Stage is how far the work on an incident has come.
type Stage string

// The stages.
const (
	Investigating Stage = "investigating"
	Identified    Stage = "identified"
	Monitoring    Stage = "monitoring"
	Over          Stage = "resolved"
)

// Action is a record of something that an operator did.
type Action struct {
	// ID is given when the action is stored.
	ID      int64     `json:"id,omitempty"`
	At      time.Time `json:"at"`
	By      string    `json:"by"`
	What    string    `json:"action"`
	Subject string    `json:"subject"`
	// Name is what people know the subject as, if Subject is the id of something that does not last, such as a silence.
	Name string `json:"name,omitempty"`
	// Reason is why, if the operator said.
	Reason string `json:"reason,omitempty"`
	// Until is when a silence or a pause was set to end.
	Until time.Time `json:"until,omitzero"`
}
