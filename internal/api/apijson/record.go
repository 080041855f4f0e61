package apijson

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
)

// NoImpact is how the API writes the empty impact.
const NoImpact alerting.Impact = "none"

// Entry is a document of the public record: what customers see of it, and what only operators may know.
type Entry struct {
	ID   string      `json:"id"`
	Kind record.Kind `json:"kind"`
	// Subject is the id that stands for this entry alone. The ID of a first episode also stands for the whole incident.
	Subject    string           `json:"subject"`
	Title      string           `json:"title"`
	Status     alerting.Stage   `json:"status,omitempty"`
	Impact     alerting.Impact  `json:"impact,omitempty"`
	Components []EntryComponent `json:"components"`
	StartedAt  time.Time        `json:"started_at"`
	EndedAt    time.Time        `json:"ended_at,omitzero"`
	EditedAt   time.Time        `json:"edited_at,omitzero"`
	// State is that of an override.
	State string `json:"state,omitempty"`
	// Updates has those that customers see, newest first.
	Updates    []EntryUpdate      `json:"updates"`
	Postmortem *record.Postmortem `json:"postmortem,omitempty"`

	Hidden     bool               `json:"hidden,omitempty"`
	Retraction *record.Retraction `json:"retraction,omitempty"`
	// Incident and Episode name what probe detected.
	Incident string `json:"incident,omitempty"`
	Episode  int    `json:"episode,omitempty"`
	// Differences says where customers are told something other than what probe has seen.
	Differences []string `json:"differences,omitempty"`
}

// EntryComponent is a service with its public name.
type EntryComponent struct {
	Service string `json:"service"`
	Name    string `json:"name"`
}

// EntryUpdate is a message to customers.
type EntryUpdate struct {
	ID string `json:"id"`
	// Number counts an entry's updates from 1. Deleting one does not change the others'.
	Number   int            `json:"number"`
	At       time.Time      `json:"at"`
	Status   alerting.Stage `json:"status"`
	Body     string         `json:"body"`
	By       string         `json:"by"`
	EditedAt time.Time      `json:"edited_at,omitzero"`
}

// EntryList is a page of the public record, newest first.
type EntryList struct {
	Entries    []Entry `json:"entries"`
	NextCursor string  `json:"next_cursor,omitempty"`
}

// EditRequest corrects an incident on the status page. What is nil stays as it is.
type EditRequest struct {
	// Title, if empty, gives a detected incident probe's own title again.
	Title  *string          `json:"title,omitempty"`
	Impact *alerting.Impact `json:"impact,omitempty"`
	// Services has services or public names.
	Services *[]string `json:"services,omitempty"`
	// Postmortem, if empty, removes it.
	Postmortem *string `json:"postmortem,omitempty"`
	ReasonRequest
}

// EditUpdateRequest corrects an update. What is nil stays as it is.
type EditUpdateRequest struct {
	Status *alerting.Stage `json:"status,omitempty"`
	Body   *string         `json:"body,omitempty"`
	ReasonRequest
}

// PostmortemRequest adds a post-mortem, in Markdown.
type PostmortemRequest struct {
	Body string `json:"body"`
	ReasonRequest
}

// StateRequest sets a component's state by hand, for a Duration or Until a time.
type StateRequest struct {
	Service  string `json:"service"`
	State    string `json:"state"`
	Duration string `json:"duration,omitempty"`
	Until    string `json:"until,omitempty"`
	ReasonRequest
}

// ClearStateRequest gives a component back to probe.
type ClearStateRequest struct {
	Service string `json:"service"`
	ReasonRequest
}

// FromEntry converts an entry of the public record.
func FromEntry(e record.Entry) Entry {
	out := Entry{
		ID: e.ID, Kind: e.Kind, Subject: e.ID, Title: e.Heading(), Status: e.Latest().Stage, State: e.State,
		Components: List(Each(e.Components, func(c record.Component) EntryComponent { return EntryComponent{c.Service, c.FullName()} })),
		StartedAt:  e.StartedAt(), EndedAt: e.EndedAt(), EditedAt: e.EditedAt, Updates: []EntryUpdate{}, Postmortem: e.Postmortem,
		Hidden: e.Hidden, Retraction: e.Retraction, Differences: differences(e),
	}
	if e.IsIncident() {
		out.Impact = impactOrNone(e.ShownImpact())
	}
	if len(e.Sources) > 0 {
		first, latest := e.Sources[0], e.Sources[len(e.Sources)-1]
		out.Subject = fmt.Sprint(first.Incident, "-", first.Episode)
		out.Incident, out.Episode = latest.Incident, latest.Episode
	}
	for _, u := range slices.Backward(e.ShownUpdates()) {
		number := slices.IndexFunc(e.Updates, func(other record.Update) bool { return other.ID == u.ID }) + 1
		update := EntryUpdate{ID: u.ID, Number: number, At: u.At, Status: u.Stage, Body: u.Body, By: u.By, EditedAt: u.EditedAt}
		if u.Automatic {
			update.By = "probe"
		}
		out.Updates = append(out.Updates, update)
	}
	return out
}

func impactOrNone(impact alerting.Impact) alerting.Impact {
	if impact == "" {
		return NoImpact
	}
	return impact
}

// IsOngoing reports whether the entry is an incident that its latest update does not call resolved.
func (e Entry) IsOngoing() bool {
	return (e.Kind == record.Detected || e.Kind == record.Posted) && e.Status != alerting.Over
}

// IsolatedTitle is the title for a page. See [record.IsolateTitle].
func (e Entry) IsolatedTitle() string { return record.IsolateTitle(e.Title) }

// IsShown reports whether customers see the entry.
func (e Entry) IsShown() bool { return !e.Hidden && e.Retraction == nil }

// ImpactInWords names an impact as the status page does.
func ImpactInWords(impact alerting.Impact) string {
	switch impact {
	case alerting.Slowness:
		return "degraded performance"
	case alerting.PartialOutage:
		return "partial outage"
	case alerting.MajorOutage:
		return "major outage"
	}
	return "no impact"
}

func differences(e record.Entry) []string {
	if e.Kind != record.Detected || e.Retraction != nil {
		return nil
	}
	var all []string
	switch {
	case e.Hidden && e.IsDetecting():
		return []string{"probe still sees the outage, and it is hidden from customers."}
	case e.Hidden:
		return nil
	case e.AwaitsRecovery && e.IsOngoing():
		all = append(all, "probe's incident ended when its journeys left the config. Customers see it as ongoing until others pass.")
	case e.IsOngoing() && !e.IsDetecting():
		all = append(all, "probe has seen the outage end, but customers see it as ongoing. To close it, post an update that is resolved.")
	case !e.IsOngoing() && e.IsDetecting():
		all = append(all, "Customers see it as resolved, but probe still sees the outage.")
	}
	unedited := e
	unedited.Impact, unedited.ImpactSetAt = "", time.Time{}
	if shown, seen := e.ShownImpact(), unedited.ShownImpact(); shown != seen {
		all = append(all, fmt.Sprintf("Customers are told %q, where probe saw %q.", ImpactInWords(shown), ImpactInWords(seen)))
	}
	for _, source := range e.Sources[:min(1, len(e.Sources))] {
		if !slices.ContainsFunc(e.Components, func(c record.Component) bool { return c.ID == source.Component.ID }) {
			all = append(all, "Customers are not told that it affects "+source.Component.FullName()+", where probe saw it.")
		}
	}
	return all
}
