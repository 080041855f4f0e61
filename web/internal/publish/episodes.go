package publish

import (
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/public"
)

// Customers see each episode of an outage that recurs as an incident of its own, with its own bulletin. So nothing
// that was published changes when the outage returns, and nothing is ongoing between episodes.

const episodeSeparator = "-"

// EpisodeID is an episode's public id. The first episode has the incident's id, because it is published before
// anyone knows that the outage will recur.
func EpisodeID(incidentID string, number int) string {
	if number == 1 {
		return incidentID
	}
	return incidentID + episodeSeparator + strconv.Itoa(number)
}

// ParseEpisodeID splits an id such as ID-2. The number is 0 if the id names no episode.
func ParseEpisodeID(id string) (incidentID string, number int) {
	incidentID, suffix, _ := strings.Cut(id, episodeSeparator)
	number, err := strconv.Atoi(suffix)
	if err != nil || number < 1 {
		return id, 0
	}
	return incidentID, number
}

// publicEpisodes lists the episodes that customers met and that are not hidden, oldest first.
func publicEpisodes(o outage, c Component, bulletins map[string]alerting.Bulletin) []public.Incident {
	var all []public.Incident
	for at, e := range o.episodes {
		id := EpisodeID(o.id, e.Number)
		if e.Impact == "" || bulletins[id].Hidden {
			continue
		}
		entry := withBulletin(o.inCustomersWords(id, e, c), bulletins[id])
		if len(o.episodes) > 1 {
			entry.Episode = e.Number
		}

		// An update between episodes reopens this entry, but further updates go to the entries of later episodes.
		// So that it does not stay open for ever, it is resolved when the next of those episodes ends.
		later := o.episodes[at+1:]
		next := slices.IndexFunc(later, func(e alerting.Episode) bool { return e.EndedAt.After(entry.Latest().At) })
		if next >= 0 && !entry.Resolved() {
			entry.Updates = slices.Insert(entry.Updates, 0, allClear(later[next].EndedAt, c))
		}
		all = append(all, entry)
	}
	return all
}
