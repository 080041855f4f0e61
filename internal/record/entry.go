package record

import (
	"cmp"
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
	// AwaitsRecovery says that the latest source has ended only because its journeys have left the config.
	AwaitsRecovery bool `json:"awaits_recovery,omitempty"`

	// Start and End are for maintenance and overrides. Description is for maintenance.
	Start       time.Time `json:"start,omitzero"`
	End         time.Time `json:"end,omitzero"`
	Description string    `json:"description,omitempty"`
	// State is for an override: operational, under_maintenance, degraded_performance, partial_outage or major_outage.
	State string `json:"state,omitempty"`

	// ChangedAt is when an operator last did anything to the entry, and EditedAt when one last changed what had been
	// published. [Record.Change] sets both.
	ChangedAt time.Time `json:"changed_at,omitzero"`
	EditedAt  time.Time `json:"edited_at,omitzero"`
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
func (e Entry) EndedAt() time.Time {
	if latest := e.Latest(); latest.Stage == alerting.Over {
		return latest.At
	}
	return e.End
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

// SetImpact replaces the impact, as an operator's correction. It stands until probe sees worse than it has seen before.
func (e *Entry) SetImpact(impact alerting.Impact, now time.Time) {
	e.Impact, e.ImpactSetAt = impact, now
}

// ShownImpact is the present impact of an ongoing incident, and the worst of one that is over.
func (e Entry) ShownImpact() alerting.Impact {
	if e.IsOngoing() {
		return e.PresentImpact()
	}
	return e.WorstImpact()
}

// PresentImpact is the latest impact that the incident has had.
func (e Entry) PresentImpact() alerting.Impact {
	present, _ := e.impacts(e.findings())
	return present
}

// WorstImpact is the worst impact that the incident has had.
func (e Entry) WorstImpact() alerting.Impact {
	_, worst := e.impacts(e.findings())
	return worst
}

// ImpactAt is the impact that the incident had at the time of one of its updates.
func (e Entry) ImpactAt(t time.Time) alerting.Impact {
	findings := e.findings()
	for len(findings) > 1 && findings[len(findings)-1].At.After(t) {
		findings = findings[:len(findings)-1]
	}
	then, _ := e.impacts(findings)
	return then
}

// impacts weighs probe's findings against an operator's word.
func (e Entry) impacts(findings []Update) (present, worst alerting.Impact) {
	present, worst = e.Impact, e.Impact
	setByOperator := !e.ImpactSetAt.IsZero()
	var worstSeen alerting.Impact
	for _, u := range findings {
		isNewWorst := u.Impact.Worse(worstSeen)
		if isNewWorst {
			worstSeen = u.Impact
		}
		if setByOperator && isNewWorst && u.At.After(e.ImpactSetAt) && u.Impact.Worse(present) {
			setByOperator = false
		}
		if !setByOperator {
			present = u.Impact
			worst = worseOf(worst, present)
		}
	}
	return present, worst
}

// findings lists probe's updates that have an impact and are not deleted. If all are deleted, the first still counts.
func (e Entry) findings() []Update {
	var findings []Update
	for _, u := range e.Updates {
		if u.Impact != "" && !u.Deleted {
			findings = append(findings, u)
		}
	}
	if len(findings) == 0 && e.Kind == Detected {
		return e.Updates[:min(1, len(e.Updates))]
	}
	return findings
}

// Heading is the title that customers see: an operator's, or else that of probe's update with the impact that is shown.
func (e Entry) Heading() string {
	shown := e.ShownImpact()
	var latest, fitting string
	for _, u := range e.findings() {
		latest = u.Title
		if u.Impact == shown {
			fitting = u.Title
		}
	}
	return cmp.Or(e.Title, fitting, latest)
}

func worseOf(a, b alerting.Impact) alerting.Impact {
	if b.Worse(a) {
		return b
	}
	return a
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
