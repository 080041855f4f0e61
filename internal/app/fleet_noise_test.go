package app

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// wantNewsInAnyOrder is wantNews for probes that speak at the same time. want must be sorted.
func (f *testFleet) wantNewsInAnyOrder(want ...string) []toldBy {
	f.t.Helper()
	news := f.news()
	slices.SortFunc(news, func(a, b toldBy) int { return strings.Compare(a.String(), b.String()) })
	f.mu.Lock()
	f.told = news
	f.mu.Unlock()
	return f.wantNews(want...)
}

func TestADeadHubMakesOneWarningFromEachAgentAndNoneWhenItIsBack(t *testing.T) {
	for _, every := range []string{"3s", "50s"} {
		t.Run(every, func(t *testing.T) {
			withFleet(t, func(t *testing.T, f *testFleet) {
				yaml := sharedCheckout + "    every: " + every + "\n"
				hub := f.hub(yaml)
				new(sharedShop).agents(f, yaml, "eu", "us")
				time.Sleep(15 * time.Second)
				f.nats.Down()
				hub.kill()
				time.Sleep(6 * time.Minute)
				warning := f.wantNewsInAnyOrder(euIsAlone, "us opened warning alone")[0].Incident
				wantIn(t, warning.Detail, "the hub or NATS is probably down", "until it reaches NATS", "An outage of pay would go unnoticed")

				f.nats.Up()
				hub.start(yaml)
				time.Sleep(3 * time.Minute)
				if end := f.wantNewsInAnyOrder(euHasCompany, "us resolved warning alone")[0].Incident; end.Detail != "" {
					t.Errorf("the resolution says %q", end.Detail)
				}
			})
		})
	}
}

func TestLoneAgentThatThenLosesNATSSaysWhatItHolds(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub := f.hub(sharedCheckout)
		new(sharedShop).agents(f, sharedCheckout, "eu")
		time.Sleep(15 * time.Second)
		hub.kill()
		time.Sleep(150 * time.Second)
		f.wantNews(euIsAlone)
		f.nats.Down()
		time.Sleep(4 * time.Minute)
		wantIn(t, f.wantNews("eu opened warning held")[0].Incident.Detail, "An outage of pay would go unnoticed")
	})
}

func TestAgentThatDiesInADryRunHoldsItEverywhereWithOneWarning(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		shop := &sharedShop{}
		f.hub(sharedCheckout)
		shop.agents(f, sharedCheckout, "ap", "us")
		sent := make(chan struct{})
		var isFirst atomic.Bool
		eu := f.newAgent("eu", "eu")
		eu.network = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/checkout" && isFirst.CompareAndSwap(false, true) {
				f.nats.Cut("eu")
				close(sent)
			}
			shop.ServeHTTP(w, r)
		})
		eu.start(sharedCheckout)
		<-sent
		eu.kill()
		successor := f.newAgent("eu again", "eu") // it has a new database, so it cannot shorten the hold
		successor.network = shop
		successor.start(sharedCheckout)
		time.Sleep(5 * time.Minute)
		warning := f.wantNews("hub opened warning agent:held")[0].Incident
		wantIn(t, warning.Detail, "An outage of pay", "the agent at eu stopped", "left no real write", "ends by itself, by 00:06 UTC")
		time.Sleep(time.Minute)
		f.wantNews("hub resolved warning agent:held")
	})
}

func TestHubsOfOneHostHaveNamesOfTheirOwn(t *testing.T) {
	if a, b := hubName(t.Context(), ":9470"), hubName(t.Context(), ":9480"); a == b {
		t.Errorf("both are called %s", a)
	}
}
