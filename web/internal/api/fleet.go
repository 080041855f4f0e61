package api

import (
	"cmp"
	"net/http"

	"github.com/probe/probe/internal/fleet/census"
)

func (a *API) getFleet(*http.Request) (*census.Report, error) {
	return cmp.Or(census.Of(a.Monitor), &census.Report{Role: census.Single}), nil
}
