package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/alerting"
)

// Customers see each episode of an outage that recurs as an incident of its own, with its own bulletin. So nothing
// that was published changes when the outage returns, and nothing is ongoing between episodes.

const episodeMark = "-"

// episodeID is an episode's public id. The first has the incident's, under which it was published before any recurred.
func episodeID(incidentID string, number int) string {
	if number == 1 {
		return incidentID
	}
	return incidentID + episodeMark + strconv.Itoa(number)
}

// parseEpisodeID gives the number 0 for an id that names no episode.
func parseEpisodeID(id string) (incidentID string, number int) {
	incidentID, suffix, _ := strings.Cut(id, episodeMark)
	number, err := strconv.Atoi(suffix)
	if err != nil || number < 1 {
		return id, 0
	}
	return incidentID, number
}

// publicEpisodes lists the episodes that customers met and that are not hidden, oldest first.
func publicEpisodes(i alerting.Incident, c Component, bulletins map[string]alerting.Bulletin) []publicIncident {
	var all []publicIncident
	episodes := i.AllEpisodes()
	for at, e := range episodes {
		id := episodeID(i.ID, e.Number)
		if e.Impact == "" || bulletins[id].Hidden {
			continue
		}
		public := inCustomersWords(id, e, c).withBulletin(bulletins[id])
		public.Recurs = len(episodes) > 1
		// An update between episodes keeps this entry open, while later updates go to later entries. It ends with them.
		endsLater := func(next alerting.Episode) bool { return next.EndedAt.After(public.Latest().At) }
		if next := slices.IndexFunc(episodes[at+1:], endsLater); next >= 0 && !public.Resolved() {
			public.Updates = slices.Insert(public.Updates, 0, allClear(episodes[at+1+next].EndedAt, c))
		}
		all = append(all, public)
	}
	return all
}
