package statuspage

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

// event is an incident or a maintenance, in the one shape that pages and feeds draw.
type event struct {
	ID, Title string
	// Path is its page, from the status page's folder.
	Path string
	// Tone and Label are an incident's impact, or how far a maintenance has come.
	Tone, Label string
	// Status is a maintenance's, and "" for an incident.
	Status string
	// Start and End are in the page's zone. End is zero for an incident that goes on.
	Start, End  time.Time
	Description string
	Affected    []public.Affected
	Postmortem  *public.Postmortem
	// UpdatedAt is when anything was last added or edited. EditedAt is zero unless something was edited.
	UpdatedAt, EditedAt time.Time

	components []string // ids
	updates    []public.Update
}

func incidentPath(id string) string    { return "incidents/" + id }
func maintenancePath(id string) string { return "maintenance/" + id }

func (c *catalog) incidentEvent(i public.Incident) event {
	e := event{
		ID: i.ID, Title: i.Title, Path: incidentPath(i.ID), Tone: i.State.Tone(), Label: i.State.Label(),
		Start: i.StartedAt().In(c.zone), End: resolvedAt(i).In(c.zone), UpdatedAt: i.UpdatedAt(), EditedAt: i.EditedAt,
		Affected: i.Affected, Postmortem: i.Postmortem, components: i.Components, updates: i.Updates,
	}
	if i.State == public.Operational {
		e.Tone = public.NoData.Tone()
		e.Label = "Notice"
	}
	return e
}

// resolvedAt is zero for an incident that goes on. A remark after the end does not make an incident longer.
func resolvedAt(i public.Incident) time.Time {
	var at time.Time
	for _, u := range i.Updates {
		if u.Stage != public.Resolved {
			break
		}
		at = u.At
	}
	return at
}

func (c *catalog) maintenanceEvent(m public.Maintenance) event {
	e := event{
		ID: m.ID, Title: m.Name, Path: maintenancePath(m.ID), Tone: public.UnderMaintenance.Tone(), Label: maintenanceLabels[m.Status],
		Status: m.Status, Start: m.Start.In(c.zone), End: m.End.In(c.zone), Description: m.Description,
		UpdatedAt: latest(m.Updates[0].At, m.EditedAt), EditedAt: m.EditedAt,
		Affected: m.Affected, components: m.Components, updates: m.Updates,
	}
	if m.Status == public.Cancelled {
		e.Tone = public.NoData.Tone()
	}
	return e
}

var maintenanceLabels = map[string]string{
	public.Scheduled:  "Planned maintenance",
	public.InProgress: "Maintenance in progress",
	public.Completed:  "Maintenance completed",
	public.Cancelled:  "Maintenance cancelled",
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// Preface is the description, unless an update has the same words.
func (e event) Preface() string {
	if slices.ContainsFunc(e.updates, func(u public.Update) bool { return u.Body == e.Description }) {
		return ""
	}
	return e.Description
}

// IsMaintenance tells the two kinds apart.
func (e event) IsMaintenance() bool { return e.Status != "" }

// Local moves a time to the page's zone.
func (e event) Local(t time.Time) time.Time { return t.In(e.Start.Location()) }

// Updates is newest first and never empty, with times in the page's zone.
func (e event) Updates() []public.Update {
	updates := slices.Clone(e.updates)
	for i, u := range updates {
		updates[i].At = e.Local(u.At)
		updates[i].EditedAt = e.Local(u.EditedAt)
	}
	return updates
}

func (e event) announcedAt() time.Time { return e.updates[len(e.updates)-1].At }

// Length is how long it took, or is to take.
func (e event) Length() string {
	if length := e.End.Sub(e.Start); length >= time.Minute {
		return humanize.Duration(length.Round(time.Minute))
	}
	return "under a minute"
}

// overlaps reports whether any of it lies in [from, to).
func (e event) overlaps(from, to time.Time) bool {
	return e.Start.Before(to) && (e.End.IsZero() || e.End.After(from) || e.Start.Equal(from))
}

// mostNamed is how many components are named wherever an event is one of several.
const mostNamed = 8

// Named lists the first of the affected components, and Unnamed counts the rest.
func (e event) Named() []public.Affected { return e.Affected[:len(e.Affected)-e.Unnamed()] }
func (e event) Unnamed() int             { return max(0, len(e.Affected)-mostNamed) }

// affectsInWords is for answers that are not HTML. It is "" for an incident that names no component.
func (e event) affectsInWords() string {
	if len(e.Affected) == 0 {
		if e.IsMaintenance() {
			return "Affects all components."
		}
		return ""
	}
	names := make([]string, len(e.Affected))
	for i, component := range e.Affected {
		names[i] = component.Name
	}
	return "Affects " + humanize.List(names, mostNamed) + "."
}

func stageLabel(stage public.Stage) string { return render.Capitalise(string(stage)) }
