package app

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/fleet/wire"
)

func TestReadinessReachesAHub(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *testFleet) {
		const yaml = hubShop + `services: [{name: shop, readiness: {at_risk_after: 20s, http: {urls: ["http://shop.test/ready"]}}}]`
		hub, _ := f.hub(yaml), f.agents(yaml, "eu", "us")
		time.Sleep(15 * time.Second)
		f.setEverywhere("/ready", "down", time.Minute)
		f.wantNews("hub opened warning shop: shop is at risk")
		hub.restart(0)
		time.Sleep(10 * time.Second)
		f.setEverywhere("/shop", "down", 30*time.Second)
		f.wantNews("hub escalated critical shop: shop is down")
		f.setEverywhere("/ready", "", 35*time.Second)
		hub.wantVerdict("shop", alerting.ReadyButFailing)
	})
}

func TestADependencyAndASilenceHoldPagesBackOnAHub(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *testFleet) {
		const yaml = `services: [{name: shop, depends_on: [db]}]
journeys: [{name: shop, steps: [{url: /a}]}, {name: db, every: 12h, locations: [us], steps: [{url: /a}]}, {name: cart, steps: [{url: /b}]}]
`
		hub, _ := f.hub(yaml), f.agents(yaml, "eu", "us")
		time.Sleep(15 * time.Second)
		hub.evaluator.Silence(alerting.Silence{Service: "cart", Until: time.Now().Add(time.Minute), By: "test"})
		f.setEverywhere("/b", "down", 0)
		f.setEverywhere("/a", "down", 55*time.Second)
		f.wantNews("hub opened critical db")
		time.Sleep(15 * time.Second)
		f.wantNews("hub opened critical cart")
	})
}

func TestMaintenanceOnAHubAloneExcusesItsAgentsRuns(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const onHub = hubShop + `maintenance: [{name: move, start: "2000-01-01 00:00Z", duration: 1m}]
services: [{name: shop, slo: {target: 99%}}]
`
		hub, _ := f.hub(onHub), f.agents(hubShop, "eu", "us")
		f.setEverywhere("/shop", "down", 58*time.Second)
		f.wantNews()
		if shop, _ := hub.Service("shop"); shop.Budget.Failed != 0 {
			t.Errorf("the budget is %+v", shop.Budget)
		}
		time.Sleep(20 * time.Second)
		f.wantNews("hub opened critical shop")
	})
}

func TestASilentShardTakesOnlyItsOwnServicesOutOfSight(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const yaml = "journeys: [{name: checkout, steps: [{url: /a}]}, {name: pricing, steps: [{url: /a}]}, " +
			"{name: catalog, steps: [{url: /a}]}]\n"
		hub := f.hub(yaml)
		var shards []*member
		for index := range 2 {
			agent := f.newAgent(fmt.Sprint("eu-", index), "eu")
			agent.shard = shard.Shard{Index: index, Count: 2}
			shards = append(shards, agent.start(yaml))
		}
		time.Sleep(35 * time.Second)
		heard, unheard := shards[0].Services(), shards[1].Services()
		shards[1].kill()
		time.Sleep(70 * time.Second)
		wantIn(t, f.wantNews("hub opened warning location:eu")[0].Incident.Detail, "No location runs", unheard[0].Name)
		hub.wantVerdict(unheard[0].Name, alerting.NoData)
		hub.wantVerdict(heard[0].Name, alerting.Healthy)
	})
}

func TestAnOutageThatAHubMissedIsNoLeakOfItsBudget(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const yaml = "journeys: [{name: shop, every: 2s, steps: [{url: /shop}]}]\nservices: [{name: shop, slo: {target: 99.99%}}]\n"
		hub, _ := f.hub(yaml), f.agents(yaml, "eu")
		time.Sleep(5 * time.Second)
		hub.stop()
		f.setEverywhere("/shop", "down", 40*time.Second)
		f.setEverywhere("/shop", "", 60*time.Second)
		hub.start(yaml)
		time.Sleep(10 * time.Second)
		hub.restart(0)
		time.Sleep(15 * time.Second)
		f.wantNews()
		if shop, _ := hub.Service("shop"); shop.Budget.Failed < 15 || shop.Budget.Leaked > 4 {
			t.Errorf("the budget is %+v", shop.Budget)
		}
	})
}

func TestAPostponedJourneyKeepsItsVoteOnAHub(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *testFleet) {
		// The hub expects a run every second, and the agent makes none unasked once it has confirmed the outage.
		const onHub = "journeys: [{name: shop, every: 1s, timeout: 2s, steps: [{url: /shop}]}]\n"
		hub, agent := f.hub(onHub), f.agents("journeys: [{name: shop, every: 12h, steps: [{url: /shop}]}]\n", "eu")[0]
		agent.set("/shop", "down", time.Second)
		for range 4 {
			_ = hub.RunNow("shop", "test") // the page shows that enough of them ran
			time.Sleep(2 * time.Second)
		}
		f.wantNews("hub opened critical shop")
		time.Sleep(30 * time.Second)
		hub.wantVerdict("shop", alerting.NoData)
		agent.evaluator.Postpone("shop", time.Now().Add(time.Minute))
		time.Sleep(10 * time.Second)
		hub.wantVerdict("shop", alerting.Failing)
	})
}

// withBrowser is the bus of an agent whose failed runs have a screenshot.
type withBrowser struct{ bus.Bus }

func (b withBrowser) Publish(ctx context.Context, lane bus.Lane, id string, data []byte) error {
	r, err := wire.DecodeReport(data)
	if err != nil {
		return err
	}
	for i := range r.Runs {
		if run := &r.Runs[i].Run; run.Outcome == checks.Fail {
			run.Browser = &checks.BrowserLog{Screenshot: []byte("a picture")}
		}
	}
	messages, _ := wire.EncodeReport(r)
	return b.Bus.Publish(ctx, lane, id, messages[0])
}

func TestAWarningAboutOneLocationLeadsToItsScreenshot(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub, _, agent := f.hub(hubShop), f.agents(hubShop, "us"), f.newAgent("eu", "eu")
		agent.open = func(ctx context.Context, options bus.Options) (bus.Bus, error) {
			opened, err := f.nats.Opener("eu")(ctx, options)
			return withBrowser{opened}, err
		}
		agent.start(hubShop).set("/shop", "down", time.Minute)
		warning := f.wantNews("hub opened warning shop")[0].Incident
		if !warning.Evidence.Screenshot {
			t.Error("the warning has no link to a screenshot")
		}
		<-hub.store.Flushed()
		answer := serve(hub.pages.Load().admin, http.MethodGet, "http://localhost/screenshot?incident="+warning.ID, "")
		wantIn(t, answer.Header().Get("Location"), "run?id=")
		wantIn(t, hub.shown("/"+answer.Header().Get("Location")), "<img")
	})
}
