//go:build e2e

package e2e

import (
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// reverseProxy passes requests on with their Host, as a server in front of a program does.
func reverseProxy(t *testing.T, to string) *httputil.ReverseProxy {
	t.Helper()
	target, err := url.Parse(to)
	probetest.Must(t, err)
	return httputil.NewSingleHostReverseProxy(target)
}

// startStorefront serves the storefront and the Shop API from one origin, and returns its URL.
func startStorefront(t *testing.T, shopAPI string) string {
	t.Helper()
	s := newSite(t, false)
	s.page("/products/", readFile(t, "testdata/vendure/storefront.html"))
	s.Handle("/shop-api", reverseProxy(t, shopAPI))
	return s.URL
}

func TestVendureStorefrontIsWalkedThroughItsPayButtonAndNoOrderIsPlaced(t *testing.T) {
	c := &vendureCheckout{t: t, shop: startVendure(t), slack: slacktest.Start(t)}
	c.proxy = startVendureProxy(t, c.shop)
	storefront := startStorefront(t, c.proxy.url)
	c.probe = probetest.New(t, readFile(t, "../examples/vendure/browser.yaml")+slackNotifier(c.slack)+"defaults: {every: 1s}\n")
	c.probe.Env = []string{"SHOP_URL=" + storefront, "SHOP_EMAIL=" + vendureCustomer, "SHOP_PASSWORD=" + vendurePassword}
	const placedOrders = `SELECT count(*) FROM "order" WHERE state <> 'AddingItems' OR "orderPlacedAt" IS NOT NULL`

	t.Log(c.probe.Expect("check", 0, "✓ sign in", "✓ add to cart", "✓ pay", "empty the cart", "sign out"))
	c.firstRows = c.shop.rows()
	if rows := c.firstRows; rows["order"] != 1 || rows["order_line"]+rows["shipping_line"]+rows["payment"]+rows["session"] != 0 {
		t.Fatalf("want one empty cart, and no payment or session, after the first run; got %v", rows)
	}

	right := c.probe.Env
	c.probe.Env = append(slices.Clone(right), "SHOP_PASSWORD=not-the-password")
	t.Log(c.probe.Expect("check", 1, "✗ sign in"))
	c.expectNothingLeft("a wrong password")
	c.probe.Env = right

	c.probe.Start()
	c.awaitRecovery("the start")
	c.killDuring(addToCart)

	// The page still shows its pay button, so only the request that was stopped can tell.
	c.shop.sql(`UPDATE payment_method SET enabled = false`)
	c.awaitFailures(1, "pay")
	t.Log(awaitMessage(t, c.slack, "step pay").FirstText)
	c.shop.sql(`UPDATE payment_method SET enabled = true`)
	c.awaitRecovery("no way to pay")

	c.probe.Stop()
	c.expectNothingLeft("the shutdown")
	c.expectNoSecrets()
	if placed := c.shop.sql(placedOrders); placed != "0" {
		t.Fatalf("probe has placed %s orders", placed)
	}

	payAsACustomer(t, storefront)
	if placed := c.shop.sql(placedOrders); placed != "1" {
		t.Errorf("the same clicks without probe have placed %s orders, want 1", placed)
	}
}

func payAsACustomer(t *testing.T, storefront string) {
	t.Helper()
	customer := openTab(t)
	click := func(selector string) { customer.do(chromedp.Click(chromedp.CSS(selector))) }
	customer.visit(storefront + "/products/mug")
	customer.fill("[name=email]", vendureCustomer)
	customer.fill("[name=password]", vendurePassword)
	click("main button")
	customer.await("Add to cart")
	click("main button")
	customer.await("Order summary")
	customer.fill("[name=shipping]", "Standard")
	click("[type=checkbox]")
	click("main button")
	customer.await("Thank you for order")
}
