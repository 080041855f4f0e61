package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/query"
)

const longestVersion = 200

func (a *API) markDeploy(r *http.Request, actor string) (alerting.Deploy, error) {
	request, err := readBody[apijson.DeployRequest](r)
	version := strings.TrimSpace(humanize.Printable(request.Version))
	switch {
	case err != nil:
	case request.Service == "":
		err = refusal.Invalid("service is missing; name the service that is being deployed")
	case version == "":
		err = refusal.Invalid("version is missing; give a tag, a commit or the like")
	case utf8.RuneCountInString(version) > longestVersion:
		err = refusal.Invalid(fmt.Sprintf("version is longer than %d characters; give a tag, a commit or the like", longestVersion))
	case a.MarkDeploy == nil:
		err = refusal.NotFound("this server keeps no deploy markers")
	default:
		return a.MarkDeploy(r.Context(), request.Service, version, actor)
	}
	return alerting.Deploy{}, err
}

// listDeploys also finds the markers of a service that has left the config.
func (a *API) listDeploys(r *http.Request) (apijson.DeployList, error) {
	params := query.ParamsOf(r)
	service := params.Text("service")
	var from time.Time
	if service == "" {
		from = time.Now().AddDate(0, 0, -7) // each service's markers are bounded, but the services are many
	}
	deploys, err := a.Reader.Deploys(r.Context(), service, from)
	if err != nil {
		return apijson.DeployList{}, err
	}
	slices.Reverse(deploys)
	page, err := query.PageOf(params, deploys)
	return apijson.DeployList{Deploys: apijson.List(page.Items), NextCursor: page.Next}, err
}
