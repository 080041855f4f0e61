package app

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
)

// holderAndStandby starts a hub that notifies, one that stands by, and an agent.
func (f *testFleet) holderAndStandby(yaml string) (first, second, agent *member) {
	first, agent = f.pairedHub("first", yaml), f.agents(yaml, "eu")[0]
	time.Sleep(10 * time.Second)
	second = f.pairedHub("second", yaml)
	time.Sleep(20 * time.Second)
	return first, second, agent
}

func TestTheOtherHubCarriesOnWithAnIncident(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		first, second, _ := f.holderAndStandby(hubShop)
		f.setEverywhere("/shop", "down", 30*time.Second)
		id := f.wantNews("first opened critical shop")[0].Incident.ID
		probetest.Must(t, second.Acknowledge(id, "ann"))
		time.Sleep(time.Second)
		for _, hub := range []*member{first, second} {
			if open := hub.OpenIncidents(); len(open) != 1 || open[0].ID != id || open[0].AcknowledgedBy != "ann" {
				t.Errorf("%s shows %+v", hub.name, open)
			}
		}
		if hubs := second.Hubs().Hubs; len(hubs) != 2 || !hubs[0].IsNotifying || hubs[1].IsNotifying || !hubs[1].IsThis {
			t.Errorf("the hubs are %+v", hubs)
		}

		first.kill()
		time.Sleep(time.Minute)
		f.wantNews("second opened warning hub:first:silent: probe: hub first: has gone silent")
		f.setEverywhere("/shop", "", time.Minute)
		if end := f.wantNews("second resolved critical shop")[0]; end.Incident.ID != id {
			t.Errorf("incident %s has resolved, want %s", end.Incident.ID, id)
		}
	})
}

func TestASilenceReachesEveryProbeAndSoDoesItsEnd(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		first, second, agent := f.holderAndStandby(hubShop)
		wantSilences := func(want int) {
			t.Helper()
			time.Sleep(5 * time.Second)
			for _, m := range f.members {
				if got := m.Silences(); len(got) != want {
					t.Fatalf("%s has %+v", m.name, got)
				}
			}
		}
		silence, err := second.Silence(alerting.Silence{Service: "shop", Until: time.Now().Add(time.Hour), By: "ann"})
		probetest.Must(t, err)
		wantSilences(1)

		f.nats.Down()
		agent.restart(0)
		f.setEverywhere("/shop", "down", 3*time.Minute)
		for _, n := range f.news() {
			if n.Incident.Subject == "shop" {
				t.Errorf("despite the silence: %s", n)
			}
		}
		f.setEverywhere("/shop", "", 0)
		probetest.Must(t, first.Unsilence(silence.ID, "bob"))
		first.restart(0)
		f.nats.Up()
		wantSilences(0)
	})
}

func TestAHubThatIsAloneReportsAMissedCheckInAndTheHolderEndsIt(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const yaml = "journeys: [{name: shop, steps: [{url: /shop}]}, {name: backup, every: 2m, check_in: {grace: 30s}}]\n"
		first, second, _ := f.holderAndStandby(yaml)
		probetest.Must(t, first.CheckIn(t.Context(), checks.Result{Journey: "backup", Outcome: checks.Pass}))
		time.Sleep(time.Second)
		second.stop()
		f.nats.Down()
		time.Sleep(3 * time.Minute)
		opened := map[string]string{}
		for _, n := range f.news() {
			if n.by == "first" {
				opened[n.Incident.Subject] += string(n.Event)
			}
		}
		if len(opened) != 2 || opened["backup"] != "opened" || opened["hub:first:nats"] != "opened" {
			t.Errorf("the hub has sent %v", opened)
		}

		f.nats.Up()
		time.Sleep(10 * time.Second)
		probetest.Must(t, first.CheckIn(t.Context(), checks.Result{Journey: "backup", Outcome: checks.Pass}))
		time.Sleep(time.Minute)
		var ends []string
		for _, n := range f.news() {
			if n.by == "first" {
				ends = append(ends, string(n.Event)+" "+n.Incident.Subject)
			}
		}
		if got := strings.Join(ends, ", "); got != "resolved backup, resolved hub:first:nats" {
			t.Errorf("the hub has sent %s", got)
		}
	})
}
