package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/retractions"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/router"
)

func (a *API) addCorrectionRoutes(routes *router.Router) {
	routes.Protected("GET /api/v1/retractions", read(a.listRetractions))
	routes.Protected("POST /api/v1/incidents/{id}/retract", retraction(a.Editor.Retract))
	routes.Protected("POST /api/v1/incidents/{id}/unretract", retraction(a.Editor.Unretract))

	routes.Protected("GET /api/v1/record", read(a.listEntries))
	routes.Protected("POST /api/v1/record/{id}/edit", correction(a.Editor.Edit))
	routes.Protected("POST /api/v1/record/{id}/postmortem", correction(a.Editor.AddPostmortem))
	routes.Protected("POST /api/v1/record/{id}/updates/{update}/edit", updateCorrection(a.Editor.EditUpdate))
	routes.Protected("POST /api/v1/record/{id}/updates/{update}/delete", updateCorrection(a.Editor.DeleteUpdate))

	routes.Protected("GET /api/v1/states", read(a.listStates))
	routes.Protected("POST /api/v1/states", write(http.StatusCreated, a.setState))
	routes.Protected("POST /api/v1/states/clear", write(http.StatusOK, a.clearState))
}

// readOptionalBody is like [readBody], for a request of which no field is required.
func readOptionalBody[Body any](r *http.Request) (body Body, err error) {
	if r.ContentLength == 0 {
		return body, nil
	}
	return readBody[Body](r)
}

func retraction(act func(context.Context, string, apijson.ReasonRequest, string) ([]retractions.Counted, error)) router.Handler {
	return write(http.StatusOK, func(r *http.Request, actor string) (apijson.RetractionList, error) {
		why, err := readOptionalBody[apijson.ReasonRequest](r)
		if err != nil {
			return apijson.RetractionList{}, err
		}
		made, err := act(r.Context(), r.PathValue("id"), why, actor)
		return apijson.RetractionList{Retractions: apijson.List(apijson.Each(made, apijson.FromRetraction))}, err
	})
}

func correction[Request any](correct func(context.Context, string, Request, string) (record.Entry, error)) router.Handler {
	return updateCorrection(func(ctx context.Context, id, _ string, request Request, actor string) (record.Entry, error) {
		return correct(ctx, id, request, actor)
	})
}

func updateCorrection[Request any](correct func(context.Context, string, string, Request, string) (record.Entry, error)) router.Handler {
	return write(http.StatusOK, func(r *http.Request, actor string) (apijson.Entry, error) {
		request, err := readOptionalBody[Request](r)
		if err != nil {
			return apijson.Entry{}, err
		}
		entry, err := correct(r.Context(), r.PathValue("id"), r.PathValue("update"), request, actor)
		return apijson.FromEntry(entry), err
	})
}

func (a *API) listRetractions(r *http.Request) (apijson.RetractionList, error) {
	params := query.ParamsOf(r)
	all, err := a.Reader.Retractions(r.Context(), retractions.Query{Incident: params.Text("incident"), Service: params.Text("service")})
	if err != nil {
		return apijson.RetractionList{}, err
	}
	slices.Reverse(all)
	page, err := query.PageOf(params, all)
	return apijson.RetractionList{Retractions: apijson.List(apijson.Each(page.Items, apijson.FromRetraction)), NextCursor: page.Next}, err
}

func (a *API) listEntries(r *http.Request) (apijson.EntryList, error) {
	params := query.ParamsOf(r)
	entries, err := a.Editor.Entries(r.Context(), params.Text("id"))
	if err != nil {
		return apijson.EntryList{}, err
	}
	page, err := query.PageOf(params, entries)
	return apijson.EntryList{Entries: apijson.List(apijson.Each(page.Items, apijson.FromEntry)), NextCursor: page.Next}, err
}

func (a *API) listStates(r *http.Request) (apijson.EntryList, error) {
	states, err := a.Editor.States(r.Context())
	return apijson.EntryList{Entries: apijson.List(apijson.Each(states, apijson.FromEntry))}, err
}

func (a *API) setState(r *http.Request, actor string) (apijson.Entry, error) {
	request, err := readBody[apijson.StateRequest](r)
	if err != nil {
		return apijson.Entry{}, err
	}
	entry, err := a.Editor.SetState(r.Context(), request, actor)
	return apijson.FromEntry(entry), err
}

func (a *API) clearState(r *http.Request, actor string) (apijson.Done, error) {
	request, err := readBody[apijson.ClearStateRequest](r)
	if err != nil {
		return apijson.Done{}, err
	}
	return apijson.Done{OK: true}, a.Editor.ClearState(r.Context(), request, actor)
}
