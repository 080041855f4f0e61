package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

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
	answer, err := call[apijson.GateAnswer](ctx, &patient, http.MethodPost, "/gate", notify.Encode(request))
	if refusal, is := errors.AsType[*Refusal](err); is && refusal.Status == http.StatusNotFound && len(request.Journeys) == 0 {
		if meant := c.servicesLike(ctx, request.Service); len(meant) > 0 {
			message := fmt.Sprintf("there is no service named %q; did you mean %s?", request.Service, humanize.List(meant, 3))
			err = &Refusal{refusal.Status, message}
		}
	}
	return answer, err
}

// servicesLike finds a name in the namespaces. The gate suggests none itself, since the caller's role may not read.
func (c *Client) servicesLike(ctx context.Context, name string) (names []string) {
	seen, _ := c.Overview(ctx) // such a role gets no suggestion
	for _, s := range seen.Services {
		if strings.HasSuffix(s.Name, "/"+name) {
			names = append(names, s.Name)
		}
	}
	return names
}
