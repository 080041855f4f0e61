package api

import (
	"net/http"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/web/internal/query"
)

func (a *API) listBulletins(r *http.Request) (apijson.BulletinList, error) {
	newestFirst := slices.Clone(a.Monitor.Bulletins())
	slices.Reverse(newestFirst)
	page, err := query.PageOf(query.ParamsOf(r), newestFirst)
	return apijson.BulletinList{Bulletins: apijson.List(page.Items), NextCursor: page.Next}, err
}

func (a *API) postBulletin(r *http.Request, actor string) (alerting.Bulletin, error) {
	request, err := readBody[apijson.BulletinRequest](r)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	return a.Editor.Post(r.Context(), request, actor)
}

func (a *API) updateBulletin(r *http.Request, actor string) (alerting.Bulletin, error) {
	request, err := readBody[apijson.UpdateRequest](r)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	return a.Editor.Update(r.Context(), r.PathValue("id"), request, actor)
}

func (a *API) hideBulletin(r *http.Request, actor string) (alerting.Bulletin, error) {
	return a.Editor.SetHidden(r.Context(), r.PathValue("id"), true, actor)
}

func (a *API) unhideBulletin(r *http.Request, actor string) (alerting.Bulletin, error) {
	return a.Editor.SetHidden(r.Context(), r.PathValue("id"), false, actor)
}
