package app

import (
	"fmt"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/shard"
)

func TestReadinessReachesAHub(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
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
	withFleet(t, func(t *testing.T, f *testFleet) {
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
