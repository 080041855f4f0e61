package api

import (
	"context"
	"net/http"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/router"
)

// Gate judges releases.
type Gate interface {
	AskGate(ctx context.Context, request apijson.GateRequest, by string) (apijson.GateAnswer, error)
	CompleteGateRequest(request apijson.GateRequest, namespace, workload string) (apijson.GateRequest, error)
}

var errNoGate = refusal.NotFound("this server has no gate")

func (a *API) addGateRoutes(routes *router.Router) {
	routes.Lengthy("/api/v1/gate", write(http.StatusOK, a.askGate), nil)
	routes.Lengthy("/api/v1/gate/flagger", a.answerFlagger, flaggerToken)
}

func (a *API) askGate(r *http.Request, actor string) (apijson.GateAnswer, error) {
	request, err := readBody[apijson.GateRequest](r)
	if err != nil {
		return apijson.GateAnswer{}, err
	}
	if a.Gate == nil {
		return apijson.GateAnswer{}, errNoGate
	}
	return a.Gate.AskGate(r.Context(), request, actor)
}
