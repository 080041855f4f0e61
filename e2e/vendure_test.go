//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// vendureExample is a probe with the config that is shipped, a quicker schedule, and time enough for a busy machine.
func vendureExample(t *testing.T, url string, slack *slacktest.Server) *probetest.Probe {
	t.Helper()
	p := probetest.New(t, readFile(t, "../examples/vendure/probe.yaml")+slackNotifier(slack)+"defaults: {every: 500ms, timeout: 30s}\n")
	p.Env = []string{"SHOP_URL=" + url, "SHOP_EMAIL=" + vendureCustomer, "SHOP_PASSWORD=" + vendurePassword}
	return p
}

func TestVendureWithoutItsDatabaseIsReadyButFailing(t *testing.T) {
	const refusedConnection = "Likely cause: the server says “connect ECONNREFUSED 127.0.0.1:"
	shop, slack := startVendure(t), slacktest.Start(t)
	p := vendureExample(t, shop.url, slack)
	p.Expect("check price --verbose", 0, "✓ look up", `"priceWithTax":1140`)
	p.Start()
	p.AwaitVerdict("shop", alerting.Healthy)

	shop.stopDatabase()
	page := awaitMessage(t, slack, "shop: 1/1 pods ready, but ")
	t.Log("the page:\n" + page.FirstText)
	if !strings.Contains(page.FirstText, "failing") || !strings.Contains(page.FirstText, refusedConnection) {
		t.Error("want a page that says what fails, and quotes the shop's error as the cause")
	}
	probetest.Eventually(t, "the page to name both journeys", func() bool {
		text := slack.Messages()[0].Text
		return strings.Contains(text, "price, step look up") && strings.Contains(text, "checkout, step ")
	})
	p.AwaitVerdict("shop", alerting.ReadyButFailing)
	if health, _ := probetest.Fetch(t, http.MethodGet, shop.url+"/health", ""); health.StatusCode != http.StatusOK {
		t.Errorf("/health answers %d without the database, want 200", health.StatusCode)
	}

	shop.startDatabase()
	if recovery := awaitMessage(t, slack, "shop has recovered"); recovery.ThreadTS != page.TS {
		t.Error("the recovery is not in the page's thread")
	}
	p.AwaitVerdict("shop", alerting.Healthy)
	p.Stop()

	// Without the price, the page has only the checkout's answers to go on.
	slack = slacktest.Start(t)
	const price = "  - name: price\n    service: shop\n    steps:\n      - {use: look up}\n"
	example := strings.Replace(readFile(t, "../examples/vendure/probe.yaml"), price, "", 1)
	alone := probetest.New(t, example+slackNotifier(slack)+"defaults: {every: 500ms, timeout: 30s}\n")
	alone.Env = p.Env
	alone.Start().AwaitVerdict("shop", alerting.Healthy)
	shop.stopDatabase()
	page = awaitMessage(t, slack, "checkout")
	t.Log("the checkout's page:\n" + page.FirstText)
	if !strings.Contains(page.FirstText, refusedConnection) || strings.Contains(page.FirstText, "price, step") {
		t.Error("want the checkout's page to quote the refused connection")
	}
}
