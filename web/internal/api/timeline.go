package api

import (
	"fmt"
	"io"
	"net/http"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/timeline"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/auth"
)

func (a *API) getTimeline(w http.ResponseWriter, r *http.Request, _ auth.Identity) error {
	incident, err := a.getIncident(r)
	if err != nil {
		return err
	}
	// Some browsers save text/markdown to a file, and all show plain text.
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, timeline.Markdown(incident, a.toldToCustomers(incident.ID))) // fails only if the client has gone
	return nil
}

// toldToCustomers lists what operators wrote on the status page about an incident.
func (a *API) toldToCustomers(incidentID string) []alerting.Entry {
	var entries []alerting.Entry
	for _, b := range a.Monitor.Bulletins() {
		if about, _ := record.ParseEpisodeID(b.ID); about != incidentID {
			continue
		}
		for _, u := range b.Updates {
			entries = append(entries, alerting.Entry{At: u.At, Text: fmt.Sprintf("%s told customers (%s): %s", u.By, u.Stage, u.Body)})
		}
	}
	return entries
}
