package api

import (
	"bytes"
	"encoding/csv"
	"net/http"
	"strings"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/router"
)

func (a *API) addSubscriberRoutes(routes *router.Router) {
	routes.Protected("GET /api/v1/subscriptions", read(func(*http.Request) (apijson.Subscriptions, error) { return a.Roster.Status() }))
	routes.Protected("GET /api/v1/subscribers", read(func(r *http.Request) (apijson.SubscriberList, error) {
		return a.Roster.Page(query.ParamsOf(r), 0)
	}))
	routes.Protected("GET /api/v1/subscribers.csv", a.exportSubscribers)
	routes.Protected("DELETE /api/v1/subscribers/{id}", write(http.StatusOK, func(r *http.Request, actor string) (apijson.Done, error) {
		return apijson.Done{OK: true}, a.Roster.Remove(r.Context(), r.PathValue("id"), actor)
	}))
}

func (a *API) exportSubscribers(w http.ResponseWriter, _ *http.Request, who auth.Identity) error {
	all, err := a.Roster.Export(who.Actor(unnamedActor))
	if err != nil {
		return err
	}
	var file bytes.Buffer
	rows := csv.NewWriter(&file)
	_ = rows.Write([]string{"address", "components", "since", "state", "refusal", "id"}) // a buffer cannot fail
	for _, s := range all {
		// Some spreadsheets split cells at a semicolon, so that cannot part the names.
		cells := []string{s.Address, strings.Join(s.Components, ", "), s.Since.Format(time.RFC3339), s.State, s.Refusal, s.ID}
		_ = rows.Write(apijson.Each(cells, escapeFormula))
	}
	rows.Flush()
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="subscribers.csv"`)
	_, _ = file.WriteTo(w) // fails only if the client has gone
	return nil
}
