package client

import (
	"context"
	"net/http"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

// AskGate waits for the gate's verdict.
func (c *Client) AskGate(ctx context.Context, request apijson.GateRequest) (apijson.GateAnswer, error) {
	patient := *c
	patient.extraTime = apijson.DefaultGateTimeout
	if timeout, err := humanize.ParseDuration(request.Timeout); err == nil { // probe says what is wrong with any other
		patient.extraTime = max(0, timeout)
	}
	return call[apijson.GateAnswer](ctx, &patient, http.MethodPost, "/gate", notify.Encode(request))
}
