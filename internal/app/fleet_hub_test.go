package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/planned"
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
		const yaml = "journeys: [{name: shop, steps: [{url: /shop}]}, {name: cart, steps: [{url: /cart}]}]\n"
		hub, agents := f.hub(yaml), f.agents(yaml, "eu", "us", "ap")
		time.Sleep(30 * time.Second)
		agents[0].set("/cart", "down", time.Minute)
		warning := f.wantNews("hub opened warning cart")[0].Incident
		wantIn(t, fmt.Sprint(warning.Evidence.Findings), "seen from eu, and so far not from ap, us")

		_, err := hub.MarkDeploy(t.Context(), "shop", "2.4.1", "ci")
		probetest.Must(t, err)
		f.setEverywhere("/shop", "down", time.Minute)
		cause, _ := f.wantNews("hub opened critical shop")[0].Incident.Evidence.LikelyCause()
		wantIn(t, cause.Text, "shop 2.4.1 was deployed")
		wantIn(t, fmt.Sprint(hub.OpenIncidents()[1].Evidence.RuledOut), "not one location's network", "ap, eu, us")
		failed, _, err := hub.store.Run(t.Context(), hub.storedRuns("shop")[0].ID)
		probetest.Must(t, err)
		if answer := failed.Steps[0].Answer; answer == nil || answer.Status != 500 {
			t.Errorf("the hub has kept the answer %+v", answer)
		}
		f.setEverywhere("/shop", "", time.Minute)
		f.wantNews("hub resolved")
		hub.wantAllRuns("shop", agents...)
	})
}

func TestAHubThatWasAwayPagesOnlyForWhatGoesOn(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const yaml = "journeys: [{name: shop, steps: [{url: /shop}]}, {name: rare, every: 12h, steps: [{url: /rare}]}]\n"
		hub, agents := f.hub(yaml), f.agents(yaml, "eu", "us")
		time.Sleep(15 * time.Second)
		hub.stop()
		f.setEverywhere("/rare", "down", 0)
		for _, a := range agents {
			probetest.Must(t, a.RunNow("rare", "test"))
		}
		f.setEverywhere("/shop", "down", 25*time.Second)
		f.setEverywhere("/shop", "", 70*time.Second)
		hub.start(yaml)
		time.Sleep(8 * time.Second)
		f.wantNews("hub opened critical rare")
		hub.wantAllRuns("shop", agents...)
		hub.wantAllRuns("rare", agents...)
	})
}

func TestRunsThatTheBusHasLostAreAskedForAgain(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *testFleet) {
		hub, agents := f.hub(hubShop), f.agents(hubShop, "eu")
		time.Sleep(15 * time.Second)
		f.nats.Hang("hub")
		time.Sleep(30 * time.Second)
		f.nats.Wipe()
		f.nats.Mend("hub")
		time.Sleep(45 * time.Second)
		hub.wantAllRuns("shop", agents...)
		f.wantNews()
	})
}

// wrongClock is the bus of an agent whose clock is ahead.
type wrongClock struct {
	bus.Bus
	ahead func() time.Duration
}

func (b wrongClock) Publish(ctx context.Context, lane bus.Lane, id string, data []byte) error {
	r, err := wire.DecodeReport(data)
	if err != nil {
		return err
	}
	r.SentAt = r.SentAt.Add(b.ahead())
	for i := range r.Runs {
		r.Runs[i].Run.StartedAt = r.Runs[i].Run.StartedAt.Add(b.ahead())
	}
	messages, _ := wire.EncodeReport(r)
	return b.Bus.Publish(ctx, lane, id, messages[0])
}

func TestNoClockNeedsToBeRight(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		f.nats.SkewClock(-2 * time.Hour)
		hub, agent, began := f.hub(hubShop), f.newAgent("eu", "eu"), time.Now()
		ahead := func() time.Duration {
			if time.Since(began) < 25*time.Second {
				return 3 * time.Hour
			}
			return -5 * time.Hour
		}
		agent.open = func(ctx context.Context, options bus.Options) (bus.Bus, error) {
			opened, err := f.nats.Opener("eu")(ctx, options)
			return wrongClock{opened, ahead}, err
		}
		agent.start(hubShop)
		time.Sleep(70 * time.Second)
		wantIn(t, f.wantNews("hub opened warning clock:eu")[0].Incident.Detail, "5 h behind")
		hub.wantAllRuns("shop", agent)

		f.nats.SkewClock(-9 * time.Hour)
		agent.set("/shop", "down", 25*time.Second)
		if since := time.Since(f.wantNews("hub opened critical shop")[0].Incident.Since); since < 10*time.Second || since > 27*time.Second {
			t.Errorf("the outage is said to have begun %s ago", since)
		}
	})
}

func TestAReportThatCannotBeReadCostsOnlyItself(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub, agents := f.hub(hubShop), f.agents(hubShop, "eu")
		time.Sleep(5 * time.Second)
		badName, _ := wire.EncodeReport(wire.Report{Boot: "b", SentAt: time.Now(), Outline: &wire.Outline{
			Journeys: []wire.Journey{{Name: "two\nlines", Service: "s", Interval: time.Second}},
		}})
		for location, data := range map[string][]byte{"eu": []byte("{"), "us": []byte(`{"version":99}`), "ap": badName[0]} {
			probetest.Must(t, f.nats.Agent("other", location).Publish(t.Context(), bus.Fresh, location, data))
		}
		time.Sleep(20 * time.Second)
		var said string
		for _, i := range hub.OpenIncidents() {
			said += i.Title + ": " + i.Detail + "\n"
		}
		wantIn(t, said, "from eu: the message is malformed", "from us: the message has version 99", `from ap: "two lines" is not the name`)
		hub.wantAllRuns("shop", agents...)
	})
}

func TestJourneysThatOnlyAgentsHaveAreJudgedOverARestartAndReported(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const onHub = "journeys: [{name: shop, every: 1m, steps: [{url: /shop}]}, {name: cart, steps: [{url: /cart}]}]\n"
		const onAgent = "journeys: [{name: shop, every: 1m, steps: [{url: /other}]}, {name: new, steps: [{url: /new}]}]\n"
		hub, agent := f.hub(onHub), f.agents(onAgent, "eu")[0]
		agent.set("/new", "down", 30*time.Second)
		f.wantNews("hub opened critical new")
		f.nats.Hang("eu")
		hub.restart(0)
		time.Sleep(35 * time.Second)
		f.nats.Mend("eu")
		time.Sleep(10 * time.Second)
		f.wantNews()
		probetest.Must(t, hub.RunNow("new", "test"))
		agent.set("/new", "", time.Minute)
		f.wantNews("hub resolved critical new")
		_, err := hub.Pause(planned.Pause{Journey: "new", Until: time.Now().Add(time.Minute), By: "test", Reason: "a migration"})
		probetest.Must(t, err)
		wantIn(t, fmt.Sprint(hub.RunNow("new", "test")), "is paused")

		time.Sleep(10 * time.Minute)
		news := f.wantNews("hub opened warning no-data", "hub opened warning fleet:drift")
		wantIn(t, news[1].Incident.Detail, "eu also runs new; differs in shop; lacks cart.", "No location runs cart")
		agent.reload(onHub)
		time.Sleep(20 * time.Second)
		f.wantNews("hub resolved", "hub resolved")
		if _, isKnown := hub.Service("new"); isKnown {
			t.Error("the hub still has a service that no agent has")
		}
	})
}

func TestAHubWithALocationRunsJourneysThroughItsOwnAgent(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const more = "journeys: [{name: shop, steps: [{url: /shop}]}, {name: rare, every: 12h, steps: [{url: /rare}]}]\n"
		hub := f.add("hub", "location: eu\n"+onlyHubKey+"}").start(hubShop)
		time.Sleep(15 * time.Second)
		hub.reload(more)
		hub.set("/rare", "down", 5*time.Second)
		probetest.Must(t, hub.RunNow("rare", "test"))
		time.Sleep(30 * time.Second)
		f.wantNews("hub opened critical rare")
		hub.wantAllRuns("shop", &member{storefront: &storefront{Monitor: hub.hub.ownAgent, t: t}})

		_, err := hub.AskGate(t.Context(), apijson.GateRequest{Service: "shop"}, "test")
		wantIn(t, fmt.Sprint(err), "ask the gate of an agent")
		err = hub.apply(t.Context(), hub.load("location: us\n"+onlyHubKey+"}\n"+more))
		wantIn(t, fmt.Sprint(err), "location and fleet cannot change")
		probetest.Must(t, hub.apply(t.Context(), hub.load("location: eu\n"+onlyHubKey+", quorum: any, locations: [eu, us]}\n"+more)))
		f.nats.Down()
		wantIn(t, fmt.Sprint(hub.RunNow("rare", "test")), "cannot reach any")
	})
}
