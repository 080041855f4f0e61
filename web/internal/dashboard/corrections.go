package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/retractions"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/router"
)

func (d *Dashboard) addCorrectionRoutes(routes *router.Router) {
	routes.Protected("GET /entry", d.entryPage)
	routes.Protected("POST /retract", form(d.retract))
	routes.Protected("POST /unretract", form(d.unretract))
	routes.Protected("POST /edit", form(d.editEntry))
	routes.Protected("POST /edit-update", form(d.editUpdate))
	routes.Protected("POST /delete-update", form(d.deleteUpdate))
	routes.Protected("POST /postmortem", form(d.addPostmortem))
	routes.Protected("POST /edit-postmortem", form(d.editPostmortem))
	routes.Protected("POST /set-state", form(d.setState))
	routes.Protected("POST /clear-state", form(d.clearState))
}

// falseAlarm is what a page says of an incident's retractions, and its forms to make or undo one.
type falseAlarm struct {
	Subject, Back string
	Made          []apijson.Retraction
	// Left has the episodes that are not retracted. It is empty unless there are several episodes.
	Left                []alerting.Episode
	MayRetract, MayUndo bool
}

// Effect says what the retractions do to uptime.
func (f falseAlarm) Effect() []string { return apijson.EffectOf(f.Made...) }

// Latest is the retraction that was made last.
func (f falseAlarm) Latest() apijson.Retraction {
	return slices.MaxFunc(f.Made, func(a, b apijson.Retraction) int { return a.At.Compare(b.At) })
}

func (d *Dashboard) falseAlarmOf(ctx context.Context, f frame, incident alerting.Incident) (falseAlarm, error) {
	alarm := falseAlarm{Subject: incident.ID, Back: f.Self}
	if incident.Kind != alerting.Availability || !d.Editor.CanRetract() {
		return alarm, nil
	}
	made, err := d.Reader.Retractions(ctx, retractions.Query{Incident: incident.ID})
	alarm.Made = apijson.Each(made, apijson.FromRetraction)
	for _, episode := range slices.Backward(incident.Episodes) {
		if !slices.ContainsFunc(made, func(r retractions.Counted) bool { return r.Episode == episode.Number }) {
			alarm.Left = append(alarm.Left, episode)
		}
	}
	alarm.MayRetract = f.May("retract") && len(made) <= incident.Recurrences
	alarm.MayUndo = f.May("unretract")
	return alarm, err
}

// incidentRow is an incident in a list. Retracted is as from [apijson.RetractedInWords].
type incidentRow struct {
	alerting.Incident
	Retracted string
}

func (d *Dashboard) incidentRows(ctx context.Context, incidents []alerting.Incident) ([]incidentRow, error) {
	made, err := d.Reader.Retractions(ctx, retractions.Query{WithoutRuns: true})
	episodes := map[string]int{}
	for _, r := range made {
		episodes[r.Incident]++
	}
	return apijson.Each(incidents, func(i alerting.Incident) incidentRow {
		return incidentRow{i, apijson.RetractedInWords(episodes[i.ID], i.Recurrences+1)}
	}), err
}

type entryPage struct {
	frame
	Entry publishedEntry
	// Choices has the components that the entry can name.
	Choices     []componentChoice
	Correctable bool
	Alarm       falseAlarm
}

type componentChoice struct {
	apijson.EntryComponent
	Chosen bool
}

// entryPage shows one entry of the status page, with the forms that correct it.
func (d *Dashboard) entryPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	id := query.ParamsOf(r).Text("id")
	found, err := d.Editor.Entries(r.Context(), id)
	if err != nil {
		return err
	}
	if id == "" || len(found) == 0 {
		return refusal.NotFound("nothing on the status page has that id")
	}
	page := entryPage{frame: d.newFrame(r, who, "publish", found[0].Heading())}
	page.Entry = d.published(page.frame, found[:1])[0]
	page.Correctable, page.Entry.Correctable = page.Entry.Correctable, false // this is the page that the link leads to

	for _, c := range page.Entry.Components {
		page.Choices = append(page.Choices, componentChoice{c, true})
	}
	for _, c := range d.Catalog.Components {
		if !slices.ContainsFunc(page.Entry.Components, func(named apijson.EntryComponent) bool { return named.Service == c.Service }) {
			page.Choices = append(page.Choices, componentChoice{EntryComponent: apijson.EntryComponent{Service: c.Service, Name: c.Name}})
		}
	}

	page.Alarm = falseAlarm{Subject: page.Entry.Subject, Back: page.Self}
	if page.Correctable && d.Editor.CanRetract() {
		page.Alarm.MayRetract = page.Entry.Retraction == nil && page.May("retract")
		page.Alarm.MayUndo = page.Entry.Retraction != nil && page.May("unretract")
	}
	return writePage(w, http.StatusOK, "entry", page)
}

func reasonIn(r *http.Request) apijson.ReasonRequest {
	return apijson.ReasonRequest{Reason: r.PostFormValue("reason")}
}

func (d *Dashboard) retract(r *http.Request, actor string) error {
	_, err := d.Editor.Retract(r.Context(), cmp.Or(r.PostFormValue("episode"), r.PostFormValue("subject")), reasonIn(r), actor)
	return err
}

func (d *Dashboard) unretract(r *http.Request, actor string) error {
	_, err := d.Editor.Unretract(r.Context(), r.PostFormValue("subject"), reasonIn(r), actor)
	return err
}

func (d *Dashboard) editEntry(r *http.Request, actor string) error {
	request := apijson.EditRequest{
		Title:         new(r.PostFormValue("title")),
		Impact:        new(alerting.Impact(r.PostFormValue("impact"))),
		Services:      new(r.PostForm["services"]),
		ReasonRequest: reasonIn(r),
	}
	_, err := d.Editor.Edit(r.Context(), r.PostFormValue("subject"), request, actor)
	return err
}

func (d *Dashboard) editUpdate(r *http.Request, actor string) error {
	request := apijson.EditUpdateRequest{
		Status: new(alerting.Stage(r.PostFormValue("status"))), Body: new(r.PostFormValue("body")), ReasonRequest: reasonIn(r),
	}
	_, err := d.Editor.EditUpdate(r.Context(), r.PostFormValue("subject"), r.PostFormValue("update"), request, actor)
	return err
}

func (d *Dashboard) deleteUpdate(r *http.Request, actor string) error {
	_, err := d.Editor.DeleteUpdate(r.Context(), r.PostFormValue("subject"), r.PostFormValue("update"), reasonIn(r), actor)
	return err
}

func (d *Dashboard) addPostmortem(r *http.Request, actor string) error {
	request := apijson.PostmortemRequest{Body: r.PostFormValue("body")}
	_, err := d.Editor.AddPostmortem(r.Context(), r.PostFormValue("subject"), request, actor)
	return err
}

func (d *Dashboard) editPostmortem(r *http.Request, actor string) error {
	request := apijson.EditRequest{Postmortem: new(r.PostFormValue("postmortem")), ReasonRequest: reasonIn(r)}
	_, err := d.Editor.Edit(r.Context(), r.PostFormValue("subject"), request, actor)
	return err
}

func (d *Dashboard) setState(r *http.Request, actor string) error {
	request := apijson.StateRequest{
		Service: r.PostFormValue("service"), State: r.PostFormValue("state"), Duration: r.PostFormValue("duration"),
		ReasonRequest: reasonIn(r),
	}
	_, err := d.Editor.SetState(r.Context(), request, actor)
	return err
}

func (d *Dashboard) clearState(r *http.Request, actor string) error {
	return d.Editor.ClearState(r.Context(), apijson.ClearStateRequest{Service: r.PostFormValue("subject")}, actor)
}

// linkToState names a state that was set by hand, as in "Checkout, partial outage".
func (d *Dashboard) linkToState(ctx context.Context, id string) link {
	kept, err := d.Records.Record(ctx)
	if err != nil {
		return link{Text: id}
	}
	state, found := kept.Entry(id)
	if !found || len(state.Components) == 0 {
		return link{Text: id}
	}
	return link{Text: state.Components[0].FullName() + ", " + strings.ReplaceAll(state.State, "_", " "), Address: "publish"}
}
