package app

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

// operate does one thing of each kind to a service.
func (m *member) operate(service string) {
	m.t.Helper()
	m.do("/journeys/"+service+"/pause", `{"duration": "2h", "reason": "pause of `+service+`"}`)
	m.do("/maintenance", `{"name": "work on `+service+`", "services": ["`+service+`"], "duration": "2h"}`)
	m.do("/deploys", `{"service": "`+service+`", "version": "v1 of `+service+`"}`)
	m.do("/bulletins", `{"title": "news of `+service+`", "body": "We are on it.", "services": ["`+service+`"]}`)
	m.do("/states", `{"service": "`+service+`", "state": "partial_outage", "duration": "2h", "reason": "by hand"}`)
}

// actionsDone leaves out the ids and the order, which each database gives for itself.
func (m *member) actionsDone() (done []string) {
	m.t.Helper()
	<-m.store.Flushed()
	actions, err := m.store.Actions(m.t.Context(), 100, 0)
	probetest.Must(m.t, err)
	for _, a := range actions {
		done = append(done, a.What+" "+a.Subject)
	}
	slices.Sort(done)
	return done
}

func TestWhatAnOperatorDoesOnOneHubShowsOnTheOther(t *testing.T) {
	faults := map[string]func(f *testFleet, a, b *member, operate func()){
		"at once": func(_ *testFleet, _, _ *member, operate func()) { operate() },
		"after NATS was down and both have restarted": func(f *testFleet, a, b *member, operate func()) {
			f.nats.Down()
			operate()
			a.restart(0)
			b.restart(0)
			f.nats.Up()
		},
		"on a new hub, after NATS has lost its data": func(f *testFleet, _, b *member, operate func()) {
			operate()
			time.Sleep(2 * time.Second)
			b.stop()
			b.path += "-new"
			f.nats.Wipe()
			b.start(b.body)
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			withFleet(t, func(t *testing.T, f *testFleet) {
				a, b := f.twoHubs(shopAndBlog)
				fault(f, a, b, func() {
					a.operate("shop")
					b.operate("blog")
				})
				time.Sleep(30 * time.Second)
				b.restart(time.Second) // what it has adopted is stored, and is not added again
				time.Sleep(time.Second)
				wantSame(t, a, b, "/pauses", "pause of shop", "pause of blog")
				wantSame(t, a, b, "/maintenance", "work on shop", "work on blog")
				wantSame(t, a, b, "/deploys?service=shop", "v1 of shop")
				wantSame(t, a, b, "/deploys?service=blog", "v1 of blog")
				wantSame(t, a, b, "/record", "news of shop", "news of blog", "work on shop", "work on blog")
				wantSame(t, a, b, "/states", "Shop", "Blog")
				if ofA, ofB := a.actionsDone(), b.actionsDone(); len(ofA) != 8 || !slices.Equal(ofA, ofB) {
					t.Errorf("the actions are %q and %q", ofA, ofB)
				}
			})
		})
	}
}

func TestOneResumeEndsThePausesOfTwoHubsThatWereApart(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		a, b := f.twoHubs(shopAndBlog)
		f.nats.Cut(b.name)
		a.do("/journeys/shop/pause", `{"duration": "2h", "reason": "long"}`)
		time.Sleep(time.Second)
		b.do("/journeys/shop/pause", `{"duration": "20s", "reason": "short"}`)
		f.nats.Mend(b.name)
		time.Sleep(5 * time.Second)
		wantSame(t, a, b, "/pauses", "long", "short")
		b.do("/journeys/shop/resume", `{}`)
		wantSame(t, a, b, "/pauses", `"pauses":[]`)
	})
}

func TestAnAgentObeysTheHubsPlansAndKeepsThemWhenAlone(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub, agent := f.hub(shopAndBlog), f.agents(shopAndBlog, "eu")[0]
		hub.operate("shop")
		time.Sleep(time.Second)
		before := agent.requestsFor("/shop")
		f.nats.Down()
		agent.restart(time.Second)
		time.Sleep(30 * time.Second)
		wantSame(t, hub, agent, "/pauses", "pause of shop")
		wantSame(t, hub, agent, "/maintenance", "work on shop")
		wantSame(t, hub, agent, "/deploys", "v1 of shop")
		if agent.requestsFor("/shop") != before {
			t.Error("the agent has run a journey that the hub has paused")
		}
		if answer := agent.callAPI(http.MethodPost, "/journeys/shop/resume", `{}`); answer.Code != http.StatusConflict {
			t.Errorf("resuming the hub's pause on the agent gave %d", answer.Code)
		}
		if bytes.Contains(f.nats.Crossed(), []byte("news of shop")) {
			t.Error("the only hub has shared its record")
		}

		hub.do("/journeys/shop/resume", `{}`)
		f.nats.Up()
		time.Sleep(30 * time.Second)
		if agent.requestsFor("/shop") == before {
			t.Error("the agent has not resumed the journey")
		}
	})
}

func TestARolloutThatAgentsSeeIsMarkedOnceAtTheHub(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub, agents := f.hub(shopAndBlog), f.agents(shopAndBlog, "eu", "us")
		f.nats.Down()
		for _, agent := range agents {
			agent.MarkRollout("shop", "v2", "abc")
			time.Sleep(3 * time.Second)
		}
		f.nats.Up()
		time.Sleep(30 * time.Second)
		for _, m := range append(agents, hub) {
			if markers := m.read("/deploys"); strings.Count(markers, `"v2"`) != 1 {
				t.Errorf("%s has %s", m.name, markers)
			}
		}
	})
}

func TestAnAgentSendsOperatorsToTheHubUnlessItIsOutOfContact(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub, agent := f.hub(shopAndBlog), f.agents(shopAndBlog, "eu")[0]
		agent.set("/shop", "down", time.Minute)
		open := agent.OpenIncidents()
		outage := open[slices.IndexFunc(open, func(i alerting.Incident) bool { return i.Kind == alerting.Availability })].ID
		stopsHarm := [][2]string{
			{"/incidents/" + outage + "/acknowledge", `{}`},
			{"/silences", `{"service": "shop", "duration": "1h", "reason": "noise"}`},
			{"/journeys/shop/pause", `{"duration": "1h", "reason": "harm"}`},
		}
		forTheHub := [][2]string{
			{"/maintenance", `{"name": "work", "duration": "1h"}`},
			{"/bulletins", `{"title": "news", "body": "We are on it."}`},
			{"/states", `{"service": "shop", "state": "operational", "duration": "1h", "reason": "by hand"}`},
			{"/incidents/" + outage + "/retract", `{"reason": "false"}`},
			{"/incidents/" + outage + "/publish", `{}`},
		}
		wantRefused := func(requests [][2]string) {
			t.Helper()
			for _, r := range requests {
				answer := agent.callAPI(http.MethodPost, r[0], r[1])
				if answer.Code != http.StatusConflict || !strings.Contains(answer.Body.String(), "on the hub") {
					t.Errorf("%s gave %d: %s", r[0], answer.Code, answer.Body)
				}
			}
		}
		wantRefused(slices.Concat(stopsHarm, forTheHub))

		f.nats.Cut(agent.name)
		wantRefused(forTheHub)
		for _, r := range stopsHarm {
			agent.do(r[0], r[1])
		}
		f.nats.Mend(agent.name)
		time.Sleep(30 * time.Second)
		if len(agent.Pauses()) != 1 || len(hub.Pauses()) != 0 {
			t.Errorf("the agent has the pauses %v, and the hub %v", agent.Pauses(), hub.Pauses())
		}
		agent.do("/journeys/shop/resume", `{}`)
	})
}

func TestASignInAndItsEndHoldOnBothHubs(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		a, b := f.twoHubs(shopAndBlog)
		form := func(m *member, path, body, cookie string) http.Header {
			const asForm = "application/x-www-form-urlencoded"
			headers := []string{"Content-Type", asForm, "Cookie", cookie, "Sec-Fetch-Site", "same-origin"}
			answer := serve(m.pages.Load().admin, http.MethodPost, "http://localhost"+path, body, headers...)
			if answer.Code != http.StatusSeeOther {
				t.Fatalf("%s on %s gave %d: %s", path, m.name, answer.Code, answer.Body)
			}
			return answer.Header()
		}
		cookie, _, _ := strings.Cut(form(b, "/sign-in", "name=Ada&token="+hubsAdminToken, "").Get("Set-Cookie"), ";")
		isSignedIn := func(m *member) bool {
			time.Sleep(time.Millisecond)
			return serve(m.pages.Load().admin, http.MethodGet, "http://localhost/maintenance", "", "Cookie", cookie).Code == http.StatusOK
		}
		if !isSignedIn(a) || !isSignedIn(b) {
			t.Fatal("the sign-in does not hold on both hubs")
		}
		for _, hub := range []*member{a, b} { // a form that is sent twice, and lands on both
			form(hub, "/pause", "subject=shop&duration=1h&reason=by+form", cookie)
			time.Sleep(time.Millisecond)
		}
		if done := a.actionsDone(); len(done) != 1 {
			t.Errorf("the actions are %q", done)
		}
		wantSame(t, a, b, "/pauses", "Ada")

		f.nats.Cut(b.name)
		form(a, "/sign-out", "", cookie)
		f.nats.Wipe()
		b.restart(0)
		f.nats.Mend(b.name)
		time.Sleep(5 * time.Second)
		if isSignedIn(a) || isSignedIn(b) {
			t.Error("the hub that was away has kept the sign-in alive")
		}
		_, value, _ := strings.Cut(cookie, "=")
		if crossed := f.nats.Crossed(); bytes.Contains(crossed, []byte(value)) || bytes.Contains(crossed, []byte(hubsAdminToken)) {
			t.Error("the cookie or the token has crossed the bus")
		}
	})
}

func TestAJobMayCheckInAtEitherHub(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		a, b := f.twoHubs("journeys: [{name: backup, every: 1m, check_in: {grace: 10s}}]\n")
		for _, hub := range []*member{b, b, a, b} {
			hub.do("/journeys/backup/check-in", `{"message": "at `+hub.name+`"}`)
			time.Sleep(time.Minute)
		}

		f.nats.Cut(b.name)
		for range 3 {
			a.do("/journeys/backup/check-in", `{}`)
			time.Sleep(55 * time.Second)
		}
		aboutJob := func() []toldBy {
			return slices.DeleteFunc(f.news(), func(n toldBy) bool { return n.Incident.Subject != "backup" })
		}
		page := aboutJob()
		if len(page) != 1 || page[0].String() != "two opened critical backup: backup may not have checked in" ||
			!strings.Contains(page[0].Incident.Journeys[0].Failure.Message, "at another hub") {
			t.Fatalf("the hub that is alone has sent %q", page)
		}
		f.nats.Mend(b.name)
		time.Sleep(5 * time.Second)
		end := aboutJob()
		if len(end) != 1 || end[0].Incident.ID != page[0].Incident.ID || !strings.Contains(end[0].Incident.Resolution, "has checked in") {
			t.Fatalf("after the cut the pager was told %q", end)
		}
		f.nats.Cut(b.name)
		if answer := b.callAPI(http.MethodPost, "/journeys/backup/check-in", `{}`); answer.Code != http.StatusServiceUnavailable {
			t.Errorf("a hub that cannot pass a check-in on gave %d", answer.Code)
		}
		f.nats.Mend(b.name)
		time.Sleep(20 * time.Second)
		for _, hub := range []*member{a, b} {
			runs, history := hub.read("/journeys/backup/runs"), hub.read("/services/backup/history")
			if strings.Count(runs, `"pass"`) != 8 || failedRuns.MatchString(history) {
				t.Errorf("%s has the runs %s, and the history %s", hub.name, runs, history)
			}
		}
		if news := aboutJob(); len(news) > 0 {
			t.Errorf("the pager was told %q", news)
		}
		time.Sleep(2 * time.Minute)
		if news := aboutJob(); len(news) != 1 || news[0].Incident.Title != "backup did not check in on time" {
			t.Errorf("of a job that stays away, the pager was told %q", news)
		}
	})
}
