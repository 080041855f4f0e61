package web

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/publish"
)

const longestTitle, longestUpdate, mostUpdates = 200, 10_000, 200

var stages = []alerting.Stage{alerting.Investigating, alerting.Identified, alerting.Monitoring, alerting.Over}

func (a *admin) storedBulletin(id string) (alerting.Bulletin, bool) {
	all := a.Monitor.Bulletins()
	if at := slices.IndexFunc(all, func(b alerting.Bulletin) bool { return b.ID == id }); at >= 0 {
		return all[at], true
	}
	return alerting.Bulletin{ID: id}, false
}

// editBulletins changes what customers are told of an incident, or of the episodes that pick chooses from its public
// ones. It returns the last result.
func (a *admin) editBulletins(
	r *http.Request, id, what string, pick func(ids []string) []string, edit func(*alerting.Bulletin) error,
) (b alerting.Bulletin, err error) {
	a.publishing.Lock()
	defer a.publishing.Unlock()
	ids, err := a.bulletinIDs(r, id)
	if err != nil {
		return b, err
	}
	for _, id := range pick(ids) {
		b, _ = a.storedBulletin(id)
		if err := edit(&b); err != nil {
			return b, err
		}
		b = a.Actions.Publish(b, what, a.actor(r))
	}
	return b, nil
}

// bulletinIDs lists the public entries that an operator's id stands for, oldest first.
func (a *admin) bulletinIDs(r *http.Request, id string) ([]string, error) {
	b, stored := a.storedBulletin(id)
	if b.Manual {
		return []string{id}, nil
	}
	incidentID, number := publish.ParseEpisodeID(id)
	incident, _, err := a.incident(r, incidentID)
	var ids []string
	for _, e := range incident.AllEpisodes() {
		if a.Site.catalog().IsPublic(incident.Service) && e.Impact != "" && (number == 0 || number == e.Number) {
			ids = append(ids, publish.EpisodeID(incidentID, e.Number))
		}
	}
	switch {
	case len(ids) > 0:
		return ids, nil
	case stored:
		return []string{id}, nil
	case err != nil:
		return nil, err
	case number > 0:
		return nil, NotFound(fmt.Sprintf("incident %s has no episode %d on the status page", incidentID, number))
	}
	return nil, Conflict("this incident is not on the status page, since it has harmed no public service; " +
		"post one by hand instead")
}

func addUpdate(b *alerting.Bulletin, request apijson.UpdateRequest, by string) error {
	body := strings.TrimSpace(strings.ReplaceAll(request.Body, "\r\n", "\n"))
	switch {
	case !slices.Contains(stages, request.Status):
		return badRequest(fmt.Sprintf("status must be investigating, identified, monitoring or resolved, not %q", humanize.Cut(string(request.Status), 60)))
	case body == "" || utf8.RuneCountInString(body) > longestUpdate:
		return badRequest(fmt.Sprintf("body must have from 1 to %d characters", longestUpdate))
	case utf8.RuneCountInString(request.Title) > longestTitle:
		return badRequest(fmt.Sprintf("title can have at most %d characters", longestTitle))
	case len(b.Updates) >= mostUpdates && request.Status != alerting.Over:
		return Conflict(fmt.Sprintf("this incident has %d updates already; resolve it and post a new one", mostUpdates))
	}
	b.Title = cmp.Or(humanize.Line(request.Title, longestTitle), b.Title)
	b.Updates = append(slices.Clip(b.Updates), alerting.Update{At: apijson.Time(time.Now()), Stage: request.Status, Body: strings.ToValidUTF8(body, "?"), By: by})
	return nil
}

func (a *admin) update(r *http.Request, id string, request apijson.UpdateRequest) (alerting.Bulletin, error) {
	latest := func(ids []string) []string { return ids[len(ids)-1:] }
	return a.editBulletins(r, id, "update", latest, func(b *alerting.Bulletin) error { return addUpdate(b, request, a.actor(r)) })
}

func (a *admin) setHidden(r *http.Request, id string, hidden bool) (alerting.Bulletin, error) {
	what := map[bool]string{true: "hide", false: "unhide"}[hidden]
	return a.editBulletins(r, id, what, slices.Clone, func(b *alerting.Bulletin) error {
		b.Hidden = hidden
		return nil
	})
}

func (a *admin) post(r *http.Request, request apijson.BulletinRequest) (alerting.Bulletin, error) {
	b := alerting.Bulletin{ID: strings.ToLower(rand.Text()[:10]), Manual: true, Impact: request.Impact, Services: request.Services}
	if request.Impact == "none" {
		b.Impact = ""
	}
	if strings.TrimSpace(request.Title) == "" {
		return b, badRequest("title is missing")
	}
	if !slices.Contains([]alerting.Impact{"", alerting.Slowness, alerting.PartialOutage, alerting.MajorOutage}, b.Impact) {
		return b, badRequest(fmt.Sprintf("impact must be none, slow, partial_outage or major_outage, not %q", humanize.Cut(string(b.Impact), 60)))
	}
	if at := slices.IndexFunc(b.Services, func(service string) bool { return !a.Site.catalog().IsPublic(service) }); at >= 0 {
		return b, badRequest(fmt.Sprintf("services has %q, which is not a public service", humanize.Cut(b.Services[at], 60)))
	}
	request.Status = cmp.Or(request.Status, alerting.Investigating)
	if err := addUpdate(&b, request.UpdateRequest, a.actor(r)); err != nil {
		return b, err
	}
	return a.Actions.Publish(b, "post", a.actor(r)), nil
}

// answerWith makes a handler of an action that takes a JSON body.
func answerWith[Request, Answer any](status int, act func(*http.Request, Request) (Answer, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var request Request
		if err := readJSON(r, &request); err != nil {
			return err
		}
		answer, err := act(r, request)
		if err != nil {
			return err
		}
		return writeJSON(w, status, answer)
	}
}

func (a *admin) routeBulletins() {
	a.protect("GET /api/v1/bulletins", a.listBulletins)
	a.protect("POST /api/v1/bulletins", answerWith(http.StatusCreated, a.post))
	a.protect("POST /api/v1/bulletins/{id}/updates", answerWith(http.StatusCreated, func(r *http.Request, request apijson.UpdateRequest) (alerting.Bulletin, error) {
		return a.update(r, r.PathValue("id"), request)
	}))
	for verb, hidden := range map[string]bool{"hide": true, "unhide": false} {
		a.protect("POST /api/v1/bulletins/{id}/"+verb, func(w http.ResponseWriter, r *http.Request) error {
			b, err := a.setHidden(r, r.PathValue("id"), hidden)
			if err != nil {
				return err
			}
			return writeJSON(w, http.StatusOK, b)
		})
		a.form(verb, func(r *http.Request) error {
			_, err := a.setHidden(r, r.PostFormValue("subject"), hidden)
			return err
		})
	}
	fromForm := func(r *http.Request) apijson.UpdateRequest {
		return apijson.UpdateRequest{Status: alerting.Stage(r.PostFormValue("status")), Body: r.PostFormValue("body"), Title: r.PostFormValue("title")}
	}
	a.form("update", func(r *http.Request) error {
		_, err := a.update(r, r.PostFormValue("subject"), fromForm(r))
		return err
	})
	a.form("post", func(r *http.Request) error {
		_, err := a.post(r, apijson.BulletinRequest{UpdateRequest: fromForm(r), Impact: alerting.Impact(r.PostFormValue("impact")), Services: r.PostForm["services"]})
		return err
	})
	a.protect("GET /publish", a.publishPage)
}

func (a *admin) newestBulletins() []alerting.Bulletin {
	all := a.Monitor.Bulletins()
	slices.Reverse(all)
	return all
}

func (a *admin) listBulletins(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	bulletins, next := pageOf(p, a.newestBulletins())
	if p.err != nil {
		return p.err
	}
	return writeJSON(w, http.StatusOK, apijson.BulletinList{Bulletins: apijson.List(bulletins), NextCursor: next})
}

// published is an incident as customers see it, or would if it were not hidden.
type published struct {
	publish.Entry
	Back string
}

func (a *admin) published(f frame, detected []alerting.Incident, bulletins []alerting.Bulletin) []published {
	entries := a.Site.catalog().Preview(a.Monitor, detected, bulletins)
	return apijson.Each(entries, func(e publish.Entry) published { return published{e, f.Self} })
}

type publishPage struct {
	frame
	Components []Component
	Incidents  []published
}

func (a *admin) publishPage(w http.ResponseWriter, r *http.Request) error {
	const resolvedShown = 5
	page := publishPage{frame: a.frame(r, "publish", "Status page"), Components: a.Site.Components}
	resolved := 0
	for _, i := range a.published(page.frame, a.Monitor.OpenIncidents(), a.Monitor.Bulletins()) {
		if i.Resolved() {
			resolved++
		}
		if !i.Resolved() || resolved <= resolvedShown {
			page.Incidents = append(page.Incidents, i)
		}
	}
	return writePage(w, http.StatusOK, "publish", page)
}
