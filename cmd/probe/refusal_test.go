package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// legend explains the colours of the bars.
var legend = regexp.MustCompile(`<li><i class="\w+"></i>[\w ]+</li>`)

var outageWords = regexp.MustCompile(`(?i)(major|partial)[ _]outage|is unavailable|are failing|\b\d\d?(\.\d+)?% uptime`)

func wantNoPublicOutage(t *testing.T, p *probetest.Probe) {
	t.Helper()
	for _, path := range []string{
		"/", "/history", "/history.atom", "/badge.svg", "/badges/api/status.svg", "/api/v2/summary.json", "/api/v2/incidents.json",
	} {
		res, text := probetest.Fetch(t, http.MethodGet, p.Public+path, "")
		if found := outageWords.FindString(legend.ReplaceAllString(text, "")); found != "" || res.StatusCode != http.StatusOK {
			t.Errorf("%s answers %d, with %q", path, res.StatusCode, found)
		}
	}
}

func TestARevokedTokenPagesButWaitsForAnOperatorBeforeCustomersAreTold(t *testing.T) {
	t.Parallel()
	var status atomic.Int64
	status.Store(http.StatusOK)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	t.Cleanup(api.Close)
	slack := slacktest.Start(t)
	p := probetest.New(t, fmt.Sprintf(`
services: [{name: api, public: true}]
journeys: [{name: orders, service: api, every: 200ms, auth: {bearer: t0ken-of-probe}, steps: [{url: %q}]}]
notifiers: [{name: oncall, slack: {token: %q, channel: %q, api_url: %q}}]
`, api.URL, slacktest.Token, slacktest.Channel, slack.APIURL())).Start()
	p.AwaitVerdict("api", alerting.Healthy)

	status.Store(http.StatusUnauthorized)
	awaitMessage(t, slack, "api refuses probe's credentials, so it may be only probe")
	id := p.Incidents()[0].ID
	wantText(t, slack.Messages()[0].FirstText, "Customers have not been told", "probe incident publish "+id, "Likely cause: the server")
	wantNoPublicOutage(t, p)

	p.Kill()
	p.Start()
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
	p.AwaitRuns("orders", 8) // enough to know that the outage is total
	wantNoPublicOutage(t, p)
	_, page := probetest.Fetch(t, http.MethodGet, p.Public+"/", "")
	wantText(t, page, "Some systems have no recent data", "100% uptime")
	_, summary := probetest.Fetch(t, http.MethodGet, p.Public+"/api/v2/summary.json", "")
	wantText(t, summary, `"indicator":"none"`, `"status":"operational"`, `"no_data":true`)
	for _, path := range []string{"/", "/publish", "/incident?id=" + id} {
		wantText(t, p.Text(path), `action="publish-incident"`)
	}
	wantText(t, p.Text("/api/v1/incidents/"+id), `"refusal":"credentials"`, `"withheld":"major_outage"`)
	wantText(t, p.Text("/service?name=api"), "in which probe was turned away")
	p.Expect("incident --addr "+p.Admin, 0, "not published")
	p.Expect("incident update "+id+" identified Soon. --addr "+p.Admin, 2, "probe incident publish "+id)
	if metrics := p.Text("/metrics"); strings.Contains(metrics, `outcome="fail",service="api"} 0`) {
		t.Error("the metrics leave the refused runs out")
	}

	p.Call(http.MethodPost, "/api/v1/incidents/"+id+"/publish", "", http.StatusOK)
	p.Expect("incident publish "+id+" --addr "+p.Admin, 0, "Published incident") // a second press does no harm
	p.Call(http.MethodPost, "/api/v1/incidents/none/publish", "", http.StatusNotFound)
	p.Kill()
	p.Start()
	if entry := awaitPublicEntries(t, p, "investigating")[0]; entry.Name != "api is unavailable" {
		t.Errorf("customers see %+v", entry)
	}
	wantText(t, p.Text("/activity"), "Published")
}
