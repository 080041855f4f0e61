package app

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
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

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// storedRuns lists a journey's runs in the member's database, newest first.
func (m *member) storedRuns(journey string) []alerting.Run {
	m.t.Helper()
	<-m.store.Flushed()
	runs, err := m.store.Runs(m.t.Context(), alerting.RunQuery{Journey: journey, Limit: 1000})
	probetest.Must(m.t, err)
	return runs
}

// wantAllRuns checks that a hub has each run of the agents once, but for those of the last second.
func (m *member) wantAllRuns(journey string, agents ...*member) {
	m.t.Helper()
	until := time.Now()
	time.Sleep(3 * time.Second)
	ids := func(runs []alerting.Run) (ids []string) {
		for _, r := range runs {
			if r.StartedAt.Before(until) {
				ids = append(ids, r.Location+" "+r.StartedAt.UTC().Format("15:04:05.000"))
			}
		}
		slices.Sort(ids)
		return ids
	}
	var made []alerting.Run
	for _, a := range agents {
		made = append(made, a.storedRuns(journey)...)
	}
	if got, want := ids(m.storedRuns(journey)), ids(made); !slices.Equal(got, want) || len(want) == 0 {
		m.t.Errorf("the hub has the runs\n%q, want\n%q", got, want)
	}
}

func TestOneLocationWarnsAndAllPageOnceWithEvidence(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub, agents := f.hub(hubShop), f.agents(hubShop, "eu", "us", "ap")
		time.Sleep(time.Minute)
		agents[0].set("/shop", "down", 2*time.Minute)
		warning := f.wantNews("hub opened warning shop")[0].Incident
		wantIn(t, warning.Title+warning.Evidence.Findings[0].Text, "eu", "so far not from ap, us")
		agents[0].set("/shop", "", 40*time.Minute)
		f.wantNews("hub resolved")

		_, err := hub.MarkDeploy(t.Context(), "shop", "2.4.1", "ci")
		probetest.Must(t, err)
		f.setEverywhere("/shop", "down", time.Minute)
		cause, _ := f.wantNews("hub opened critical shop")[0].Incident.Evidence.LikelyCause()
		wantIn(t, cause.Text, "shop 2.4.1 was deployed")
		wantIn(t, hub.OpenIncidents()[0].Evidence.RuledOut[0].Text, "not one location's network", "ap, eu, us")
		if run := hub.storedRuns("shop")[0]; run.Failure == nil {
			t.Errorf("the hub's latest run is %+v", run)
		}
		f.setEverywhere("/shop", "", 3*time.Minute)
		f.wantNews("hub resolved")
		hub.wantAllRuns("shop", agents...)
	})
}
