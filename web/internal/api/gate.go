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

var (
	errNoGate = refusal.NotFound("this server has no gate")
	// With a variable that a pipeline has left empty, the gate would judge the stable side, and pass.
	errEmptyCanary = refusal.Invalid("canary or address is empty; give it a value, or leave it out to judge the service's usual path")
)

// gateBody tells a key that is empty from one that is left out.
type gateBody struct {
	apijson.GateRequest
	Canary  *string `json:"canary"`
	Address *string `json:"address"`
}

func (a *API) addGateRoutes(routes *router.Router) {
	routes.Lengthy("/api/v1/gate", write(http.StatusOK, a.askGate), nil)
	routes.Lengthy("/api/v1/gate/flagger", a.answerFlagger, flaggerToken)
}

func (a *API) askGate(r *http.Request, actor string) (apijson.GateAnswer, error) {
	body, err := readBody[gateBody](r)
	if err != nil {
		return apijson.GateAnswer{}, err
	}
	request := body.GateRequest
	if body.Canary != nil {
		request.Canary = *body.Canary
	}
	if body.Address != nil {
		request.Address = *body.Address
	}
	if (body.Canary != nil || body.Address != nil) && request.Canary+request.Address == "" {
		return apijson.GateAnswer{}, errEmptyCanary
	}
	if a.Gate == nil {
		return apijson.GateAnswer{}, errNoGate
	}
	return a.Gate.AskGate(r.Context(), request, actor)
}
