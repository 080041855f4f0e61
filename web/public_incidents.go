package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
)

// publicIncident is an incident in customers' words.
type publicIncident struct {
	ID, Title string
	// Recurs says that it is one of several episodes.
	Recurs     bool
	State      state
	Components []string       // ids
	Updates    []publicUpdate // newest first, and never empty
}

type publicUpdate struct {
	At    time.Time
	Stage alerting.Stage
	Body  string
}

func (i publicIncident) Latest() publicUpdate { return i.Updates[0] }
func (i publicIncident) StartedAt() time.Time { return i.Updates[len(i.Updates)-1].At }
func (i publicIncident) Resolved() bool       { return i.Latest().Stage == alerting.Over }

// withBulletin adds what operators have said. The latest word stands, whether it is theirs or probe's.
func (i publicIncident) withBulletin(b alerting.Bulletin) publicIncident {
	i.Title = cmp.Or(b.Title, i.Title)
	for _, u := range b.Updates {
		i.Updates = append(i.Updates, publicUpdate{u.At.UTC(), u.Stage, u.Body})
	}
	slices.SortStableFunc(i.Updates, func(a, b publicUpdate) int { return a.At.Compare(b.At) })
	slices.Reverse(i.Updates)
	return i
}

// inCustomersWords takes nothing from an episode but its impact and its times.
func inCustomersWords(id string, e alerting.Episode, c Component) publicIncident {
	name := humanize.Markdown(c.Name)
	wording := map[alerting.Impact][2]string{
		alerting.Slowness:      {c.Name + " is slower than usual", "Our monitoring shows that " + name + " is responding slowly."},
		alerting.PartialOutage: {c.Name + " is failing for some requests", "Our monitoring shows that some requests to " + name + " are failing."},
		alerting.MajorOutage:   {c.Name + " is unavailable", "Our monitoring shows that requests to " + name + " are failing."},
	}[e.Impact]
	public := publicIncident{
		ID: id, Title: wording[0], State: stateOf(e.Impact), Components: []string{publicID("component", c.Service)},
		Updates: []publicUpdate{{e.ImpactSince, alerting.Investigating, wording[1]}},
	}
	if !e.EndedAt.IsZero() {
		public.Updates = append(public.Updates, allClear(e.EndedAt, c))
	}
	return public
}

func allClear(at time.Time, c Component) publicUpdate {
	return publicUpdate{at, alerting.Over, "Our monitoring no longer shows a problem with " + humanize.Markdown(c.Name) + "."}
}

// asTheyStand words an episode that lasts by what customers meet now. Once it is over, it is known by its worst.
func asTheyStand(m Monitor, incidents ...alerting.Incident) []alerting.Incident {
	for at, i := range incidents {
		episode := i.LatestEpisode()
		if !episode.EndedAt.IsZero() || episode.Impact == "" {
			continue
		}
		s, _ := m.Service(i.Service)
		episode.Impact = cmp.Or(s.Impact, episode.Impact)
		all := i.AllEpisodes()
		incidents[at].Episodes = append(slices.Clip(all[:len(all)-1]), episode)
	}
	return incidents
}

// publicIncidents merges detected incidents with bulletins. Of two copies of an incident, the first counts.
func (s Site) publicIncidents(detected []alerting.Incident, bulletins []alerting.Bulletin) []publicIncident {
	components := make(map[string]Component, len(s.Components))
	for _, c := range s.Components {
		components[c.Service] = c
	}
	var all []publicIncident
	byID := map[string]alerting.Bulletin{}
	for _, b := range bulletins {
		if byID[b.ID] = b; !b.Manual || b.Hidden || len(b.Updates) == 0 {
			continue
		}
		manual := publicIncident{ID: b.ID, State: stateOf(b.Impact)}
		for _, service := range b.Services {
			if _, public := components[service]; public {
				manual.Components = append(manual.Components, publicID("component", service))
			}
		}
		all = append(all, manual.withBulletin(b))
	}
	seen := map[string]bool{}
	shown := map[string]int{} // by service
	for _, i := range detected {
		if c, public := components[i.Service]; public && !seen[i.ID] && shown[i.Service] < incidentsEach {
			episodes := publicEpisodes(i, c, byID)
			episodes = episodes[max(0, len(episodes)-(incidentsEach-shown[i.Service])):]
			shown[i.Service] += len(episodes)
			all = append(all, episodes...)
		}
		seen[i.ID] = true
	}
	slices.SortFunc(all, func(a, b publicIncident) int {
		return cmp.Or(b.StartedAt().Compare(a.StartedAt()), cmp.Compare(a.ID, b.ID))
	})
	return all
}

// Ongoing lists the incidents that are not resolved.
func (v publicView) Ongoing() []publicIncident {
	return slices.DeleteFunc(slices.Clone(v.Incidents), publicIncident.Resolved)
}

// Past lists at most limit resolved incidents.
func (v publicView) Past(limit int) []publicIncident {
	past := slices.DeleteFunc(slices.Clone(v.Incidents), func(i publicIncident) bool { return !i.Resolved() })
	return past[:min(len(past), limit)]
}

// Planned lists the maintenance that is in progress or to come.
func (v publicView) Planned() []publicMaintenance {
	return slices.DeleteFunc(slices.Clone(v.Maintenance), func(m publicMaintenance) bool { return m.Status == "completed" })
}

// Named returns the components with the given ids.
func (v publicView) Named(ids []string) []componentView {
	return slices.DeleteFunc(slices.Clone(v.Components), func(c componentView) bool { return !slices.Contains(ids, c.ID) })
}
