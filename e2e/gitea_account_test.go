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

const giteaJourneys = `
defaults: {base_url: %q, every: 1s}
services: [{name: git, public: {name: Git hosting}}, {name: api, public: {name: API}}]
journeys:
  - name: sign-in
    service: git
    steps:
      - {name: form, url: /user/login}
      - name: login
        method: POST
        url: /user/login
        read_only: only signs in
        form: {user_name: ada, password: "${PASSWORD}"}
        expect: html.text("title").contains("Dashboard")
  - name: whoami
    service: api
    steps: [{url: /api/v1/user, auth: {basic: {user: ada, password: "${PASSWORD}"}}}]
`

func TestGiteaWithAnExpiredPasswordPointsAtProbesAccountAndCustomersAreNotTold(t *testing.T) {
	gitea, admin := startGitea(t)
	slack := slacktest.Start(t)
	p := probetest.New(t, fmt.Sprintf(giteaJourneys, gitea)+slackNotifier(slack))
	p.Env = []string{"PASSWORD=" + giteaPassword}
	p.Expect("check", 0)
	p.Start().AwaitVerdict("git", alerting.Healthy)
	p.AwaitVerdict("api", alerting.Healthy)

	admin("user", "must-change-password", "ada")
	awaitMessage(t, slack, "api will not let probe's account in")
	page := awaitMessage(t, slack, "git will not let probe's account in, so it may be only probe").FirstText
	t.Log(page)
	for _, want := range []string{"Customers have not been told", "probe incident publish", "Likely cause: probe's account"} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is missing from the first page", want)
		}
	}

	browser := openTab(t)
	browser.visit(p.Public)
	browser.await("Some systems have no recent data")
	browser.inspect("withheld-status")
	if _, summary := probetest.Fetch(t, http.MethodGet, p.Public+"/api/v2/summary.json", ""); strings.Contains(summary, "outage") {
		t.Errorf("customers are told: %s", summary)
	}
	id := p.AwaitVerdict("git", alerting.Failing).IncidentID
	for _, shown := range [][2]string{{"overview", "/"}, {"publish", "/publish"}, {"incident", "/incident?id=" + id}} {
		browser.visit(p.Admin + shown[1])
		browser.await("Customers have not been told")
		browser.inspect("withheld-" + shown[0])
	}
	browser.press("Publish")
	browser.await("Customers see: Git hosting is unavailable")
	browser.visit(p.Public)
	browser.await("Git hosting is unavailable")

	// After a start with a wrong password there is no passing run to compare with.
	admin("user", "must-change-password", "--unset", "ada")
	wrong := probetest.New(t, fmt.Sprintf(giteaJourneys, gitea)+slackNotifier(slack))
	wrong.Env = []string{"PASSWORD=wr0ng-password"}
	wrong.Start()
	awaitMessage(t, slack, "git refuses probe's credentials")
	awaitMessage(t, slack, "api refuses probe's credentials")
}
