//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// vendureCheckout is the example's checkout at work on a shop. Each fault that it meets ends with awaitRecovery.
type vendureCheckout struct {
	t     *testing.T
	shop  *vendureShop
	proxy *vendureProxy
	slack *slacktest.Server
	probe *probetest.Probe
	// firstRows is the shop after the first run, which leaves the customer an empty cart.
	firstRows map[string]int
}

func TestVendureCheckoutLeavesNothingBehind(t *testing.T) {
	c := &vendureCheckout{t: t, shop: startVendure(t), slack: slacktest.Start(t)}
	c.proxy = startVendureProxy(t, c.shop)
	c.probe = vendureExample(t, c.proxy.url, c.slack)
	c.probe.Expect("check checkout", 0,
		"✓ sign in", "✓ add to cart", "✓ shipping quote", "✓ payment quote", "empty the cart", "sign out")
	c.firstRows = c.shop.rows()
	if rows := c.firstRows; rows["order"] != 1 || rows["order_line"] != 0 || rows["session"] != 0 {
		t.Fatalf("want one empty cart and no session after the first run, got %v", rows)
	}
	c.probe.Start()
	c.awaitRecovery("the start")

	for _, call := range []shopCall{signIn, addToCart, quoteShipping, emptyCart, signOut} {
		c.killDuring(call)
	}
	c.failAStep()
	c.stopTheDatabaseAfterAWrite()
	c.changeThePasswordAfterAWrite()
	c.lockTheCartAfterAWrite()

	for len(c.runs()) < 100 {
		c.probe.AwaitRuns("checkout", 5)
	}
	c.awaitRecovery("100 runs")
	probetest.Eventually(t, "every incident to resolve", func() bool {
		return !slices.ContainsFunc(c.probe.Incidents(), func(i apijson.Incident) bool { return i.ResolvedAt == nil })
	})
	runs := len(c.runs())
	c.probe.Stop()
	c.expectNothingLeft("the shutdown")
	c.expectNoSecrets()
	t.Logf("%d runs, %d writes and %d cleanups; %d sessions are left",
		runs, c.proxy.count(addToCart), c.proxy.count(emptyCart), c.shop.rows()["session"])
}

func (c *vendureCheckout) killDuring(call shopCall) {
	c.proxy.during(call, func() {
		c.probe.Kill()
		if call == addToCart || call == quoteShipping {
			c.expectFullCart()
		}
	})
	c.expectNoSecrets()
	c.probe.Start()
	c.awaitRecovery("a kill during " + string(call))
}

// failAStep takes away the only way to pay. The step fails after the write, and each run still undoes its own.
func (c *vendureCheckout) failAStep() {
	c.shop.sql(`UPDATE payment_method SET enabled = false`)
	c.awaitFailures(3, "payment quote")
	awaitMessage(c.t, c.slack, "shop: 1/1 pods ready, but checkout is failing")
	c.proxy.during(signOut, func() { c.expectNothingLeft("a run that failed") })
	c.shop.sql(`UPDATE payment_method SET enabled = true`)
	c.awaitRecovery("a failing step")
}

// stopTheDatabaseAfterAWrite also kills probe during the outage, while the debt stands.
func (c *vendureCheckout) stopTheDatabaseAfterAWrite() {
	c.proxy.during(addToCart, func() {
		c.expectFullCart()
		c.shop.stopDatabase()
	})
	c.awaitFailures(3, "sign in")
	c.awaitDebts(1)
	c.probe.Kill()
	c.expectNoSecrets()
	c.probe.Start()
	c.awaitFailures(2, "sign in")
	c.awaitDebts(1)
	c.shop.startDatabase()
	c.awaitRecovery("a stopped database")
	c.expectSafetyIncidents(0) // an outage has its own page
}

// changeThePasswordAfterAWrite leaves probe with a debt and no session. A cleanup that it sent now would make a guest's cart.
func (c *vendureCheckout) changeThePasswordAfterAWrite() {
	c.proxy.during(addToCart, c.probe.Kill)
	right := c.probe.Env
	c.probe.Env = append(slices.Clone(right), "SHOP_PASSWORD=no-longer-right")
	c.probe.Start()
	c.awaitFailures(2, "sign in")
	c.awaitDebts(1)
	c.expectFullCart()
	c.probe.Stop()
	c.probe.Env = right
	c.probe.Start()
	c.awaitRecovery("a wrong password")
}

// lockTheCartAfterAWrite makes the shop refuse the cleanup, while the steps before the write still pass.
func (c *vendureCheckout) lockTheCartAfterAWrite() {
	c.proxy.during(quoteShipping, func() { c.shop.sql(`UPDATE "order" SET state = 'ArrangingPayment'`) })
	page := awaitMessage(c.t, c.slack, "checkout may have left something in production")
	c.t.Log("the page:\n" + page.FirstText)
	for _, part := range []string{"add to cart", c.proxy.url + "/shop-api", "OrderModificationError"} {
		if !strings.Contains(page.FirstText, part) {
			c.t.Errorf("the page lacks %q; it should say what was left, where and why", part)
		}
	}
	c.awaitDebts(1)
	c.expectFullCart()
	// A login saves the cart as it read it, so one that was under way would lock the cart again.
	c.proxy.during(signIn, func() { c.shop.sql(`UPDATE "order" SET state = 'AddingItems'`) })
	c.awaitRecovery("a locked cart")
	c.expectSafetyIncidents(1)
}

func (c *vendureCheckout) runs() []apijson.Run {
	return probetest.Get[apijson.RunList](c.probe, "/journeys/checkout/runs?limit=1000").Runs
}

// awaitNewRuns waits for so many runs that begin from now on, and are as wanted.
func (c *vendureCheckout) awaitNewRuns(count int, what string, wanted func(apijson.Run) bool) {
	c.t.Helper()
	path := "/journeys/checkout/runs?since=" + time.Now().UTC().Format(time.RFC3339Nano)
	probetest.Eventually(c.t, what, func() bool {
		runs := probetest.Get[apijson.RunList](c.probe, path).Runs
		return len(slices.DeleteFunc(runs, func(r apijson.Run) bool { return !wanted(r) })) >= count
	})
}

func (c *vendureCheckout) awaitFailures(count int, step string) {
	c.t.Helper()
	c.awaitNewRuns(count, step+" to fail", func(r apijson.Run) bool { return r.Failure != nil && r.Failure.Step == step })
}

func (c *vendureCheckout) awaitRecovery(after string) {
	c.t.Helper()
	c.awaitNewRuns(1, "a run to pass after "+after, func(r apijson.Run) bool { return r.Outcome == checks.Pass })
	c.awaitDebts(0)
	// Only between a cleanup and the next run is the cart sure to be empty.
	c.proxy.during(signOut, func() { c.expectNothingLeft(after) })
	c.probe.AwaitVerdict("shop", alerting.Healthy)
}

// awaitDebts waits until both the API and the metrics show so many.
func (c *vendureCheckout) awaitDebts(count int) {
	c.t.Helper()
	metric := fmt.Sprintf("probe_journey_debts{journey=\"checkout\",service=\"shop\"} %d\n", count)
	probetest.Eventually(c.t, metric, func() bool {
		journeys := probetest.Get[apijson.Service](c.probe, "/services/shop").Journeys
		owes := slices.ContainsFunc(journeys, func(j apijson.Journey) bool { return j.Debt != nil })
		return owes == (count > 0) && strings.Contains(c.probe.Text("/metrics"), metric)
	})
}

func (c *vendureCheckout) expectSafetyIncidents(want int) {
	c.t.Helper()
	safety := slices.DeleteFunc(c.probe.Incidents(), func(i apijson.Incident) bool { return i.Kind != alerting.Safety })
	if len(safety) != want {
		c.t.Errorf("want %d safety incidents, got %+v", want, safety)
	}
}

func (c *vendureCheckout) expectFullCart() {
	c.t.Helper()
	if quantities := c.shop.sql(`SELECT quantity FROM order_line`); quantities != "1" {
		c.t.Fatalf("want one mug in the cart, got the quantities %q", quantities)
	}
}

func (c *vendureCheckout) expectNothingLeft(after string) {
	c.t.Helper()
	for table, rows := range c.shop.rows() {
		if table != "session" && rows > c.firstRows[table] {
			c.t.Fatalf("after %s, the table %s has %d rows; the first run left %d", after, table, rows, c.firstRows[table])
		}
	}
}

// expectNoSecrets reads the database's files as bytes, so it also sees rows that have been deleted. probe must not be running.
func (c *vendureCheckout) expectNoSecrets() {
	c.t.Helper()
	files, err := filepath.Glob(filepath.Join(c.probe.Folder, "probe.db*"))
	probetest.Must(c.t, err)
	var database string
	for _, file := range files {
		database += readFile(c.t, file)
	}
	sessions := c.proxy.sessionSecrets()
	if !strings.Contains(database, "add to cart") || len(sessions) == 0 {
		c.t.Fatal("there is nothing to search, or no session to search for")
	}
	for place, text := range map[string]string{"database": database, "log": c.probe.Log.String(), "pages": fmt.Sprint(c.slack.Messages())} {
		for _, secret := range append(sessions, vendurePassword) {
			if strings.Contains(text, secret) {
				c.t.Fatalf("the secret %s is in probe's %s", secret, place)
			}
		}
	}
}
