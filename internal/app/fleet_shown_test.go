package app

import (
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/fleet/census"
)

func TestAHubCallsNoServiceHealthyWhileItsOutageIsOpen(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub, agents := f.hub(hubShop), f.agents(hubShop, "eu", "us", "ap")
		time.Sleep(30 * time.Second)
		f.setEverywhere("/shop", "down", 30*time.Second)
		if cause, _ := hub.OpenIncidents()[0].Evidence.LikelyCause(); strings.Contains(cause.Text, "(from") {
			t.Errorf("the cause is %q", cause.Text)
		}
		agents[1].set("/shop", "", 0)
		agents[2].set("/shop", "", 90*time.Second)
		wantIn(t, hub.shown("/"), "Partly recovered")
		wantIn(t, hub.shown("/service?name=shop"), "Partly recovered", "Failing from eu")
		agents[0].set("/shop", "", 2*time.Minute)
		wantNoneIn(t, hub.shown("/")+hub.shown("/service?name=shop"), "Partly recovered")
	})
}

func TestAfterACutOutagesComeBeforeWarningsAndAnAgentIsHeardAnew(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub, eu := f.hub(hubShop), f.agents(hubShop, "eu")[0]
		time.Sleep(30 * time.Second)
		f.nats.Cut("eu")
		eu.set("/shop", "down", 3*time.Minute)
		_, afterOutage, _ := strings.Cut(eu.shown("/"), "is failing</a></h2>")
		wantIn(t, afterOutage, "eu is alone")

		mendedAt := time.Now()
		f.nats.Mend("eu")
		time.Sleep(30 * time.Second)
		if got := shownAs[census.Report](hub, "/api/v1/fleet").Locations[0].Agents[0]; got.Since.Before(mendedAt) {
			t.Errorf("it is %s since %s, though it was cut off until %s", got.Presence, got.Since, mendedAt)
		}
	})
}

// Locations send a failing dry run in rotation, so the runs that they skip must count as failed.
func TestAnOutageOfADryRunCostsAFleetAsMuchUptimeAsASingleProbe(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		var isBroken atomic.Bool
		hub := f.hub(sharedCheckout)
		single := f.add("single", "")
		for _, m := range []*member{single, f.newAgent("eu", "eu"), f.newAgent("us", "us"), f.newAgent("ap", "ap")} {
			m.network = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if isBroken.Load() && r.URL.Path == "/checkout" {
					w.WriteHeader(http.StatusInternalServerError)
					return
				}
				new(sharedShop).ServeHTTP(w, r)
			})
			m.start(sharedCheckout)
		}
		for _, broken := range []bool{false, true, false} {
			isBroken.Store(broken)
			time.Sleep(4 * time.Minute)
		}
		uptime := func(m *member) float64 {
			return *shownAs[apijson.History](m, "/api/v1/services/pay/history?range=1h").Uptime
		}
		ofFleet, alone := uptime(hub), uptime(single)
		t.Logf("the uptime is %g in the fleet, and %g on a single probe", ofFleet, alone)
		if math.Abs(ofFleet-alone) > 0.05*alone {
			t.Error("they differ by more than a twentieth")
		}
	})
}
