package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/render"
)

func (a *admin) routeAPI() {
	a.protect("GET /api/v1/services", a.listServices)
	a.protect("GET /api/v1/services/{name}", a.getService)
	a.protect("GET /api/v1/journeys/{name}/runs", a.listRuns)
	a.protect("POST /api/v1/journeys/{name}/run", a.perform("name", http.StatusAccepted, a.Actions.RunNow))
	a.protect("POST /api/v1/journeys/{name}/release", a.perform("name", http.StatusOK, a.Actions.Release))
	a.protect("GET /api/v1/incidents", a.listIncidents)
	a.protect("GET /api/v1/incidents/{id}", a.getIncident)
	a.protect("POST /api/v1/incidents/{id}/acknowledge", a.perform("id", http.StatusOK, a.Actions.Acknowledge))
	a.protect("GET /api/v1/silences", a.listSilences)
	a.protect("POST /api/v1/silences", answerWith(http.StatusCreated, a.silence))
	a.protect("DELETE /api/v1/silences/{id}", a.perform("id", http.StatusOK, a.Actions.Unsilence))
	a.protect("GET /api/v1/notifiers", a.listNotifiers)
	a.protect("GET /api/v1/services/{name}/history", a.getHistory)
	a.protect("GET /api/v1/journeys/{name}/runs.csv", a.exportRuns)
	a.protect("GET /api/v1/runs/{id}", a.getRun)
	a.protect("POST /api/v1/reload", a.perform("", http.StatusOK, func(_, by string) error { return a.Actions.Reload(by) }))
	a.protect("GET /api/v1/actions", a.listActions)
	document := render.NewResource(render.JSON, []byte(openAPIDocument))
	a.protect("GET /api/v1/openapi.json", func(w http.ResponseWriter, r *http.Request) error {
		document.ServeHTTP(w, r)
		return nil
	})
}

// perform makes a handler of an action on the thing that a path segment names.
func (a *admin) perform(segment string, status int, action func(subject, by string) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := action(r.PathValue(segment), a.actor(r)); err != nil {
			return err
		}
		return writeJSON(w, status, apijson.Done{OK: true})
	}
}

// pageOf cuts a page from a list that is in memory. Its cursor is an offset.
func pageOf[T any](p *params, all []T) (page []T, next string) {
	start := int(min(p.cursor(), int64(len(all))))
	end := min(start+p.limit(largestPage), len(all))
	if end < len(all) {
		next = strconv.Itoa(end)
	}
	return all[start:end], next
}

func (a *admin) survey(p *params) []alerting.ServiceVerdict {
	return a.Monitor.Survey(strings.TrimSpace(p.text("q")))
}

// findServices applies the filters that the API and the overview share.
func findServices(p *params, all []alerting.ServiceVerdict) []alerting.ServiceVerdict {
	verdict := oneOf(p, "verdict", alerting.Verdicts()...)
	return slices.DeleteFunc(all, func(s alerting.ServiceVerdict) bool { return !s.Found || verdict != "" && s.Verdict != verdict })
}

// inFull leaves out a service that a reload has just removed.
func (a *admin) inFull(page []alerting.ServiceVerdict) []alerting.ServiceStatus {
	statuses := make([]alerting.ServiceStatus, 0, len(page))
	for _, s := range page {
		if status, exists := a.Monitor.Service(s.Name); exists {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

func (a *admin) listServices(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	services, next := pageOf(p, findServices(p, a.survey(p)))
	if p.err != nil {
		return p.err
	}
	return writeJSON(w, http.StatusOK, apijson.ServiceList{Services: apijson.Each(a.inFull(services), apijson.FromService), NextCursor: next})
}

func (a *admin) service(name string) (alerting.ServiceStatus, error) {
	s, ok := a.Monitor.Service(name)
	if !ok {
		return s, NotFound(fmt.Sprintf("there is no service named %q", name))
	}
	return s, nil
}

func (a *admin) getService(w http.ResponseWriter, r *http.Request) error {
	s, err := a.service(r.PathValue("name"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, apijson.FromService(s))
}

func (p *params) runQuery(journey string) alerting.RunQuery {
	return alerting.RunQuery{Journey: journey, Before: p.cursor(), Since: p.moment("since"), OnlyBad: oneOf(p, "only", "bad") != ""}
}

// runsOf also serves a journey that has left the config, for as long as its runs are kept.
func (a *admin) runsOf(ctx context.Context, q alerting.RunQuery) ([]alerting.Run, error) {
	runs, err := a.History.Runs(ctx, q)
	if _, known := a.Monitor.ServiceOf(q.Journey); err == nil && len(runs) == 0 && !known && q.Before == 0 {
		err = NotFound(fmt.Sprintf("there is no journey named %q", q.Journey))
	}
	return runs, err
}

func (a *admin) findRuns(r *http.Request, journey string, pageSize int) (runs []alerting.Run, next string, err error) {
	p := paramsOf(r)
	limit, q := p.limit(pageSize), p.runQuery(journey)
	if q.Limit = limit + 1; p.err != nil {
		return nil, "", p.err
	}
	if runs, err = a.runsOf(r.Context(), q); len(runs) > limit {
		runs, next = runs[:limit], strconv.FormatInt(runs[limit-1].ID, 10)
	}
	return runs, next, err
}

func (a *admin) listRuns(w http.ResponseWriter, r *http.Request) error {
	runs, next, err := a.findRuns(r, r.PathValue("name"), 100)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, apijson.RunList{Runs: apijson.Each(runs, a.wireRun), NextCursor: next})
}

func (a *admin) findIncidents(r *http.Request, pageSize int) (incidents []alerting.Incident, next string, err error) {
	p := paramsOf(r)
	limit, state := p.limit(pageSize), oneOf(p, "state", "open", "resolved")
	q := alerting.IncidentQuery{
		Limit: limit + 1, Service: p.text("service"), OnlyOpen: state == "open", OnlyResolved: state == "resolved",
		Kind: oneOf(p, "kind", alerting.Kinds()...),
	}
	if cursor := p.text("cursor"); cursor != "" {
		at, id, _ := strings.Cut(cursor, "-")
		millis, err := strconv.ParseInt(at, 10, 64)
		if q.BeforeTime, q.BeforeID = time.UnixMilli(millis), id; err != nil || id == "" {
			p.refuse("cursor", "the next_cursor of an earlier answer")
		}
	}
	if p.err != nil {
		return nil, "", p.err
	}
	if incidents, err = a.History.Incidents(r.Context(), q); len(incidents) > limit {
		last := incidents[limit-1]
		incidents, next = incidents[:limit], fmt.Sprintf("%d-%s", last.OpenedAt.UnixMilli(), last.ID)
	}
	// What is stored of an open incident can be a minute behind.
	open := map[string]alerting.Incident{}
	for _, i := range a.Monitor.OpenIncidents() {
		open[i.ID] = i
	}
	for at, stored := range incidents {
		if live, ok := open[stored.ID]; ok {
			incidents[at] = live
		}
	}
	return incidents, next, err
}

func (a *admin) listIncidents(w http.ResponseWriter, r *http.Request) error {
	incidents, next, err := a.findIncidents(r, 100)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, apijson.IncidentList{Incidents: apijson.Each(incidents, apijson.FromIncident), NextCursor: next})
}

func (a *admin) incident(r *http.Request, id string) (alerting.Incident, []alerting.Receipt, error) {
	open := a.Monitor.OpenIncidents()
	var incident alerting.Incident
	if at := slices.IndexFunc(open, func(i alerting.Incident) bool { return i.ID == id }); at >= 0 {
		incident = open[at]
	} else if stored, found, err := a.History.Incident(r.Context(), id); found {
		incident = stored
	} else {
		return incident, nil, cmp.Or(err, NotFound(fmt.Sprintf("no incident has the id %q", id)))
	}
	deliveries, err := a.History.Deliveries(r.Context(), id)
	return incident, deliveries, err
}

func (a *admin) getIncident(w http.ResponseWriter, r *http.Request) error {
	incident, deliveries, err := a.incident(r, r.PathValue("id"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, apijson.FromIncidentInFull(incident, deliveries))
}

func (a *admin) listSilences(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	silences, next := pageOf(p, a.Monitor.Silences())
	if p.err != nil {
		return p.err
	}
	return writeJSON(w, http.StatusOK, apijson.SilenceList{Silences: apijson.List(silences), NextCursor: next})
}

// silence insists on an end, because a silence that is forgotten loses real alerts.
func (a *admin) silence(r *http.Request, request apijson.SilenceRequest) (alerting.Silence, error) {
	const longest = 30 * 24 * time.Hour
	duration, err := humanize.ParseDuration(request.Duration)
	s := alerting.Silence{
		Service: request.Service, Until: time.Now().Add(duration),
		By: cmp.Or(auth.CleanName(request.By), a.actor(r)), Reason: humanize.Line(request.Reason, 500),
	}
	switch {
	case s.Service == "":
		return s, badRequest(`service is missing; name one, or "*" for all`)
	case err != nil:
		return s, badRequest(fmt.Sprintf("duration %q is not usable: %v", request.Duration, err))
	case duration <= 0 || duration > longest:
		return s, badRequest("duration must be more than zero and at most 30d")
	case s.Reason == "":
		return s, badRequest("reason is missing; say why, for whoever finds the silence")
	}
	return a.Actions.Silence(s)
}

func (a *admin) listNotifiers(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	notifiers, next := pageOf(p, a.Monitor.Notifiers())
	if p.err != nil {
		return p.err
	}
	return writeJSON(w, http.StatusOK, apijson.NotifierList{Notifiers: apijson.Each(notifiers, apijson.FromDestination), NextCursor: next})
}
