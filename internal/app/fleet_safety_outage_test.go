package app

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

// verifiedCheckouts has two products, whose dry runs share the room for unconfirmed ones.
const verifiedCheckouts = `
journeys:
  - name: socks
    steps:
      - method: POST
        url: /checkout?product=socks
        dry_run: &verified {header: {X-Dry-Run: "true"}, proof: json.dry_run == true, verify: {url: /orders, expect: json.items == 0}}
  - name: hats
    steps: [{method: POST, url: "/checkout?product=hats", dry_run: *verified}]
`

func TestVerifiedDryRunThatFailsEverywhereBlamesNoOther(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		var isBroken atomic.Bool
		f.hub(verifiedCheckouts)
		for _, location := range []string{"eu", "us", "ap"} {
			agent := f.newAgent(location, location)
			agent.network = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if isBroken.Load() && r.URL.Query().Get("product") == "socks" {
					w.WriteHeader(http.StatusInternalServerError)
				}
				new(sharedShop).ServeHTTP(w, r)
			})
			agent.start(verifiedCheckouts)
		}
		time.Sleep(15 * time.Second)
		isBroken.Store(true)
		time.Sleep(time.Minute)
		pages := slices.DeleteFunc(f.news(), func(n toldBy) bool { return n.Incident.Severity != alerting.Critical })
		if len(pages) != 1 || pages[0].Incident.Subject != "socks" {
			t.Errorf("the pages are %q", pages)
		}
	})
}

func TestAgentWithoutNATSSaysThatCheckoutIsNotBeingChecked(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		f.nats.Down()
		new(sharedShop).agents(f, sharedCheckout, "eu")
		time.Sleep(125 * time.Second)
		news := f.news()
		saysSo := func(n toldBy) bool {
			i := n.Incident
			return strings.Contains(i.Detail, "not being checked") && strings.Contains(i.Detail, "outage of pay would go unnoticed")
		}
		if !slices.ContainsFunc(news, saysSo) {
			t.Errorf("the pager was told %q", news)
		}
	})
}

func TestAgentThatIsKilledInMidRunShortensTheWaitWhenItIsBack(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		shop := &sharedShop{}
		f.hub(sharedCheckout)
		sent := make(chan struct{})
		var isFirst atomic.Bool
		eu := f.newAgent("eu", "eu")
		eu.network = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/checkout" && isFirst.CompareAndSwap(false, true) {
				f.nats.Cut("eu")
				close(sent)
			}
			new(sharedShop).ServeHTTP(w, r)
		})
		eu.start(sharedCheckout)
		<-sent
		shop.agents(f, sharedCheckout, "us")
		eu.kill()
		eu.restart(5 * time.Second)
		time.Sleep(30 * time.Second)
		if shop.checkouts.Load() > 0 {
			t.Error("a dry run was sent while the write of another could still land")
		}
		time.Sleep(time.Minute)
		if shop.checkouts.Load() == 0 {
			t.Error("the other location still waits")
		}
	})
}

func TestQuarantineUnderTwoHubsPagesOnceAndTheStandbyCanReleaseIt(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		shop := &sharedShop{}
		f.pairedHub("hub", sharedCheckout)
		time.Sleep(20 * time.Second)
		standby := f.pairedHub("standby", sharedCheckout)
		shop.agents(f, sharedCheckout, "eu", "us")
		shop.ignoresMarker.Store(true)
		time.Sleep(20 * time.Second)
		f.wantNews("hub opened critical pay")
		shop.ignoresMarker.Store(false)
		probetest.Must(t, standby.Release("pay", "a test"))
		time.Sleep(20 * time.Second)
		f.wantNews("hub resolved critical pay")
		if orders, sent := shop.orders.Load(), shop.checkouts.Load(); orders != 1 || sent < 3 {
			t.Errorf("%d orders of %d dry runs", orders, sent)
		}
	})
}
