package publish

import (
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/public"
)

// Entry is an incident as customers see it, or as they would if it were not hidden.
type Entry struct {
	public.Incident
	Hidden bool
}

// Subject is the id with which an operator edits this entry alone.
// A first episode's public id will not do, because it stands for the whole incident.
func (e Entry) Subject() string {
	if e.Episode == 1 {
		return e.ID + episodeSeparator + "1"
	}
	return e.ID
}

// Preview shows operators what the status page makes of some incidents and bulletins, newest first.
func (c Catalog) Preview(services Services, detected []alerting.Incident, bulletins []alerting.Bulletin) []Entry {
	hidden := map[string]bool{}
	unhidden := slices.Clone(bulletins)
	for i, b := range bulletins {
		hidden[b.ID] = b.Hidden
		unhidden[i].Hidden = false
	}
	var entries []Entry
	for _, incident := range c.incidents(currentOutages(services, detected), unhidden) {
		entries = append(entries, Entry{Incident: incident, Hidden: hidden[incident.ID]})
	}
	return entries
}
