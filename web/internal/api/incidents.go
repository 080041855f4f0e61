package api

import (
	"net/http"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/command"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/router"
)

func (a *API) listIncidents(r *http.Request) (apijson.IncidentList, error) {
	page, err := a.Reader.Incidents(r.Context(), query.ParamsOf(r), defaultLimit)
	return apijson.IncidentList{Incidents: apijson.Each(page.Items, apijson.FromIncident), NextCursor: page.Next}, err
}

func (a *API) getIncident(r *http.Request) (apijson.IncidentInFull, error) {
	incident, err := a.Reader.Incident(r.Context(), r.PathValue("id"))
	if err != nil {
		return apijson.IncidentInFull{}, err
	}
	deliveries, err := a.Reader.Deliveries(r.Context(), incident.ID)
	if err != nil {
		return apijson.IncidentInFull{}, err
	}
	full := apijson.FromIncidentInFull(incident, deliveries)
	if full.Deploys, err = a.Reader.DeploysOf(r.Context(), incident); err != nil {
		return apijson.IncidentInFull{}, err
	}
	answered, err := a.Reader.AnsweredRuns(r.Context(), incident)
	full.AnsweredRuns = apijson.Each(answered, func(run alerting.Run) int64 { return run.ID })
	return full, err
}

func (a *API) listSilences(r *http.Request) (apijson.SilenceList, error) {
	page, err := query.PageOf(query.ParamsOf(r), a.Monitor.Silences())
	return apijson.SilenceList{Silences: apijson.List(page.Items), NextCursor: page.Next}, err
}

func (a *API) silence(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	request, err := readBody[apijson.SilenceRequest](r)
	if err != nil {
		return err
	}
	silence, err := command.Silence(a.Actions, request, who.Claiming(request.By).Actor(unnamedActor))
	if err != nil {
		return err
	}
	return router.WriteJSON(w, http.StatusCreated, silence)
}
