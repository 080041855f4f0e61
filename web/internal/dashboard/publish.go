package dashboard

import (
	"net/http"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/publish"
)

// publishedEntry is an entry of the status page, with forms that return to Back.
type publishedEntry struct {
	publish.Entry
	Back string
	who  auth.Identity
}

// May is as for a frame.
func (e publishedEntry) May(action string) bool { return e.who.May(action) }

func (d *Dashboard) published(f frame, kept []record.Entry) []publishedEntry {
	var entries []publishedEntry
	for _, entry := range publish.Preview(kept) {
		entries = append(entries, publishedEntry{Entry: entry, Back: f.Self, who: f.who})
	}
	return entries
}

type publishPage struct {
	frame
	Components []publish.Component
	Incidents  []publishedEntry
	// Withheld has the open incidents that wait for an operator.
	Withheld []alerting.Incident
}

func (d *Dashboard) publishPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	const resolvedShown = 5
	page := publishPage{frame: newFrame(r, who, "publish", "Status page"), Components: d.Catalog.Components}
	for _, i := range d.Monitor.OpenIncidents() {
		if i.Withheld != "" {
			page.Withheld = append(page.Withheld, i)
		}
	}
	kept, err := d.Records.Record(r.Context())
	if err != nil {
		return err
	}
	resolved := 0
	for _, entry := range d.published(page.frame, kept.Entries()) {
		if entry.Resolved() {
			resolved++
		}
		if !entry.Resolved() || resolved <= resolvedShown {
			page.Incidents = append(page.Incidents, entry)
		}
	}
	return writePage(w, http.StatusOK, "publish", page)
}
