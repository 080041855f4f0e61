package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

const markerAndProof = `header: {X-Dry-Run: "true"}, proof: json.dry_run == true`

// orderingShop places an order for every POST, and answers it as told. GET /orders counts them.
func orderingShop(t *testing.T, answer http.HandlerFunc) (url string, orders *atomic.Int32) {
	t.Helper()
	orders = &atomic.Int32{}
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = fmt.Fprintf(w, `{"orders":%d}`, orders.Load())
			return
		}
		orders.Add(1)
		answer(w, r)
	}))
	t.Cleanup(shop.Close)
	return shop.URL, orders
}

func gatewayTimeout(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) }

func ordersConfig(url string, slack *slacktest.Server, journeys string) string {
	return fmt.Sprintf(`
defaults: {base_url: %q, every: 200ms, timeout: 30s}
notifiers: [{name: oncall, slack: {webhook_url: %q}}]
journeys:
  - {name: clock, steps: [{url: /}]}
`, url, slack.WebhookURL()) + strings.ReplaceAll(journeys, "DRY", markerAndProof)
}

func TestOneWrittenStepPlacesOneOrderAndPagesOnce(t *testing.T) {
	for name, journeys := range map[string]string{
		"a matrix in the path": `
  - name: buy
    matrix: {sku: [A, B, C, D, E, F, G, H]}
    steps: [{method: POST, url: "/products/${matrix.sku}/checkout", dry_run: {DRY}}]`,
		"shared steps": `
  - {name: a, steps: [{use: pay, with: {cart: a}}]}
  - {name: b, steps: [{use: pay, with: {cart: b}}]}
  - {name: c, steps: [{url: /}, {use: pay, with: {cart: c}}]}
shared_steps: [{name: pay, steps: [{method: POST, url: "/carts/${with.cart}/pay", dry_run: {DRY}}]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			slack := slacktest.Start(t)
			url, orders := orderingShop(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"order":1}`) })
			p := probetest.New(t, ordersConfig(url, slack, journeys)).Start()
			awaitMessage(t, slack, "is quarantined")
			p.AwaitRuns("clock", 5)
			p.Stop()
			p.Start().AwaitRuns("clock", 5)
			p.Expect("check", 3)
			if orders.Load() != 1 || len(slack.Messages()) != 1 {
				t.Errorf("%d orders, and the messages %q", orders.Load(), posted(slack))
			}
		})
	}
}

func TestCrashLoopAddsNoDryRun(t *testing.T) {
	t.Parallel()
	url, orders := orderingShop(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	p := probetest.New(t, ordersConfig(url, slacktest.Start(t), `
  - name: buy
    every: 3650d
    matrix: {sku: [A, B]}
    steps: [{method: POST, url: "/${matrix.sku}", dry_run: {DRY}}]`)).Start()
	probetest.Eventually(t, "the first dry run", func() bool { return orders.Load() > 0 })
	for range 2 {
		p.Kill()
		p.Start().AwaitRuns("clock", 20) // past the 3 s within which three journeys have their first runs
	}
	p.Kill()
	if orders.Load() != 1 {
		t.Errorf("%d orders", orders.Load())
	}
}

const verifiedBuy = `
  - name: buy
    steps:
      - name: pay
        method: POST
        url: /checkout
        dry_run: {DRY, verify: {url: /orders, expect: json.orders == 0}}`

func TestVerifyStopsAShopThatWritesAndThenTimesOut(t *testing.T) {
	t.Parallel()
	slack := slacktest.Start(t)
	url, orders := orderingShop(t, gatewayTimeout)
	p := probetest.New(t, ordersConfig(url, slack, verifiedBuy)).Start()
	awaitMessage(t, slack, "buy is quarantined")
	p.AwaitRuns("clock", 5)
	wantText(t, slack.Messages()[0].Text, "verify found a write", "json.orders == 0 failed", "ended unconfirmed", "probe release buy")
	if orders.Load() != 1 || len(slack.Messages()) != 1 {
		t.Errorf("%d orders, and the messages %q", orders.Load(), posted(slack))
	}
}

func TestCheckVerifiesAfterTheDryRunToo(t *testing.T) {
	t.Parallel()
	url, orders := orderingShop(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"dry_run":true}`) })
	p := probetest.New(t, ordersConfig(url, slacktest.Start(t), verifiedBuy))
	p.Expect("check --plan buy", 0, "pay (verify): GET", "looks for a write")
	p.Expect("check buy", 3, "✓ pay (verify): GET", "✓ pay: POST", "✗ pay (verify) after the run: GET", "verify found a write")
	if orders.Load() != 1 {
		t.Errorf("%d orders", orders.Load())
	}
}

func TestAuditSuggestsVerifyWithoutFailing(t *testing.T) {
	t.Parallel()
	url, _ := orderingShop(t, gatewayTimeout)
	output := probetest.New(t, ordersConfig(url, slacktest.Start(t), verifiedBuy+`
  - name: refund
    matrix: {sku: [A, B]}
    steps: [{method: POST, url: /refund, dry_run: {DRY}}]`)).Expect("audit", 0, "dry_run_without_verify  journey refund", "0 findings")
	if strings.Count(output, "dry_run_without_verify") != 1 {
		t.Errorf("want one suggestion:\n%s", output)
	}
}

func TestDryRunThatWasNeverProvenBacksOffAndKeepsItsVerdict(t *testing.T) {
	t.Parallel()
	slack := slacktest.Start(t)
	url, orders := orderingShop(t, gatewayTimeout)
	p := probetest.New(t, ordersConfig(url, slack, `
  - {name: buy, timeout: 1s, steps: [{method: POST, url: /checkout, dry_run: {DRY}}]}`)).Start()
	awaitMessage(t, slack, "buy: its journey is failing")
	p.AwaitRuns("clock", 60)
	if got := orders.Load(); got > 12 {
		t.Errorf("%d orders, where the schedule has over 60 runs", got)
	}
	if verdict := probetest.Get[apijson.Service](p, "/services/buy").Verdict; verdict != alerting.Failing {
		t.Errorf("during the back-off, the verdict is %s", verdict)
	}
	wantText(t, p.Text("/metrics"), `probe_journey_runs_dropped_total{journey="buy",reason="held"`)
}
