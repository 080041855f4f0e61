package publish

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/public"
)

// incidentsPerComponent is how many detected incidents the history shows of a component.
const incidentsPerComponent = 50

// outage is as much of a detected incident as publishing needs.
type outage struct {
	id, service string
	episodes    []alerting.Episode // oldest first, and never empty
	// vagueFrom is set if the impact may be that of a job. Episodes that end after it say nothing of requests.
	vagueFrom *time.Time
}

func outageOf(i alerting.Incident) outage {
	return outage{id: i.ID, service: i.Service, episodes: i.AllEpisodes(), vagueFrom: vagueFrom(i)}
}

// vagueFrom is nil for an incident without jobs, and while a journey with steps fails.
func vagueFrom(i alerting.Incident) *time.Time {
	if len(i.Journeys) == 0 && i.Resolution != "" {
		return new(i.LatestEpisode().Since) // its journeys have left the config, and may have been jobs
	}
	var from *time.Time
	for _, t := range i.Journeys {
		switch {
		case !t.CheckIn && t.Outcome == checks.Fail:
			return nil
		case t.CheckIn && (from == nil || t.Since.Before(*from)):
			from = new(t.Since)
		}
	}
	return from
}

func (o outage) isVague(e alerting.Episode) bool {
	return o.vagueFrom != nil && (e.EndedAt.IsZero() || !e.EndedAt.Before(*o.vagueFrom))
}

// currentOutages gives an ongoing episode the impact that customers meet now. An episode that is over keeps its worst.
func currentOutages(services Services, incidents []alerting.Incident) []outage {
	var outages []outage
	for _, i := range incidents {
		o := outageOf(i)
		if latest := i.LatestEpisode(); latest.EndedAt.IsZero() && latest.Impact != "" {
			status, _ := services.Service(i.Service)
			o.episodes = slices.Clone(o.episodes) // they are shared with the monitor
			o.episodes[len(o.episodes)-1].Impact = cmp.Or(status.Impact, latest.Impact)
		}
		outages = append(outages, o)
	}
	return outages
}

// incidents lists detected incidents and those posted by hand, newest first. Of two copies of an outage, the first counts.
func (c Catalog) incidents(outages []outage, bulletins []alerting.Bulletin) []public.Incident {
	components := make(map[string]Component, len(c.Components))
	for _, component := range c.Components {
		components[component.Service] = component
	}

	var all []public.Incident
	bulletinByID := map[string]alerting.Bulletin{}
	for _, b := range bulletins {
		bulletinByID[b.ID] = b
		if isShownManual(b) {
			all = append(all, manualIncident(b, components))
		}
	}

	seen := map[string]bool{}
	shown := map[string]int{} // by service
	for _, o := range outages {
		component, isPublic := components[o.service]
		room := incidentsPerComponent - shown[o.service]
		if !isPublic || seen[o.id] || room == 0 {
			continue
		}
		seen[o.id] = true
		episodes := publicEpisodes(o, component, bulletinByID)
		episodes = episodes[max(0, len(episodes)-room):]
		shown[o.service] += len(episodes)
		all = append(all, episodes...)
	}

	slices.SortFunc(all, func(a, b public.Incident) int {
		return cmp.Or(b.StartedAt().Compare(a.StartedAt()), cmp.Compare(a.ID, b.ID))
	})
	return all
}

// isShownManual reports whether a bulletin is an incident that was posted by hand, and that customers see.
func isShownManual(b alerting.Bulletin) bool { return b.Manual && !b.Hidden && len(b.Updates) > 0 }

func manualIncident(b alerting.Bulletin, components map[string]Component) public.Incident {
	incident := public.Incident{ID: b.ID, State: stateOf(b.Impact)}
	for _, service := range b.Services {
		if _, isPublic := components[service]; isPublic {
			incident.Components = append(incident.Components, componentID(service))
		}
	}
	return withBulletin(incident, b)
}

// withBulletin adds what operators have said, and puts the updates newest first.
// The newest update decides the incident's stage, whether an operator or probe wrote it.
func withBulletin(i public.Incident, b alerting.Bulletin) public.Incident {
	i.Title = cmp.Or(b.Title, i.Title)
	for _, u := range b.Updates {
		i.Updates = append(i.Updates, public.Update{At: u.At.UTC(), Stage: public.Stage(u.Stage), Body: u.Body})
	}
	slices.SortStableFunc(i.Updates, func(a, b public.Update) int { return a.At.Compare(b.At) })
	slices.Reverse(i.Updates)
	return i
}

// inCustomersWords takes nothing from an episode but its impact and its times.
func (o outage) inCustomersWords(id string, e alerting.Episode, c Component) public.Incident {
	name := humanize.Markdown(c.Name)
	var title, body string
	switch {
	case o.isVague(e):
		title = c.Name + " has a problem"
		body = "Our monitoring shows a problem with " + name + "."
	case e.Impact == alerting.Slowness:
		title = c.Name + " is slower than usual"
		body = "Our monitoring shows that " + name + " is responding slowly."
	case e.Impact == alerting.PartialOutage:
		title = c.Name + " is failing for some requests"
		body = "Our monitoring shows that some requests to " + name + " are failing."
	case e.Impact == alerting.MajorOutage:
		title = c.Name + " is unavailable"
		body = "Our monitoring shows that requests to " + name + " are failing."
	}
	incident := public.Incident{
		ID:         id,
		Title:      title,
		State:      stateOf(e.Impact),
		Components: []string{componentID(c.Service)},
		Updates:    []public.Update{{At: e.ImpactSince, Stage: public.Investigating, Body: body}},
	}
	if !e.EndedAt.IsZero() {
		incident.Updates = append(incident.Updates, allClear(e.EndedAt, c))
	}
	return incident
}

func allClear(at time.Time, c Component) public.Update {
	body := "Our monitoring no longer shows a problem with " + humanize.Markdown(c.Name) + "."
	return public.Update{At: at, Stage: public.Resolved, Body: body}
}
