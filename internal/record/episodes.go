package record

import (
	"strconv"
	"strings"
)

// Customers see each episode of an outage that recurs as an incident of its own. So nothing that was published changes
// when the outage returns, and nothing is ongoing between episodes.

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
