package api

import (
	"cmp"
	"fmt"
	"io"
	"net/http"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/timeline"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/auth"
)

func (a *API) getTimeline(w http.ResponseWriter, r *http.Request, _ auth.Identity) error {
	kept, err := a.Records.Record(r.Context())
	if err != nil {
		return err
	}
	published := kept.Find(r.PathValue("id"))
	var markdown string
	if len(published) == 1 && published[0].Kind == record.Posted {
		markdown = timeline.Titled(published[0].Heading(), "Posted by hand.", toldToCustomers(alerting.Incident{}, published))
	} else {
		incident, err := a.getIncident(r)
		if err != nil {
			return err
		}
		own, err := a.Reader.Incident(r.Context(), incident.ID)
		if err != nil {
			return err
		}
		around, err := a.Reader.Around(r.Context(), own, published)
		if err != nil {
			return err
		}
		markdown = timeline.Markdown(incident, append(around, toldToCustomers(own, published)...))
	}
	// Some browsers save text/markdown to a file, and all show plain text.
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, markdown) //nolint:gosec // it is plain text, and fails only if the client has gone
	return nil
}

// toldToCustomers lists every update, even one that has since been corrected or taken off the status page.
func toldToCustomers(i alerting.Incident, published []record.Entry) []alerting.Entry {
	var entries []alerting.Entry
	for _, entry := range published {
		for at, u := range entry.Updates {
			if at == 0 && u.Automatic {
				u.At = timeline.FirstTold(i, entry)
			}
			note := string(u.Stage)
			switch {
			case u.Deleted && u.EditedAt.IsZero():
				continue // it was never shown
			case u.Deleted:
				note += ", since deleted"
			case !entry.IsShown():
				note += ", not on the status page now"
			case !u.EditedAt.IsZero():
				note += ", as later edited"
			}
			text := fmt.Sprintf("%s told customers (%s): %s", cmp.Or(u.By, "probe"), note, u.Body)
			entries = append(entries, alerting.Entry{At: u.At, Text: text})
		}
	}
	return entries
}
