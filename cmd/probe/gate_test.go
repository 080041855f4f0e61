package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestGateAnswersCIAndFlagger(t *testing.T) {
	t.Parallel()
	const token = "a-token-that-only-asks-the-gate"
	stable, canary := probetest.NewTarget(t), probetest.NewTarget(t)
	address := strings.TrimPrefix(canary.URL, "http://")
	p := probetest.New(t, fmt.Sprintf(`
listen:
  admin: 127.0.0.1:0
  public: 127.0.0.1:0
  admin_token: the-token-of-an-admin
  tokens: [{name: ci, token: %s, role: automation}, {name: tv, token: a-token-that-may-only-read, role: viewer}]
services: [{name: checkout, gate: {addresses: [%q]}}]
journeys:
  - {name: price, service: checkout, every: 1h, steps: [{name: ask, url: "%s/price"}]}
  - {name: refund, service: shop/refunds, every: 24h, check_in: {}}
  - {name: backup, every: 24h, check_in: {}}
`, token, address, stable.URL))
	p.Token, p.Env = "the-token-of-an-admin", []string{"PROBE_ADMIN_TOKEN=" + token}
	p.Start().AwaitVerdict("checkout", alerting.Healthy)
	gate := "gate --runs 1 --addr " + p.Admin
	flagger := func(token, metadata string, status int, text string) {
		t.Helper()
		body := fmt.Sprintf(`{"name":"checkout","namespace":"shop","phase":"Progressing","checksum":"85d5","metadata":{"token":%q,%s}}`,
			token, metadata)
		res, line := probetest.Fetch(t, http.MethodPost, p.Admin+"/api/v1/gate/flagger", body, "Accept", "text/html")
		if res.StatusCode != status || !strings.Contains(line, text) || strings.Contains(strings.TrimSpace(line), "\n") {
			t.Errorf("%s: want %d and %q, got %d: %s", metadata, status, text, res.StatusCode, line)
		}
	}
	atCanary := fmt.Sprintf(`"runs":"1","address":%q`, address)

	p.Expect(gate+" checkout", 0, "pass: price passed 1 run")
	p.Expect(gate+" --journey backup", 5, "unknown: backup")
	p.Expect(gate+" chekout", 2, "no service named")
	if output := p.Expect(gate+" refunds", 2, "no service named"); strings.Contains(output, "shop/") {
		t.Errorf("a role that may not read is told %s", output)
	}
	asCI := p.Env
	p.Env = []string{"PROBE_ADMIN_TOKEN=" + p.Token}
	p.Expect(gate+" refunds", 2, "did you mean shop/refunds?")
	p.Env = asCI
	p.Expect(gate+" checkout --canary=", 2, "--canary is empty")
	res, text := probetest.Fetch(t, http.MethodPost, p.Admin+"/api/v1/gate", `{"service":"checkout","canary":""}`,
		"Authorization", "Bearer "+token)
	if res.StatusCode != http.StatusBadRequest || !strings.Contains(text, "is empty") {
		t.Errorf("with an empty canary, got %d: %s", res.StatusCode, text)
	}
	flagger(token, `"address":""`, http.StatusPreconditionFailed, "is empty")
	flagger(token, atCanary, http.StatusOK, "pass: ")
	flagger("wrong", atCanary, http.StatusUnauthorized, `"unauthorized"`)
	flagger("a-token-that-may-only-read", atCanary, http.StatusForbidden, `"forbidden"`)
	flagger(token, `"host":"x"`, http.StatusPreconditionFailed, `no key "host"`)
	flagger(token, `"service":"backup"`, http.StatusPreconditionFailed, "unknown: ")

	canary.Set(probetest.Broken, "/price")
	flagger(token, atCanary, http.StatusPreconditionFailed, "fail: price failed 1 of 1 run at the canary")
	var answer apijson.GateAnswer
	probetest.Must(t, json.Unmarshal([]byte(p.Expect(gate+" checkout --json --address "+address, 1)), &answer))
	wantText(t, p.Text(answer.Runs[1].URL), "Trigger: gate", "canary "+address, "503")

	flagger(token, `"eventType":"Normal","eventMessage":"New revision detected! Scaling up checkout.shop"`, http.StatusOK, "noted")
	flagger(token, `"eventType":"Normal","eventMessage":"Starting canary analysis for checkout.shop"`, http.StatusOK, "85d5")
	if deploys := probetest.Get[apijson.DeployList](p, "/deploys").Deploys; len(deploys) != 1 || deploys[0].By != "ci" {
		t.Errorf("the markers are %+v", deploys)
	}
	if len(p.Incidents()) > 0 || strings.Contains(p.Log.String(), token) {
		t.Errorf("there are incidents, or the log has the token: %+v", p.Incidents())
	}
}
