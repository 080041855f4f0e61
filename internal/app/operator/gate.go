package operator

import (
	"context"

	"github.com/probe/probe/internal/api/apijson"
)

// AskGate runs journeys now, and judges a release by them.
func (a *Actions) AskGate(ctx context.Context, request apijson.GateRequest, by string) (apijson.GateAnswer, error) {
	if a.options.Agents != nil {
		return apijson.GateAnswer{}, errGateOnHub
	}
	return a.options.Gate.Ask(ctx, request, by)
}

// CompleteGateRequest fills in the service and the canary of a Kubernetes workload.
func (a *Actions) CompleteGateRequest(request apijson.GateRequest, namespace, workload string) (apijson.GateRequest, error) {
	if a.options.Agents != nil {
		return request, errGateOnHub
	}
	return a.options.Gate.Complete(request, namespace, workload)
}
