package record

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// Kind is what an entry is about.
type Kind string

// The kinds of entry.
const (
	Detected    Kind = "detected"    // an outage that probe has seen, or one episode of it
	Posted      Kind = "posted"      // an incident that an operator has posted
	Maintenance Kind = "maintenance" // one occurrence of a maintenance window
	Override    Kind = "override"    // a state that an operator has given to components, from Start to End
)

// The stages of maintenance.
const (
	Scheduled  alerting.Stage = "scheduled"
	InProgress alerting.Stage = "in_progress"
	Completed  alerting.Stage = "completed"
	Cancelled  alerting.Stage = "cancelled"
)

// Entry is one document of the record. Its JSON form is what the store keeps. Copies share their slices, so modify an
// entry only inside [Record.Change].
//
// It names services and operators, which customers never see.
type Entry struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Title is an operator's title, or the name of the maintenance. Customers see [Entry.Heading].
	Title string `json:"title,omitempty"`
	// Impact is what an operator has set with [Entry.SetImpact], at ImpactSetAt. Customers see [Entry.ShownImpact].
	Impact      alerting.Impact `json:"impact,omitempty"`
	ImpactSetAt time.Time       `json:"impact_set_at,omitzero"`
	// Components has the names as they were published. It is empty if the entry is about the whole page.
	Components []Component `json:"components,omitempty"`
	// Updates is in the order in which they were added, and has the deleted ones too. Customers see [Entry.ShownUpdates].
	Updates    []Update    `json:"updates,omitempty"`
	Postmortem *Postmortem `json:"postmortem,omitempty"`

	// Hidden takes the entry off the page, but changes neither a component's detected state nor its uptime.
	Hidden bool `json:"hidden,omitempty"`
	// Retraction takes the entry off the page, and lets its components recover.
	Retraction *Retraction `json:"retraction,omitempty"`

	// Sources has the episode that a detected entry is about. Renaming a failing journey adds another.
	Sources []Source `json:"sources,omitempty"`
	// AwaitsRecovery says that the latest source has ended only because its journeys or its service have left the config.
	AwaitsRecovery bool `json:"awaits_recovery,omitempty"`

	// Start and End are for maintenance and overrides. Description is for maintenance.
	Start       time.Time `json:"start,omitzero"`
	End         time.Time `json:"end,omitzero"`
	Description string    `json:"description,omitempty"`
	// Next is the start of the occurrence after this one, for maintenance that recurs.
	Next time.Time `json:"next,omitzero"`
	// State is for an override: operational, under_maintenance, degraded_performance, partial_outage or major_outage.
	State string `json:"state,omitempty"`

	// ChangedAt is when an operator last did anything to the entry, and EditedAt when one last changed what had been
	// published. [Record.Change] sets both.
	ChangedAt time.Time `json:"changed_at,omitzero"`
	EditedAt  time.Time `json:"edited_at,omitzero"`

	// Versions, in a record that hubs share, orders the changes to each part of the entry, and to each update by its id.
	Versions map[string]int64 `json:"versions,omitempty"`
}

// Update is one message to customers. The record gives it its ID and its Serial.
type Update struct {
	// ID is unique in the record, and never changes.
	ID string `json:"id"`
	// Serial is higher for each later update of the whole record. It is 0 for history that the record has taken over.
	Serial int64          `json:"serial,omitempty"`
	At     time.Time      `json:"at"`
	Stage  alerting.Stage `json:"status"`
	// Body is Markdown.
	Body string `json:"body"`
	By   string `json:"by,omitempty"`

	// Automatic marks probe's own updates. In those of an outage, Title and Impact say what probe saw, and are empty once
	// the outage is over.
	Automatic bool            `json:"automatic,omitempty"`
	Title     string          `json:"title,omitempty"`
	Impact    alerting.Impact `json:"impact,omitempty"`

	// Deleted takes the update off the page. [Record.Change] sets EditedAt.
	Deleted  bool      `json:"deleted,omitempty"`
	EditedAt time.Time `json:"edited_at,omitzero"`
}

// Postmortem is an account of an incident, in Markdown. [Record.Change] sets its times.
type Postmortem struct {
	Body     string    `json:"body"`
	By       string    `json:"by,omitempty"`
	At       time.Time `json:"at"`
	EditedAt time.Time `json:"edited_at,omitzero"`
}

// Retraction says that an entry was a false alarm.
type Retraction struct {
	At     time.Time `json:"at"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`
}

// Source is an episode of one of probe's own incidents.
type Source struct {
	Incident string `json:"incident"`
	// Episode counts from 1.
	Episode   int       `json:"episode"`
	Component Component `json:"component"`
}

// IsIncident reports whether the entry was detected or posted.
func (e Entry) IsIncident() bool { return e.Kind == Detected || e.Kind == Posted }

// IsShown reports whether customers see the entry.
func (e Entry) IsShown() bool { return !e.Hidden && e.Retraction == nil }

// ShownUpdates lists the updates that are not deleted, oldest first. Only an override has none.
func (e Entry) ShownUpdates() []Update {
	shown := slices.DeleteFunc(slices.Clone(e.Updates), func(u Update) bool { return u.Deleted })
	slices.SortStableFunc(shown, func(a, b Update) int { return a.At.Compare(b.At) })
	return shown
}

// Latest is the last of [Entry.ShownUpdates]. It decides the entry's stage, whether an operator or probe wrote it.
func (e Entry) Latest() Update {
	var latest Update
	for _, u := range e.Updates {
		if !u.Deleted && !u.At.Before(latest.At) {
			latest = u
		}
	}
	return latest
}

// StartedAt is when the incident, the maintenance or the override began.
func (e Entry) StartedAt() time.Time {
	start := e.Start
	for _, u := range e.Updates {
		if e.IsIncident() && !u.Deleted && (start.IsZero() || u.At.Before(start)) {
			start = u.At
		}
	}
	return start
}

// EndedAt is zero while customers see an incident as ongoing. For other entries it is End, which may lie ahead.
// A remark after the end does not make an incident longer.
func (e Entry) EndedAt() time.Time {
	ended := e.End
	for _, u := range slices.Backward(e.ShownUpdates()) {
		if u.Stage != alerting.Over {
			break
		}
		ended = u.At
	}
	return ended
}

// IsOngoing reports whether the entry is an incident whose latest update does not say that it is over.
func (e Entry) IsOngoing() bool { return e.IsIncident() && e.Latest().Stage != alerting.Over }

// IsDetecting reports whether probe has yet to see the end of the entry's outage. That differs from [Entry.IsOngoing]
// when an operator has resolved the entry early, or has added an update after probe resolved it.
func (e Entry) IsDetecting() bool { return e.detectedImpact() != "" }

// detectedImpact is what probe's latest update says, even if an operator has deleted that.
func (e Entry) detectedImpact() alerting.Impact {
	for _, u := range slices.Backward(e.Updates) {
		if u.Automatic {
			return u.Impact
		}
	}
	return ""
}

// clone returns a copy that shares nothing with e.
func (e Entry) clone() Entry {
	e.Components = slices.Clone(e.Components)
	e.Updates = slices.Clone(e.Updates)
	e.Sources = slices.Clone(e.Sources)
	if e.Postmortem != nil {
		e.Postmortem = new(*e.Postmortem)
	}
	if e.Retraction != nil {
		e.Retraction = new(*e.Retraction)
	}
	return e
}
