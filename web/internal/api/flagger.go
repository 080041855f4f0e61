package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/auth"
)

// flaggerCall is what each of Flagger's webhooks sends. Checksum stands for the revision.
type flaggerCall struct {
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	Checksum  string            `json:"checksum"`
	Metadata  map[string]string `json:"metadata"`
}

var flaggerKeys = []string{"token", "service", "journeys", "canary", "address", "runs", "timeout"}

// flaggerToken is in the metadata, since a webhook of Flagger has no headers.
func flaggerToken(body []byte) string {
	var call flaggerCall
	_ = json.Unmarshal(body, &call) // what cannot be read has no token
	return call.Metadata["token"]
}

// answerFlagger says all but a pass with 412 and one line. Flagger shows that in an event, and would retry a 5xx unread.
func (a *API) answerFlagger(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	passed, line, err := a.hearFlagger(r, who.Actor("Flagger"))
	if err != nil {
		line = "unknown: " + err.Error()
	}
	status := http.StatusPreconditionFailed
	if passed {
		status = http.StatusOK
	}
	http.Error(w, humanize.Line(line, 1000), status) // it writes plain text, whatever the status
	return nil
}

func (a *API) hearFlagger(r *http.Request, actor string) (passed bool, line string, err error) {
	var call flaggerCall
	if json.NewDecoder(r.Body).Decode(&call) != nil {
		return false, "", errors.New("the body must be the JSON of a Flagger webhook")
	}
	if a.Gate == nil {
		return false, "", errNoGate
	}
	if _, isEvent := call.Metadata["eventType"]; isEvent {
		line, err = a.noteFlaggerEvent(r.Context(), call, actor)
		return err == nil, line, err
	}
	request, err := call.request()
	if err != nil {
		return false, "", err
	}
	request, err = a.Gate.CompleteGateRequest(request, call.Namespace, call.Name)
	if err != nil {
		return false, "", err
	}
	answer, err := a.Gate.AskGate(r.Context(), request, actor)
	return answer.Verdict == apijson.GatePass, fmt.Sprintf("%s: %s%s", answer.Verdict, answer.Reason, linkToFault(answer)), err
}

// request refuses a key that it does not know: with a misspelt address, the stable side would be judged.
func (c flaggerCall) request() (request apijson.GateRequest, err error) {
	m := c.Metadata
	for key := range m {
		if (key == "canary" || key == "address") && m["canary"]+m["address"] == "" {
			return request, errEmptyCanary
		}
		if !slices.Contains(flaggerKeys, key) {
			return request, refusal.Invalid(fmt.Sprintf("metadata has no key %q; there are %s", key, strings.Join(flaggerKeys, ", ")))
		}
	}
	request = apijson.GateRequest{Service: m["service"], Canary: m["canary"], Address: m["address"], Timeout: m["timeout"]}
	if m["journeys"] != "" {
		for name := range strings.SplitSeq(m["journeys"], ",") {
			request.Journeys = append(request.Journeys, strings.TrimSpace(name))
		}
	}
	request.Runs, err = strconv.Atoi(cmp.Or(m["runs"], "0"))
	if err != nil {
		return request, refusal.Invalid("runs must be a number")
	}
	return request, nil
}

func linkToFault(answer apijson.GateAnswer) string {
	for _, run := range slices.Backward(answer.Runs) {
		if run.Outcome == checks.Fail && run.Side != "stable" && run.URL != "" && answer.Verdict != apijson.GatePass {
			return " (see " + run.URL + ")"
		}
	}
	return ""
}

// noteFlaggerEvent marks a deploy when an analysis starts. At "New revision detected", the checksum is still the former one.
func (a *API) noteFlaggerEvent(ctx context.Context, call flaggerCall, actor string) (line string, err error) {
	if !strings.HasPrefix(call.Metadata["eventMessage"], "Starting canary analysis") || a.MarkDeploy == nil {
		return "noted", nil
	}
	request, err := a.Gate.CompleteGateRequest(apijson.GateRequest{Service: call.Metadata["service"]}, call.Namespace, call.Name)
	if err != nil {
		return "", err
	}
	version := humanize.Line(cmp.Or(call.Metadata["version"], call.Checksum, "a new revision"), longestVersion)
	_, err = a.MarkDeploy(ctx, request.Service, version, actor)
	return "marked the deploy of " + version, err
}
