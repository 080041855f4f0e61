package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func awaitPublicText(t *testing.T, p *probetest.Probe, path, want string) (text string) {
	t.Helper()
	probetest.Eventually(t, path+" to say "+want, func() bool {
		_, text = probetest.Fetch(t, http.MethodGet, p.Public+path, "")
		return strings.Contains(text, want)
	})
	return text
}

// submitForm posts a form of the dashboard, and returns the page that it leads to.
func submitForm(t *testing.T, p *probetest.Probe, action string, values url.Values) string {
	t.Helper()
	values.Set("back", "maintenance")
	res, page := probetest.Fetch(t, http.MethodPost, p.Admin+"/"+action, values.Encode(),
		"Content-Type", "application/x-www-form-urlencoded")
	if res.StatusCode >= http.StatusBadRequest {
		t.Fatalf("%s: %d %s", action, res.StatusCode, page)
	}
	return p.Text("/maintenance")
}

func TestPausesAndMaintenanceFromTheCommandLineAndTheDashboard(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, fmt.Sprintf(`
services: [{name: shop, public: true}]
journeys: [{name: pay, service: shop, every: 200ms, steps: [{url: %q}]}]`, probetest.NewTarget(t).URL)).Start()
	p.AwaitVerdict("shop", alerting.Healthy)
	at := func() string { return " --addr " + p.Admin }

	p.Expect("pause pay --reason expired"+at(), 2, "--for or --until")
	p.Expect("pause pay --for 2h --reason <i>expired"+at(), 0, "Paused pay until", "probe resume pay")
	p.Kill()
	p.Start()
	p.Expect("status"+at(), 0, "paused until", "<i>expired")
	for _, path := range []string{"/", "/service?name=shop", "/maintenance"} {
		wantText(t, p.Text(path), `action="resume"`, "&lt;i&gt;expired")
	}
	wantText(t, p.Text("/metrics"), `probe_journey_paused_until_timestamp_seconds{journey="pay"`,
		`verdict="paused"} 1`, `verdict="no_data"} 0`)
	awaitPublicText(t, p, "/", "Some systems have no recent data")
	wantText(t, submitForm(t, p, "resume", url.Values{"subject": {"pay"}}), "Nothing is paused")
	wantText(t, submitForm(t, p, "pause", url.Values{"subject": {"pay"}, "duration": {"1h"}, "reason": {"again"}}), "again")
	p.Expect("resume pay"+at(), 0, "Resumed pay")
	p.AwaitVerdict("shop", alerting.Healthy)

	p.Expect("maintenance schedule Upgrade --duration 1h --service shop --timezone Asia/Tokyo --reason not-public"+at(),
		0, "in_progress", "JST")
	if page := awaitPublicText(t, p, "/", "Upgrade"); strings.Contains(page, "not-public") {
		t.Error("customers see the reason")
	}
	id := probetest.Get[apijson.WindowList](p, "/maintenance").Maintenance[0].ID
	p.Expect("maintenance extend "+id+" --duration 2h"+at(), 0, "in_progress")
	p.Expect("maintenance cancel "+id+at(), 2, "end it instead")
	p.Expect("status"+at(), 0, "Upgrade")
	wantText(t, submitForm(t, p, "end-maintenance", url.Values{"subject": {id}}), "Completed")

	tomorrow := time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)
	move := url.Values{
		"name": {"Move"}, "start": {tomorrow + "T22:00"}, "duration": {"1h"}, "timezone": {"Asia/Kolkata"}, "services": {"shop"},
	}
	wantText(t, submitForm(t, p, "schedule-maintenance", move), tomorrow+" 23:00 IST", `value="`+tomorrow+`T23:30"`)
	id = probetest.Get[apijson.WindowList](p, "/maintenance").Maintenance[1].ID
	wantText(t, submitForm(t, p, "extend-maintenance", url.Values{"subject": {id}, "end": {tomorrow + "T23:30"}}), tomorrow+" 23:30 IST")
	submitForm(t, p, "cancel-maintenance", url.Values{"subject": {id}, "reason": {"not needed"}})
	p.Expect("maintenance"+at(), 0, "completed", "cancelled")
	wantText(t, p.Text("/activity"), "Cancelled maintenance", "not needed", "Paused")
}

func TestUnderReviewCustomersHearOfAnIncidentOnlyOnceItIsApprovedInSlack(t *testing.T) {
	t.Parallel()
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
	p := probetest.New(t, fmt.Sprintf(`
status_page: {publish: review}
services: [{name: shop, public: true}]
journeys: [{name: pay, service: shop, every: 200ms, steps: [{url: "%s/pay"}]}]
notifiers: [{name: oncall, slack: {token: %q, channel: %q, api_url: %q, signing_secret: %q}}]
`, target.URL, slacktest.Token, slacktest.Channel, slack.APIURL(), slacktest.SigningSecret)).Start()
	p.AwaitVerdict("shop", alerting.Healthy)
	target.Set(probetest.Broken, "/pay")
	awaitMessage(t, slack, "pay is failing")
	wantText(t, slack.Messages()[0].FirstText, "waits for approval")

	summary := awaitPublicText(t, p, "/api/v2/summary.json", `"no_data":true`)
	wantText(t, summary, `"incidents":[]`)
	for _, path := range []string{"/", "/api/v2/summary.json", "/api/v2/status.json", "/badge.svg", "/badges/shop/status.svg"} {
		_, text := probetest.Fetch(t, http.MethodGet, p.Public+path, "")
		text = strings.ToLower(text)
		if strings.Contains(text, "all systems operational") || path != "/" && strings.Contains(text, "operational") {
			t.Errorf("%s claims to be operational: %s", path, text)
		}
	}

	click := slack.Messages()[0].Click("Publish")
	req, err := slacktest.SignedRequest(p.Admin+"/api/v1/slack/actions", click, slacktest.SigningSecret, time.Now())
	probetest.Must(t, err)
	res, err := http.DefaultClient.Do(req)
	probetest.Must(t, err)
	probetest.Must(t, res.Body.Close())
	awaitPublicEntries(t, p, "investigating")
	wantText(t, p.Text("/activity"), "Published", "in Slack")
}
