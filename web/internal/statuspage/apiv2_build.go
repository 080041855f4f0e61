package statuspage

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/probe/probe/web/internal/public"
)

var indicators = map[public.State]string{
	public.Operational:      "none",
	public.UnderMaintenance: "maintenance",
	public.NoData:           "minor",
	public.Degraded:         "minor",
	public.PartialOutage:    "major",
	public.MajorOutage:      "critical",
}

// v2Builder holds what every part of an answer shares.
type v2Builder struct {
	site       Site
	page       v2Page
	components []v2Component
}

// v2Documents makes the API's answers, by their paths under /api/v2/.
func (s Site) v2Documents(view public.View, now time.Time) map[string]v2Document {
	page := v2Page{ID: public.ID("page", s.Title), Name: s.Title, URL: s.URL, TimeZone: "Etc/UTC", UpdatedAt: v2Time(now)}
	b := &v2Builder{site: s, page: page, components: []v2Component{}}
	for _, g := range view.Groups() {
		b.addGroup(g)
	}
	status := v2Status{Indicator: indicators[announcedState(view.Components)], Description: view.Headline()}
	ongoing := b.incidents(view.Ongoing())
	planned := b.windows(view, public.Scheduled, public.InProgress)
	allWindows := b.windows(view, public.Scheduled, public.InProgress, public.Completed)
	return map[string]v2Document{
		"summary.json": {Page: page, Status: status, Components: b.components, Incidents: ongoing, Maintenances: planned},

		"status.json":                          {Page: page, Status: status},
		"components.json":                      {Page: page, Components: b.components},
		"incidents.json":                       {Page: page, Incidents: b.incidents(firstListed(view.Incidents))},
		"incidents/unresolved.json":            {Page: page, Incidents: ongoing},
		"scheduled-maintenances.json":          {Page: page, Maintenances: allWindows},
		"scheduled-maintenances/upcoming.json": {Page: page, Maintenances: b.windows(view, public.Scheduled)},
		"scheduled-maintenances/active.json":   {Page: page, Maintenances: b.windows(view, public.InProgress)},
	}
}

// announced makes an undecided component operational. The clients of this format tell customers of any other state.
func announced(c public.Component) public.Component {
	if c.Undecided {
		c.State = public.Operational
	}
	return c
}

func announcedState(components []public.Component) public.State {
	all := make([]public.Component, len(components))
	for i, c := range components {
		all[i] = announced(c)
	}
	return public.Overall(all)
}

// addGroup adds a group's components. In this format, a named group is a component too.
func (b *v2Builder) addGroup(g public.Group) {
	var groupID string
	if g.Name != "" {
		groupID = public.ID("group", g.Name)
		group := v2Component{ID: groupID, Name: g.Name, Status: announcedState(g.Components), Group: true}
		group.NoData = g.State == public.NoData
		for _, c := range g.Components {
			group.Members = append(group.Members, c.ID)
		}
		b.addComponent(group)
	}
	for _, c := range g.Components {
		b.addComponent(v2Component{
			ID: c.ID, Name: c.Name, Description: orNull(c.Description), GroupID: orNull(groupID), Showcase: true,
			Status: announced(c).State, NoData: c.Undecided,
		})
	}
}

func (b *v2Builder) addComponent(c v2Component) {
	c.Position = len(b.components) + 1
	c.PageID = b.page.ID
	c.CreatedAt = b.page.UpdatedAt
	c.UpdatedAt = b.page.UpdatedAt
	if c.Status == public.NoData {
		c.Status = public.Degraded
		c.NoData = true
	}
	b.components = append(b.components, c)
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (b *v2Builder) named(ids []string) []v2Component {
	named := []v2Component{}
	for _, c := range b.components {
		if slices.Contains(ids, c.ID) {
			named = append(named, c)
		}
	}
	return named
}

func (b *v2Builder) incidents(incidents []public.Incident) []v2Incident {
	out := []v2Incident{}
	for _, i := range incidents {
		out = append(out, b.incident(i))
	}
	return out
}

func (b *v2Builder) incident(i public.Incident) v2Incident {
	out := v2Incident{
		ID:         i.ID,
		Name:       i.Title,
		Status:     string(i.Latest().Stage),
		Impact:     indicators[i.State],
		Shortlink:  b.site.linkTo("history#" + i.ID),
		PageID:     b.page.ID,
		CreatedAt:  v2Time(i.StartedAt()),
		StartedAt:  v2Time(i.StartedAt()),
		UpdatedAt:  v2Time(i.Latest().At),
		Components: b.named(i.Components),
	}
	// Oldest first, because each update gives the components' state before it.
	before := public.Operational
	for _, u := range slices.Backward(i.Updates) {
		after := i.State
		if u.Stage == public.Resolved {
			after = public.Operational
		}
		if u.Stage == public.Monitoring {
			out.MonitoringAt = v2Time(u.At)
		}
		number := len(out.Updates) + 1
		update := newV2Update(i.ID, strconv.Itoa(number), string(u.Stage), u.Body, v2Time(u.At))
		update.Affected = []v2Affected{}
		for _, c := range out.Components {
			update.Affected = append(update.Affected, v2Affected{Code: c.ID, Name: c.Name, OldStatus: before, NewStatus: after})
		}
		out.Updates = append(out.Updates, update)
		before = after
	}
	slices.Reverse(out.Updates)
	if i.Resolved() {
		out.ResolvedAt = out.UpdatedAt
	}
	return out
}

// newV2Update makes an update. key tells it from the incident's other updates.
func newV2Update(incidentID, key, status, body string, at v2Time) v2Update {
	return v2Update{
		ID: public.ID("update", incidentID+key), IncidentID: incidentID, Status: status, Body: body,
		CreatedAt: at, UpdatedAt: at, DisplayAt: at,
	}
}

// windows lists the maintenance that has one of the statuses, latest first.
func (b *v2Builder) windows(view public.View, statuses ...string) []v2Incident {
	out := []v2Incident{}
	for _, m := range slices.Backward(view.Maintenance) {
		if slices.Contains(statuses, m.Status) && len(out) < mostListed {
			out = append(out, b.window(m))
		}
	}
	return out
}

func (b *v2Builder) window(m public.Maintenance) v2Incident {
	// A window comes from the config, which does not say when it was written.
	changed := b.page.UpdatedAt
	var resolved v2Time
	switch m.Status {
	case public.InProgress:
		changed = v2Time(m.Start)
	case public.Completed:
		changed = v2Time(m.End)
		resolved = changed
	}
	return v2Incident{
		ID:             m.ID,
		Name:           m.Name,
		Status:         m.Status,
		Impact:         "maintenance",
		Shortlink:      b.site.linkTo("#" + m.ID),
		PageID:         b.page.ID,
		CreatedAt:      changed,
		UpdatedAt:      changed,
		StartedAt:      v2Time(m.Start),
		ResolvedAt:     resolved,
		ScheduledFor:   v2Time(m.Start),
		ScheduledUntil: v2Time(m.End),
		Components:     b.named(m.Components),
		Updates:        []v2Update{newV2Update(m.ID, m.Status, m.Status, cmp.Or(m.Description, "Planned maintenance."), changed)},
	}
}
