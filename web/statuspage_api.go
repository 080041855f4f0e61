package web

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/apijson"
)

// These types are Atlassian Statuspage's public API v2, so that its clients work unchanged.

// v2Time has milliseconds, and is null when zero.
type v2Time time.Time

func (t v2Time) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return []byte(time.Time(t).UTC().Format(`"2006-01-02T15:04:05.000Z"`)), nil
}

// v2Document is any of the answers. A list that belongs in it is empty, never nil.
type v2Document struct {
	Page         v2Page        `json:"page"`
	Status       v2Status      `json:"status,omitzero"`
	Components   []v2Component `json:"components,omitzero"`
	Incidents    []v2Incident  `json:"incidents,omitzero"`
	Maintenances []v2Incident  `json:"scheduled_maintenances,omitzero"`
}

func (d v2Document) encode() ([]byte, error) { return json.Marshal(d) }

type v2Page struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	URL       string `json:"url"`
	TimeZone  string `json:"time_zone"`
	UpdatedAt v2Time `json:"updated_at"`
}

type v2Status struct {
	Indicator   string `json:"indicator"`
	Description string `json:"description"`
}

type v2Component struct {
	ID                 string   `json:"id"`
	Name               string   `json:"name"`
	Status             state    `json:"status"`
	Description        *string  `json:"description"`
	Position           int      `json:"position"`
	Group              bool     `json:"group"`
	GroupID            *string  `json:"group_id"`
	Members            []string `json:"components,omitempty"`
	PageID             string   `json:"page_id"`
	Showcase           bool     `json:"showcase"`
	OnlyShowIfDegraded bool     `json:"only_show_if_degraded"`
	StartDate          *string  `json:"start_date"`
	CreatedAt          v2Time   `json:"created_at"`
	UpdatedAt          v2Time   `json:"updated_at"`
	// NoData is probe's own. The format has no unknown state, so such a component reads as degraded, never as operational.
	NoData bool `json:"no_data,omitempty"`
}

type v2Incident struct {
	ID             string        `json:"id"`
	Name           string        `json:"name"`
	Status         string        `json:"status"`
	Impact         string        `json:"impact"`
	Shortlink      string        `json:"shortlink"`
	PageID         string        `json:"page_id"`
	CreatedAt      v2Time        `json:"created_at"`
	UpdatedAt      v2Time        `json:"updated_at"`
	StartedAt      v2Time        `json:"started_at"`
	MonitoringAt   v2Time        `json:"monitoring_at"`
	ResolvedAt     v2Time        `json:"resolved_at"`
	ScheduledFor   v2Time        `json:"scheduled_for,omitzero"`
	ScheduledUntil v2Time        `json:"scheduled_until,omitzero"`
	Components     []v2Component `json:"components"`
	Updates        []v2Update    `json:"incident_updates"`
}

type v2Update struct {
	ID         string       `json:"id"`
	IncidentID string       `json:"incident_id"`
	Status     string       `json:"status"`
	Body       string       `json:"body"`
	CreatedAt  v2Time       `json:"created_at"`
	UpdatedAt  v2Time       `json:"updated_at"`
	DisplayAt  v2Time       `json:"display_at"`
	Affected   []v2Affected `json:"affected_components"`
}

type v2Affected struct {
	Code      string `json:"code"`
	Name      string `json:"name"`
	OldStatus state  `json:"old_status"`
	NewStatus state  `json:"new_status"`
}

var indicators = map[state]string{
	operational: "none", underMaintenance: "maintenance", noData: "minor", degraded: "minor", partialOutage: "major", majorOutage: "critical",
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// v2Builder holds what every part of an answer shares.
type v2Builder struct {
	site       Site
	page       v2Page
	components []v2Component
}

func (s Site) statuspageAPI(view publicView, now time.Time) map[string]v2Document {
	b := &v2Builder{site: s, page: v2Page{publicID("page", s.Title), s.Title, s.URL, "Etc/UTC", v2Time(now)}, components: []v2Component{}}
	for _, g := range view.Groups() {
		b.addGroup(g)
	}
	status := v2Status{indicators[view.State], view.Headline()}
	ongoing := apijson.Each(view.Ongoing(), b.incident)
	windows := func(statuses ...string) []v2Incident {
		chosen := slices.DeleteFunc(slices.Clone(view.Maintenance), func(m publicMaintenance) bool { return !slices.Contains(statuses, m.Status) })
		slices.Reverse(chosen)
		return apijson.Each(chosen[:min(len(chosen), latestIncidents)], b.maintenance)
	}
	return map[string]v2Document{
		"summary.json":                         {b.page, status, b.components, ongoing, windows("scheduled", "in_progress")},
		"status.json":                          {Page: b.page, Status: status},
		"components.json":                      {Page: b.page, Components: b.components},
		"incidents.json":                       {Page: b.page, Incidents: apijson.Each(view.Incidents[:min(len(view.Incidents), latestIncidents)], b.incident)},
		"incidents/unresolved.json":            {Page: b.page, Incidents: ongoing},
		"scheduled-maintenances.json":          {Page: b.page, Maintenances: windows("scheduled", "in_progress", "completed")},
		"scheduled-maintenances/upcoming.json": {Page: b.page, Maintenances: windows("scheduled")},
		"scheduled-maintenances/active.json":   {Page: b.page, Maintenances: windows("in_progress")},
	}
}

func (b *v2Builder) addGroup(g groupView) {
	add := func(c v2Component) {
		c.Position, c.PageID, c.CreatedAt, c.UpdatedAt = len(b.components)+1, b.page.ID, b.page.UpdatedAt, b.page.UpdatedAt
		if c.NoData = c.Status == noData; c.NoData {
			c.Status = degraded
		}
		b.components = append(b.components, c)
	}
	var groupID string
	if g.Name != "" {
		groupID = publicID("group", g.Name)
		add(v2Component{ID: groupID, Name: g.Name, Status: g.State, Group: true, Members: apijson.Each(g.Components, func(c componentView) string { return c.ID })})
	}
	for _, c := range g.Components {
		add(v2Component{ID: c.ID, Name: c.Name, Status: c.State, Description: orNull(c.Description), GroupID: orNull(groupID), Showcase: true})
	}
}

func (b *v2Builder) named(ids []string) []v2Component {
	return slices.DeleteFunc(slices.Clone(b.components), func(c v2Component) bool { return !slices.Contains(ids, c.ID) })
}

func (b *v2Builder) incident(i publicIncident) v2Incident {
	out := v2Incident{
		ID: i.ID, Name: i.Title, Status: string(i.Latest().Stage), Impact: indicators[i.State], Shortlink: b.site.linkTo("history#" + i.ID), PageID: b.page.ID,
		CreatedAt: v2Time(i.StartedAt()), StartedAt: v2Time(i.StartedAt()), UpdatedAt: v2Time(i.Latest().At), Components: b.named(i.Components),
	}
	before := operational
	for at, u := range slices.Backward(i.Updates) {
		after := i.State
		if u.Stage == alerting.Over {
			after = operational
		}
		if u.Stage == alerting.Monitoring {
			out.MonitoringAt = v2Time(u.At)
		}
		out.Updates = slices.Insert(out.Updates, 0, v2Update{
			ID: publicID("update", i.ID+strconv.Itoa(len(i.Updates)-at)), IncidentID: i.ID, Status: string(u.Stage), Body: u.Body,
			CreatedAt: v2Time(u.At), UpdatedAt: v2Time(u.At), DisplayAt: v2Time(u.At),
			Affected: apijson.Each(out.Components, func(c v2Component) v2Affected { return v2Affected{c.ID, c.Name, before, after} }),
		})
		before = after
	}
	if i.Resolved() {
		out.ResolvedAt = out.UpdatedAt
	}
	return out
}

func (b *v2Builder) maintenance(m publicMaintenance) v2Incident {
	// A window comes from the config, which has no dates of its own.
	changed := map[string]v2Time{"scheduled": b.page.UpdatedAt, "in_progress": v2Time(m.Start), "completed": v2Time(m.End)}[m.Status]
	out := v2Incident{
		ID: m.ID, Name: m.Name, Status: m.Status, Impact: "maintenance", Shortlink: b.site.linkTo("#" + m.ID), PageID: b.page.ID,
		CreatedAt: changed, UpdatedAt: changed, StartedAt: v2Time(m.Start), ScheduledFor: v2Time(m.Start), ScheduledUntil: v2Time(m.End),
		Components: b.named(m.Components), Updates: []v2Update{{
			ID: publicID("update", m.ID+m.Status), IncidentID: m.ID, Status: m.Status, Body: cmp.Or(m.Description, "Planned maintenance."),
			CreatedAt: changed, UpdatedAt: changed, DisplayAt: changed,
		}},
	}
	if m.Status == "completed" {
		out.ResolvedAt = changed
	}
	return out
}
