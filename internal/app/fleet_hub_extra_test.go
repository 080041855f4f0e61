package app

import (
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

func (m *member) wantVerdict(service string, want alerting.Verdict) {
	m.t.Helper()
	if got, _ := m.Service(service); got.Verdict != want {
		m.t.Errorf("at %s, %s is %q, want %s", time.Now().UTC().Format(time.DateTime), service, got.Verdict, want)
	}
}

func TestAHubWithoutJourneysJudgesItsAgentsByItsOwnServices(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const onHub = `services:
  - {name: shop, public: true, slo: {target: 99%}, depends_on: [db], quorum: any, runbook: "https://wiki.test/shop"}
  - {name: db}
journeys: [{name: backup, service: shop, check_in: {}, every: 24h}]
`
		const onAgents = `services: [{name: shop, labels: {team: pay}, readiness: {http: {urls: ["http://shop.test/ready"], every: 10s}}}]
journeys: [{name: shop, every: 30s, steps: [{url: /shop}]}, {name: db, every: 12h, steps: [{url: /db}]}]
`
		hub, agents := f.hub(onHub), f.agents(onAgents, "eu", "us")
		time.Sleep(40 * time.Second)
		agents[0].set("/shop", "down", 50*time.Second)
		page := f.wantNews("hub opened critical shop")[0]
		if i := page.Incident; i.Verdict != alerting.ReadyButFailing || i.Labels["team"] != "pay" || i.Runbook == "" || i.Impact == "" {
			t.Errorf("the page is about %+v", i)
		}
		if waited := page.at.Sub(page.Incident.OpenedAt); waited > 5*time.Second {
			t.Errorf("the page waited %s for a run of its dependency", waited)
		}
		if shop, _ := hub.Service("shop"); shop.Budget == nil || shop.Budget.Failed == 0 {
			t.Errorf("the budget is %+v", shop.Budget)
		}
		agents[0].set("/shop", "", 2*time.Minute)
		f.wantNews("hub resolved critical shop")
		for _, l := range hub.Roster().Locations {
			if drift := l.Agents[0].Drift; !drift.IsZero() {
				t.Errorf("%s is said to differ from the hub by %q", l.Name, drift)
			}
		}
	})
}

func TestACronJourneyThatOnlyAgentsHaveIsCurrentBetweenItsTimes(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *testFleet) {
		// Virtual time begins at midnight in UTC.
		const yaml = `journeys: [{name: shop, cron: "5,10 30 5 * * *", timezone: Asia/Kolkata, timeout: 2s, steps: [{url: /shop}]}]` + "\n"
		hub, _ := f.hub(""), f.agents(yaml, "eu")
		time.Sleep(time.Minute)
		hub.wantVerdict("shop", alerting.Healthy)
		hub.restart(0)
		time.Sleep(30 * time.Second)
		hub.wantVerdict("shop", alerting.Healthy)
		f.wantNews()
	})
}

func TestARareJourneyThatPassedWhileTheHubWasAwayIsHealthy(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const yaml = "journeys: [{name: rare, every: 12h, steps: [{url: /rare}]}]\n"
		hub, agent := f.hub(hubShop), f.agents(yaml, "eu")[0]
		time.Sleep(time.Second)
		hub.stop()
		probetest.Must(t, agent.RunNow("rare", "test"))
		time.Sleep(100 * time.Second)
		hub.start(yaml)
		time.Sleep(10 * time.Second)
		hub.wantVerdict("rare", alerting.Healthy)
		hub.wantAllRuns("rare", agent)
	})
}

func TestAJourneyThatIsRenamedInAnOutageKeepsItsPage(t *testing.T) {
	const before = "journeys: [{name: old, service: shop, steps: [{url: /shop}]}]\n"
	const after = "journeys: [{name: new, service: shop, steps: [{url: /shop}]}]\n"
	for _, first := range []string{"the hub", "the agents"} {
		t.Run(first+" first", func(t *testing.T) {
			withFleet(t, func(_ *testing.T, f *testFleet) {
				f.hub(before)
				f.agents(before, "eu", "us")
				f.setEverywhere("/shop", "down", 30*time.Second)
				f.wantNews("hub opened critical shop")
				inTurn := slices.Clone(f.members)
				if first == "the agents" {
					slices.Reverse(inTurn)
				}
				for _, m := range inTurn {
					m.reload(after)
					time.Sleep(25 * time.Second)
				}
				f.wantNews()
				f.setEverywhere("/shop", "", time.Minute)
				f.wantNews("hub resolved critical shop")
			})
		})
	}
}
