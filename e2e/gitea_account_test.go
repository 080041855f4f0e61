//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

const (
	giteaForm = `
      - {name: form, url: /user/login}
      - name: login
        method: POST
        url: /user/login
        read_only: only signs in
        form: {user_name: ada, password: "${PASSWORD}"}
        expect: html.text("title").contains("Dashboard")
`
	giteaAPI = `
      - {url: /api/v1/user, auth: {basic: {user: ada, password: "${PASSWORD}"}}}
`
)

// watchGitea starts a probe with one journey of these steps.
func watchGitea(t *testing.T, gitea, steps, password string) (*probetest.Probe, *slacktest.Server) {
	t.Helper()
	slack := slacktest.Start(t)
	p := probetest.New(t, slackNotifier(slack)+fmt.Sprintf(`
services: [{name: git, public: {name: Git hosting}}]
journeys:
  - name: sign-in
    service: git
    base_url: %q
    every: 1s
    steps:`, gitea)+steps)
	p.Env = []string{"PASSWORD=" + password}
	return p.Start(), slack
}

func TestGiteaWithAnExpiredPasswordPointsAtProbesAccountAndCustomersAreNotTold(t *testing.T) {
	gitea, admin := startGitea(t)
	// After a start with a wrong password there is no passing run to compare with.
	for _, steps := range []string{giteaForm, giteaAPI} {
		p, slack := watchGitea(t, gitea, steps, "wr0ng-password")
		page := awaitMessage(t, slack, "git refuses probe's credentials").FirstText
		if steps == giteaForm && !strings.Contains(page, "Username or password is incorrect") {
			t.Errorf("the page does not quote the form's error: %s", page)
		}
		p.Stop()
	}

	p, slack := watchGitea(t, gitea, giteaForm, giteaPassword)
	ofAPI, slackOfAPI := watchGitea(t, gitea, giteaAPI, giteaPassword)
	p.AwaitVerdict("git", alerting.Healthy)
	ofAPI.AwaitVerdict("git", alerting.Healthy)
	admin("user", "must-change-password", "ada")
	const headline = "git will not let probe's account in, so it may be only probe"
	t.Log(awaitMessage(t, slackOfAPI, headline).FirstText)
	ofAPI.Stop()
	page := awaitMessage(t, slack, headline).FirstText
	t.Log(page)
	for _, want := range []string{"Customers have not been told", "probe incident publish", "Likely cause: probe's account"} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is missing from the first page", want)
		}
	}

	browser := openTab(t)
	dashboard, statusPage := behindProxy(t, p.Admin), behindProxy(t, p.Public)
	browser.visit(statusPage)
	browser.await("Some systems have no recent data")
	browser.inspect("withheld-status")
	if _, summary := probetest.Fetch(t, http.MethodGet, p.Public+"/api/v2/summary.json", ""); strings.Contains(summary, "outage") {
		t.Errorf("customers are told: %s", summary)
	}
	id := p.AwaitVerdict("git", alerting.Failing).IncidentID
	for _, shown := range [][2]string{{"overview", ""}, {"publish", "publish"}, {"incident", "incident?id=" + id}} {
		browser.visit(dashboard + shown[1])
		browser.await("Customers have not been told")
		browser.inspect("withheld-" + shown[0])
	}
	browser.press("Publish…")
	browser.press("Publish")
	browser.await("Customers see: Git hosting is unavailable")
	browser.visit(statusPage)
	browser.await("Git hosting is unavailable")
}
