package app

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/shard"
)

// wantRoster takes the agents as in "eu heard, us 0/2 silent".
func (m *member) wantRoster(want string) {
	m.t.Helper()
	var got []string
	for _, l := range m.Roster().Locations {
		for _, a := range l.Agents {
			words := strings.Fields(fmt.Sprint(l.Name, " ", a.Shard, " ", a.Presence))
			if a.Spare || l.Unlisted {
				words = append(words, "without a vote")
			}
			got = append(got, strings.Join(words, " "))
		}
	}
	if got := strings.Join(got, ", "); got != want {
		m.t.Errorf("the roster has %q, want %q", got, want)
	}
}

func TestASilentLocationIsReportedAndInTheEndForgotten(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *testFleet) {
		hub, agents := f.hub(hubShop), f.agents(hubShop, "eu", "us")
		time.Sleep(30 * time.Second)
		agents[1].restart(40 * time.Second)
		time.Sleep(10 * time.Second)
		f.wantNews()
		agents[1].kill()
		time.Sleep(70 * time.Second)
		f.wantNews("hub opened warning location:us: probe: location us is silent")
		hub.restart(0)
		time.Sleep(45 * time.Second)
		f.wantNews()
		hub.wantRoster("eu heard, us silent")

		hub.stop()
		agents[0].restart(25 * time.Hour)
		hub.start(hubShop)
		time.Sleep(45 * time.Second)
		f.wantNews("hub resolved warning location:us")
		hub.wantRoster("eu heard")
	})
}

func TestAHubThatHearsNobodySaysSoOnce(t *testing.T) {
	for name, fault := range map[string]func(*testFleet){
		"NATS is down":           func(f *testFleet) { f.nats.Down() },
		"the agents are cut off": func(f *testFleet) { f.nats.Cut("eu"); time.Sleep(3 * time.Second); f.nats.Cut("us") },
	} {
		t.Run(name, func(t *testing.T) {
			withFleet(t, func(t *testing.T, f *testFleet) {
				hub, _ := f.hub(hubShop), f.agents(hubShop, "eu", "us")
				time.Sleep(35 * time.Second)
				fault(f)
				time.Sleep(70 * time.Second)
				f.wantNews("hub opened critical fleet: probe: its hub hears no agent")
				if shop, _ := hub.Service("shop"); shop.Verdict != alerting.NoData || hub.hub.hearsAgents() {
					t.Errorf("the hub says that shop is %s, or keeps up its heartbeat", shop.Verdict)
				}
				f.nats.Cut("us")
				f.nats.Up()
				f.nats.Mend("eu")
				time.Sleep(25 * time.Second)
				hub.wantRoster("eu heard, us awaited")
				f.nats.Mend("us")
				time.Sleep(20 * time.Second)
				f.wantNews("hub resolved critical fleet")
			})
		})
	}
}

func TestOnlyListedLocationsVoteAndEachOnce(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub := f.add("hub", onlyHubKey+", locations: [eu, us, ap]}").start(hubShop)
		f.agents(hubShop, "us", "ap")
		failing := append(f.agents(hubShop, "eu", "mars"), f.newAgent("copy", "eu").start(hubShop))
		time.Sleep(15 * time.Second)
		for _, a := range failing {
			a.set("/shop", "down", 0)
		}
		time.Sleep(time.Minute)
		hub.wantRoster("ap heard, eu heard, eu heard without a vote, mars heard without a vote, us heard")
		var told []string
		for _, n := range f.news() {
			told = append(told, fmt.Sprint(n.Incident.Severity, " ", n.Incident.Subject))
		}
		if slices.Sort(told); !slices.Equal(told, []string{"warning shop", "warning unlisted:mars"}) {
			t.Errorf("the pager was told of %q", told)
		}
	})
}

func TestEachShardIsExpectedUntilTheLocationIsSplitAnew(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const yaml = "journeys: [{name: checkout, steps: [{url: /a}]}, {name: pricing, steps: [{url: /b}]}, " +
			"{name: catalog, steps: [{url: /c}]}]\n"
		hub, agent := f.hub(yaml), f.newAgent("eu-0", "eu")
		agent.shard = shard.Shard{Index: 0, Count: 2}
		agent.start(yaml)
		time.Sleep(70 * time.Second)
		hub.wantRoster("eu 0/2 heard, eu 1/2 silent")
		wantIn(t, f.wantNews("hub opened warning location:eu")[0].Incident.Title, "shard 1/2")
		agent.shard = shard.Shard{}
		agent.restart(0)
		time.Sleep(30 * time.Second)
		hub.wantRoster("eu heard")
		f.wantNews("hub resolved")
	})
}

func TestAnAgentsOwnTroubleIsRaisedUnderItsName(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const yaml = hubShop + "controls: [\"http://control.test/control\"]\n"
		f.hub(yaml)
		f.agents(yaml, "us")
		agent := f.newAgent("eu", "eu")
		agent.network = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Millisecond) // controls excuse a run only if they fail after it began
			w.WriteHeader(http.StatusBadGateway)
		})
		agent.start(yaml)
		time.Sleep(time.Minute)
		wantIn(t, f.wantNews("hub opened warning agent:network")[0].Incident.Title, "its own network is down", "(at eu)")
	})
}

func TestANewHubKeepsUpTheWarningOfALocationThatItHasNeverHeard(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		first, agents := f.pairedHub("a", hubShop), f.agents(hubShop, "eu", "us")
		time.Sleep(15 * time.Second)
		agents[1].kill()
		time.Sleep(70 * time.Second)
		f.wantNews("a opened warning location:us")
		second := f.pairedHub("b", hubShop)
		time.Sleep(10 * time.Second)
		first.stop()
		time.Sleep(45 * time.Second)
		second.wantRoster("eu heard, us silent")
		if news := f.news(); slices.ContainsFunc(news, func(n toldBy) bool { return n.Incident.Subject == "location:us" }) {
			t.Errorf("the pager was told %q", news)
		}
	})
}
