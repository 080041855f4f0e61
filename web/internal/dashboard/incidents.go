package dashboard

import (
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
)

// defaultLimit is the size of a page of incidents or of actions.
const defaultLimit = 50

type incidentsPage struct {
	frame
	Incidents   []incidentRow
	State, Next string
}

func (d *Dashboard) incidentsPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	params := query.ParamsOf(r)
	incidents, err := d.Reader.Incidents(r.Context(), params, defaultLimit)
	if err != nil {
		return err
	}
	rows, err := d.incidentRows(r.Context(), incidents.Items)
	if err != nil {
		return err
	}
	return writePage(w, http.StatusOK, "incidents", incidentsPage{
		frame:     d.newFrame(r, who, "incidents", "Incidents"),
		Incidents: rows,
		State:     params.Text("state"),
		Next:      incidents.Next,
	})
}

type incidentPage struct {
	frame
	holds
	Incident   alerting.Incident
	Deliveries []delivery
	Recipients []alerting.DestinationStatus
	Shared     []sharedPage
	Timeline   []timelineEntry
	Answered   []apijson.Run
	// Published has the incident's latest entries on the status page, if it has any.
	Published     []publishedEntry
	MorePublished int
	Alarm         falseAlarm
}

// HasSaid reports whether the likely cause or an error line has a server's words already.
func (p incidentPage) HasSaid(words string) bool {
	if cause, found := p.Incident.Evidence.LikelyCause(); found && strings.Contains(cause.Text, words) {
		return true
	}
	return slices.ContainsFunc(p.Incident.Journeys, func(t alerting.Trouble) bool { return strings.Contains(notify.Symptom(t), words) })
}

func (d *Dashboard) incidentPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	const entriesShown = 5
	incident, err := d.Reader.Incident(r.Context(), query.ParamsOf(r).Text("id"))
	if err != nil {
		return err
	}
	page := incidentPage{frame: d.newFrame(r, who, "incidents", incident.Title), Incident: notify.WithoutRepeats(incident)}
	page.holds = d.holds(page.frame)
	page.Shared = d.sharedPages(r.Context(), incident)
	if page.Deliveries, err = d.deliveries(r.Context(), incident.ID); err != nil {
		return err
	}
	page.Recipients = d.recipients(page.Deliveries)
	answered, err := d.Reader.AnsweredRuns(r.Context(), incident)
	if err != nil {
		return err
	}
	page.Answered = apijson.WithoutRepeats(apijson.Each(answered, apijson.FromRun))
	entries, err := d.Editor.Entries(r.Context(), incident.ID)
	if err != nil {
		return err
	}
	if page.Timeline, err = d.timeline(r.Context(), incident, entries); err != nil {
		return err
	}
	entries, page.MorePublished = firstOf(entries, entriesShown)
	page.Published = d.published(page.frame, entries)
	if page.Alarm, err = d.falseAlarmOf(r.Context(), page.frame, incident); err != nil {
		return err
	}
	return writePage(w, http.StatusOK, "incident", page)
}
