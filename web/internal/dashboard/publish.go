package dashboard

import (
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/command"
	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/publish"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/render"
)

// publishedEntry is an entry of the status page, with forms that return to Back.
type publishedEntry struct {
	apijson.Entry
	Back string
	page frame
	// Recurs says that it is one of several episodes. Correctable offers a link to its own page.
	Recurs, Correctable bool
}

// May is as for a frame.
func (e publishedEntry) May(action string) bool { return e.page.May(action) }

// Standing says what customers see of the entry.
func (e publishedEntry) Standing() badge {
	switch {
	case e.Retraction != nil:
		return badge{"Retracted", "none"}
	case e.Hidden:
		return badge{"Hidden", "none"}
	case e.Kind == record.Maintenance:
		return badge{render.Capitalise(string(e.Status)), "planned"}
	case !e.IsOngoing():
		return badge{"Resolved", "ok"}
	}
	return badge{render.Capitalise(string(e.Status)), impactTones[e.Impact]}
}

var impactTones = map[alerting.Impact]string{
	apijson.NoImpact: "planned", alerting.Slowness: "warn", alerting.PartialOutage: "partial", alerting.MajorOutage: "bad",
}

// ImpactInWords is empty for maintenance.
func (e publishedEntry) ImpactInWords() string {
	if e.Impact == "" {
		return ""
	}
	return render.Capitalise(apijson.ImpactInWords(e.Impact))
}

func (d *Dashboard) published(f frame, kept []record.Entry) []publishedEntry {
	entries := make([]publishedEntry, len(kept))
	recurs := map[string]bool{}
	for at, e := range kept {
		entry := publishedEntry{Entry: apijson.FromEntry(e), Back: f.Self, page: f}
		entry.Correctable = e.IsIncident() && d.Editor.CanCorrect() && f.May("postmortem")
		recurs[entry.Incident] = recurs[entry.Incident] || entry.Episode > 1
		entries[at] = entry
	}
	for at := range entries {
		entries[at].Recurs = recurs[entries[at].Incident]
	}
	return entries
}

type publishPage struct {
	frame
	Components []publish.Component
	// Withheld has the open incidents that wait for an operator.
	Withheld []alerting.Incident
	// AtHand has the incidents that may need an update, and Listed a page of all entries.
	AtHand, Listed []publishedEntry
	MoreAtHand     int
	Next           string
	// States has those that are set by hand. Settable is empty if none can be.
	States   []apijson.Entry
	Settable []public.State
}

// isAtHand keeps an incident for a while after its end, when a last word is often added.
func isAtHand(e record.Entry) bool {
	isRecent := time.Since(e.EndedAt()) < time.Hour
	return e.IsIncident() && e.Retraction == nil && (e.IsOngoing() || e.IsDetecting() || isRecent)
}

func (d *Dashboard) publishPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	const mostAtHand, listedAtOnce = 10, 25
	page := publishPage{frame: d.newFrame(r, who, "publish", "Status page"), Components: d.Catalog.Components}
	for _, i := range d.Monitor.OpenIncidents() {
		if i.Withheld != "" {
			page.Withheld = append(page.Withheld, i)
		}
	}
	entries, err := d.Editor.Entries(r.Context(), "")
	if err != nil {
		return err
	}
	listed, err := query.PageOfSize(query.ParamsOf(r), entries, listedAtOnce)
	if err != nil {
		return err
	}
	page.Listed, page.Next = d.published(page.frame, listed.Items), listed.Next

	var ongoing, ended []record.Entry
	for _, e := range entries {
		switch {
		case !isAtHand(e):
		case e.IsOngoing():
			ongoing = append(ongoing, e)
		default:
			ended = append(ended, e)
		}
	}
	if page.Pager("").Newest == "" { // whoever pages through the past wants the list
		atHand, _ := firstOf(slices.Concat(ongoing, ended), mostAtHand)
		page.AtHand, page.MoreAtHand = d.published(page.frame, atHand), max(0, len(ongoing)-mostAtHand)
	}

	states, err := d.Editor.States(r.Context())
	if err != nil {
		return err
	}
	page.States = apijson.Each(states, apijson.FromEntry)
	if d.Editor.CanCorrect() && len(page.Components) > 0 && page.May("set-state") {
		page.Settable = command.SettableStates()
	}
	return writePage(w, http.StatusOK, "publish", page)
}
