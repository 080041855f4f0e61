package publish

import (
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/public"
)

// Entry is an incident as customers see it, or as they would if it were shown.
type Entry struct {
	public.Incident
	Hidden bool
	// Record has the rest, which only operators may see.
	Record record.Entry
}

// Subject is the id with which an operator edits this entry alone.
// A first episode's public id will not do, because it stands for the whole incident.
func (e Entry) Subject() string {
	if e.Episode == 1 {
		return e.ID + "-1"
	}
	return e.ID
}

// Preview shows operators what the status page makes of the incidents among some entries, in the same order.
func Preview(entries []record.Entry) []Entry {
	hasRecurred := map[string]bool{}
	for _, e := range entries {
		for _, s := range e.Sources {
			hasRecurred[s.Incident] = hasRecurred[s.Incident] || s.Episode > 1
		}
	}
	var previews []Entry
	for _, e := range entries {
		if !e.IsIncident() {
			continue
		}
		preview := Entry{Incident: Incident(e), Hidden: e.Hidden, Record: e}
		if hasRecurred[e.ID] {
			preview.Episode = 1
		}
		previews = append(previews, preview)
	}
	return previews
}
