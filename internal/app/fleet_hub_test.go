package app

import (
	"testing"
	"time"
)

const hubShop = "journeys: [{name: shop, steps: [{url: /shop}]}]\n"

func TestAHubSendsNothingToProduction(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const yaml = hubShop + "controls: [\"http://control.test/control\"]\n"
		hub, agent := f.hub(yaml), f.agents(yaml, "eu")[0]
		time.Sleep(time.Minute)
		f.wantNews()
		if !hub.Alive() || !hub.Ready() {
			t.Error("the hub is not alive and ready")
		}
		hub.stop()
		agent.stop()
		if len(hub.requests) > 0 || agent.requests["/shop"] == 0 {
			t.Errorf("the hub asked for %v, and the agent for %v", hub.requests, agent.requests)
		}
	})
}
