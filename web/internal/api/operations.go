package api

import (
	"net/http"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/web/internal/query"
)

func (a *API) listNotifiers(r *http.Request) (apijson.NotifierList, error) {
	page, err := query.PageOf(query.ParamsOf(r), a.Monitor.Notifiers())
	return apijson.NotifierList{Notifiers: apijson.Each(page.Items, apijson.FromDestination), NextCursor: page.Next}, err
}

func (a *API) listActions(r *http.Request) (apijson.ActionList, error) {
	page, err := a.Reader.Actions(r.Context(), query.ParamsOf(r), defaultLimit)
	return apijson.ActionList{Actions: apijson.List(page.Items), NextCursor: page.Next}, err
}

func (a *API) reload(_ *http.Request, actor string) (apijson.Done, error) {
	return apijson.Done{OK: true}, a.Actions.Reload(actor)
}
