package statuspage

import (
	"slices"
	"strings"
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
	*catalog
	page       v2Page
	components []v2Component
	// positions finds a component by its id.
	positions map[string]int
}

// v2Answers makes the API's answers, by their paths under /api/v2/.
var v2Answers = map[string]func(*v2Builder) v2Document{
	"summary.json": func(b *v2Builder) v2Document {
		planned := b.windows(public.Scheduled, public.InProgress)
		return v2Document{Status: b.status(), Components: b.components, Incidents: b.incidents(b.view.Ongoing()), Maintenances: planned}
	},
	"status.json":     func(b *v2Builder) v2Document { return v2Document{Status: b.status()} },
	"components.json": func(b *v2Builder) v2Document { return v2Document{Components: b.components} },
	"incidents.json": func(b *v2Builder) v2Document {
		return v2Document{Incidents: b.incidents(firstListed(b.view.Incidents))}
	},
	"incidents/unresolved.json": func(b *v2Builder) v2Document { return v2Document{Incidents: b.incidents(b.view.Ongoing())} },

	"scheduled-maintenances.json":          v2Windows(public.Scheduled, public.InProgress, public.Completed),
	"scheduled-maintenances/upcoming.json": v2Windows(public.Scheduled),
	"scheduled-maintenances/active.json":   v2Windows(public.InProgress),
}

// v2Windows is never asked for cancelled maintenance, for which the format has no status.
func v2Windows(statuses ...string) func(*v2Builder) v2Document {
	return func(b *v2Builder) v2Document { return v2Document{Maintenances: b.windows(statuses...)} }
}

func (c *catalog) v2Document(name string) v2Document {
	site := c.site
	page := v2Page{ID: public.ID("page", site.Title), Name: site.Title, URL: site.URL, TimeZone: c.zone.String(), UpdatedAt: v2Time(c.at)}
	if page.TimeZone == "UTC" {
		page.TimeZone = "Etc/UTC"
	}
	b := &v2Builder{catalog: c, page: page, components: []v2Component{}, positions: map[string]int{}}
	for _, g := range c.view.Groups() {
		b.addGroup(g)
	}
	document := v2Answers[name](b)
	document.Page = page
	return document
}

// status is the banner's, unless the banner tells only of undecided components.
func (b *v2Builder) status() v2Status {
	state := b.view.State
	if state == public.NoData {
		state = announcedState(b.view.Components)
	}
	return v2Status{Indicator: indicators[state], Description: b.view.Headline()}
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
		component := v2Component{
			ID: c.ID, Name: c.Name, Description: orNull(c.Description), GroupID: orNull(groupID), Showcase: true,
			Status: announced(c).State, NoData: c.Undecided,
		}
		if !c.Since.IsZero() {
			component.StartDate = new(c.Since.Format(time.DateOnly))
		}
		b.addComponent(component)
	}
}

func (b *v2Builder) addComponent(c v2Component) {
	b.positions[c.ID] = len(b.components)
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
	for _, id := range ids {
		if position, found := b.positions[id]; found {
			named = append(named, b.components[position])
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
	e := b.incidentEvent(i)
	out := b.event(e)
	out.Status = string(i.Latest().Stage)
	out.Impact = indicators[i.State]
	out.ResolvedAt = v2Time(e.End)
	if n := slices.IndexFunc(i.Updates, func(u public.Update) bool { return u.Stage == public.Monitoring }); n >= 0 {
		out.MonitoringAt = v2Time(i.Updates[n].At)
	}
	if p := i.Postmortem; p != nil && i.Resolved() {
		out.Status = "postmortem"
		update := public.Update{ID: public.ID("postmortem", i.ID), At: p.At, EditedAt: p.EditedAt, Stage: "postmortem", Body: p.Body}
		out.Updates = slices.Insert(out.Updates, 0, newV2Update(i.ID, update))
	}
	return out
}

// event has what incidents and maintenance have in common.
func (b *v2Builder) event(e event) v2Incident {
	out := v2Incident{
		ID:         e.ID,
		Name:       e.Title,
		Shortlink:  b.site.linkTo(e.Path),
		PageID:     b.page.ID,
		CreatedAt:  v2Time(e.announcedAt()),
		StartedAt:  v2Time(e.Start),
		UpdatedAt:  v2Time(e.UpdatedAt),
		Components: b.named(e.components),
	}
	// Oldest first, because each update gives the components' state before it.
	before := public.Operational
	for _, u := range slices.Backward(e.updates) {
		after := u.State
		update := newV2Update(e.ID, u)
		for _, c := range e.Affected {
			update.Affected = append(update.Affected, v2Affected{Code: c.ID, Name: c.Name, OldStatus: before, NewStatus: after})
		}
		out.Updates = append(out.Updates, update)
		before = after
	}
	slices.Reverse(out.Updates)
	return out
}

func newV2Update(incidentID string, u public.Update) v2Update {
	return v2Update{
		ID: u.ID, IncidentID: incidentID, Status: string(u.Stage), Body: u.Body, Affected: []v2Affected{},
		CreatedAt: v2Time(u.At), UpdatedAt: v2Time(latest(u.At, u.EditedAt)), DisplayAt: v2Time(u.At),
	}
}

// windows lists the maintenance that has one of the statuses, latest first.
func (b *v2Builder) windows(statuses ...string) []v2Incident {
	out := []v2Incident{}
	for _, m := range slices.Backward(b.view.Maintenance) {
		if slices.Contains(statuses, m.Status) && len(out) < mostListed {
			out = append(out, b.window(m))
		}
	}
	return out
}

func (b *v2Builder) window(m public.Maintenance) v2Incident {
	e := b.maintenanceEvent(m)
	out := b.event(e)
	out.Status = m.Status
	out.Impact = "maintenance"
	out.ScheduledFor = v2Time(m.Start)
	out.ScheduledUntil = v2Time(m.End)
	if m.Status == public.Completed {
		out.ResolvedAt = v2Time(m.End)
	}
	// The format has no place for a description but an update.
	announcement := &out.Updates[len(out.Updates)-1]
	announcement.Body = strings.TrimSpace(announcement.Body + "\n\n" + e.Preface())
	return out
}
