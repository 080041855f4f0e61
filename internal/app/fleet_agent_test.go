package app

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	payOften  = "journeys: [{name: pay, service: shop, steps: [{url: /pay}]}]\n"
	payHourly = "journeys: [{name: pay, service: shop, every: 1h, steps: [{url: /pay}]}]\n"
)

func TestAgentPublishesAnOutageAtOnceAndLeavesThePageToItsHub(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.agents(payOften+`services: [{name: shop, readiness: {http: {urls: ["http://shop.test/ready"]}}}]`, "eu")[0]
		time.Sleep(time.Minute)
		eu.set("/pay", "down", 3*time.Minute)
		opened := eu.OpenIncidents()[0].OpenedAt
		eu.set("/pay", "", 2*time.Minute)
		awaitLull(eu, "/pay")

		reports := hub.news()
		wantAllRuns(t, eu, "pay", reports)
		var evidence []*alerting.Evidence
		for _, r := range reports {
			for _, run := range r.Runs {
				limit := map[checks.Outcome]time.Duration{checks.Pass: 300 * time.Millisecond, checks.Fail: 30 * time.Millisecond}
				if delay := r.at.Sub(run.Run.StartedAt); delay > limit[run.Run.Outcome] || r.lane != bus.Fresh {
					t.Errorf("a run that ended with %s came after %s on the %s lane", run.Run.Outcome, delay, r.lane)
				}
			}
			if e, isSent := r.Evidence["shop"]; isSent {
				if evidence = append(evidence, e); len(evidence) == 1 && r.at.Sub(opened) > 30*time.Millisecond {
					t.Errorf("the evidence came %s after the incident", r.at.Sub(opened))
				}
			}
		}
		if len(evidence) < 2 || evidence[0] == nil || evidence[len(evidence)-1] != nil {
			t.Errorf("the evidence was %v", evidence)
		}
		if !slices.ContainsFunc(reports, func(r overheard) bool { return r.Readiness["shop"].State == alerting.Ready }) {
			t.Error("no readiness was published")
		}
		if status := eu.AgentStatus(); !status.Heard || status.Alone || status.Backlog != 0 || status.Problem != "" {
			t.Errorf("the status is %+v", status)
		}
		f.wantNews()
	})
}

func TestAgentKeepsItsRunsFreshAndInOrderOverAHiccup(t *testing.T) {
	for _, name := range []string{"hang", "lost answers", "cut"} {
		t.Run(name, func(t *testing.T) {
			withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
				eu := f.agents(payOften, "eu")[0]
				time.Sleep(time.Minute)
				map[string]func(string){"hang": f.nats.Hang, "lost answers": f.nats.LoseAnswers, "cut": f.nats.Cut}[name]("eu")
				time.Sleep(15 * time.Second)
				f.nats.Mend("eu")
				time.Sleep(20 * time.Second)
				awaitLull(eu, "/pay")

				reports := hub.news()
				wantAllRuns(t, eu, "pay", reports)
				var latest int64
				for _, run := range runsOn(bus.Fresh, reports) {
					if run.Number > latest+1 {
						t.Errorf("run %d came after run %d", run.Number, latest)
					}
					latest = max(latest, run.Number)
				}
				if late := runsOn(bus.Late, reports); len(late) > 0 {
					t.Errorf("%d runs came late", len(late))
				}
			})
		})
	}
}

func TestAgentSendsWhatACutAndARestartHaveHeldBackButNoRunFromBeforeItJoined(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.add("eu", "location: eu").start(strings.Replace(payOften, "name: pay", "name: old", 1))
		time.Sleep(time.Minute)
		eu.stop()
		eu.head += agentKey + "}\n"
		eu.start(payOften)
		time.Sleep(time.Minute)
		f.nats.Cut("eu")
		eu.set("/pay", "down", 30*time.Second)
		eu.set("/pay", "", time.Minute)
		eu.kill()
		eu.isDead.Store(false)
		eu.start(payOften)
		time.Sleep(80 * time.Second)
		if status := eu.AgentStatus(); status.Heard || status.Backlog < 10 || status.Problem == "" {
			t.Errorf("the status is %+v", status)
		}
		f.nats.Mend("eu")
		time.Sleep(10 * time.Second)
		awaitLull(eu, "/pay")

		reports := hub.news()
		wantAllRuns(t, eu, "pay", reports)
		if slices.ContainsFunc(runsOn(bus.Fresh, reports), func(r wire.Run) bool { return r.Run.Outcome == checks.Fail }) {
			t.Error("an outage that is over came as fresh")
		}
		if slices.ContainsFunc(runsOn(bus.Late, reports), func(r wire.Run) bool { return r.Run.Journey == "old" }) {
			t.Error("runs from before the fleet were sent")
		}
		eu.restart(time.Second)
		time.Sleep(time.Minute)
		if late := runsOn(bus.Late, hub.news()); len(late) > 0 {
			t.Errorf("%d runs were sent again after a clean restart", len(late))
		}
	})
}

func TestAgentSaysHowARareJourneyStandsAfterALongCut(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.agents(payHourly, "eu")[0]
		time.Sleep(time.Minute)
		for trouble, outcome := range []checks.Outcome{checks.Fail, checks.Pass} {
			f.nats.Cut("eu")
			eu.set("/pay", []string{"down", ""}[trouble], 0)
			eu.runner.RunNow("pay")
			time.Sleep(6 * time.Minute)
			hub.news()
			f.nats.Mend("eu")
			time.Sleep(time.Second)
			current := currentRuns(hub.news())
			if len(current) < 3 || slices.ContainsFunc(current, func(r wire.Run) bool { return r.Run.Outcome != outcome }) {
				t.Errorf("want a streak of %s, got %+v", outcome, current)
			}
			time.Sleep(10 * time.Second)
		}
	})
}

func TestHubPagesSoonForARareJourneyThatFailedDuringACut(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		f.hub(payHourly)
		eu := f.agents(payHourly, "eu")[0]
		time.Sleep(30 * time.Second)
		f.nats.Cut("eu")
		eu.set("/pay", "down", 0)
		eu.runner.RunNow("pay")
		time.Sleep(100 * time.Second)
		f.news() // the hub may have said that it hears nobody
		f.nats.Mend("eu")
		time.Sleep(5 * time.Second)
		news := slices.DeleteFunc(f.news(), func(n toldBy) bool { return n.Incident.Kind != alerting.Availability })
		if len(news) != 1 || !strings.HasPrefix(news[0].String(), "hub opened critical shop") {
			t.Errorf("the pager was told %q", news)
		}
	})
}

func TestRestartedAgentShowsANewHubThatARareJourneyStillFails(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.newAgent("eu", "eu")
		eu.set("/pay", "down", 0)
		eu.start(payHourly)
		time.Sleep(2 * time.Minute)
		hub.news()
		eu.restart(0)
		time.Sleep(time.Minute)
		runs := slices.DeleteFunc(runsOn(bus.Fresh, hub.news()), func(r wire.Run) bool { return r.Current })
		if len(runs) != 3 {
			t.Errorf("%d runs followed the restart, want 3", len(runs))
		}
	})
}

func TestAgentSendsAgainWhatAHubLacksOrSaysThatItIsGone(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.agents(payOften, "eu")[0]
		time.Sleep(time.Minute)
		eu.stop()
		time.Sleep(time.Second)
		sent := lastBeat(hub.news()).Sent[0]
		eu.sql(`DELETE FROM runs WHERE id = 2`)
		eu.start(payOften)
		time.Sleep(5 * time.Second)
		if beat := lastBeat(hub.news()); !slices.Contains(beat.Sent, sent) {
			t.Errorf("after the restart, the beat lacks %v: %+v", sent, beat)
		}
		hub.tell(wire.Order{Resend: []wire.Range{{Journal: "of another shard", First: 1, Last: 9}, sent}})
		time.Sleep(10 * time.Second)

		reports := hub.news()
		var gone []wire.Range
		for _, r := range reports {
			gone = append(gone, r.Gone...)
		}
		late := runsOn(bus.Late, reports)
		if int64(len(late)) != sent.Last-1 || !slices.Equal(gone, []wire.Range{{Journal: sent.Journal, First: 2, Last: 2}}) {
			t.Errorf("of %v, %d runs came and %v are gone", sent, len(late), gone)
		}
	})
}

func TestAgentPublishesWhileItsDatabaseFails(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.agents(payOften, "eu")[0]
		eu.stop()
		eu.sql(`CREATE TRIGGER broken BEFORE INSERT ON runs BEGIN SELECT * FROM no_such_table; END`)
		eu.start(payOften)
		eu.set("/pay", "down", time.Minute)
		reports := hub.news()
		if _, isTold := lastBeat(reports).Conditions["storage"]; !isTold || len(runsOn(bus.Fresh, reports)) < 6 {
			t.Errorf("%d runs came, and the beat is %+v", len(runsOn(bus.Fresh, reports)), lastBeat(reports))
		}
		f.wantNews()
		_ = eu.Stop(t.Context()) // it cannot write its last runs
		eu.Monitor = nil
	})
}

func TestAgentObeysLookAndRunUnlessPaused(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.agents(payHourly, "eu")[0]
		time.Sleep(time.Minute)
		runsAfter := func(orders ...wire.Order) int {
			before := requestsFor(eu, "/pay")
			for _, o := range orders {
				hub.tell(o)
				time.Sleep(1100 * time.Millisecond)
			}
			time.Sleep(5 * time.Second)
			return requestsFor(eu, "/pay") - before
		}
		look, run := wire.Order{Look: []string{"unknown", "pay"}}, wire.Order{Run: []string{"unknown", "pay"}}
		if looks, runs := runsAfter(look, look), runsAfter(run); looks != 1 || runs != 1 {
			t.Errorf("two looks made %d runs, and a wish %d", looks, runs)
		}
		if got := runsAfter(slices.Repeat([]wire.Order{look}, 100)...); got > 20 {
			t.Errorf("%d extra runs exceed the budget", got)
		}
		eu.evaluator.SetPauses(map[string]time.Time{"pay": time.Now().Add(time.Hour)})
		if got := runsAfter(look, run); got != 0 {
			t.Errorf("a paused journey ran %d times", got)
		}
	})
}

func TestAgentSendsItsOutlineWhenItChangesAndWhenAsked(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		wantOutline := func(interval time.Duration) (boot string) {
			t.Helper()
			time.Sleep(10 * time.Second)
			reports := hub.news()
			beat := lastBeat(reports)
			reports = slices.DeleteFunc(reports, func(r overheard) bool { return r.Outline == nil })
			if len(reports) != 1 {
				t.Fatalf("%d outlines came", len(reports))
			}
			if o := reports[0].Outline; o.Digest != beat.Outline || o.Journeys[0].Interval != interval || o.Journeys[0].Digest == "" {
				t.Errorf("the outline is %+v, and the beat %+v", o, beat)
			}
			return reports[0].Boot
		}
		eu := f.agents(payOften, "eu")[0]
		boot := wantOutline(10 * time.Second)
		eu.reload(payHourly)
		wantOutline(time.Hour)
		hub.tell(wire.Order{SendOutline: []string{boot}})
		wantOutline(time.Hour)
	})
}

func TestLocationsRunAJourneyAtDifferentTimes(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		agents := f.agents(strings.Replace(payHourly, "1h", "1m, jitter: 0s", 1), "eu", "us")
		time.Sleep(110 * time.Second)
		var latest []time.Time
		for _, m := range agents {
			runs, err := m.store.Runs(t.Context(), alerting.RunQuery{Journey: "pay", Limit: 1})
			probetest.Must(t, err)
			latest = append(latest, runs[0].StartedAt)
		}
		if latest[0].Sub(latest[1]).Abs() < time.Second {
			t.Errorf("they ran at %v", latest)
		}
	})
}

func TestAgentTakesItsLeaveInBoundedTime(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.agents(payHourly, "eu")[0]
		time.Sleep(time.Minute)
		hub.news()
		eu.runner.RunNow("pay")
		time.Sleep(50 * time.Millisecond)
		eu.stop()
		time.Sleep(time.Second)
		if reports := hub.news(); len(runsOn(bus.Fresh, reports)) != 1 || !lastBeat(reports).Leaving {
			t.Errorf("the last reports are %+v", reports)
		}

		f.nats.Hang("eu")
		eu.start(payHourly)
		began := time.Now()
		eu.stop()
		if took := time.Since(began); took > leaveGrace+time.Second {
			t.Errorf("the stop took %s", took)
		}
	})
}

func TestAgentSendsCheckInsToAHub(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		eu := f.agents(payOften, "eu")[0]
		answer := httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, "http://localhost/api/v1/journeys/backup/check-in", nil)
		eu.pages.Load().admin.ServeHTTP(answer, request)
		if answer.Code != http.StatusConflict || !strings.Contains(answer.Body.String(), "send them to a hub") {
			t.Errorf("got %d: %s", answer.Code, answer.Body)
		}
	})
}

// The server echoes all that it is sent, and for a while answers nothing, so that every kind of text is published.
func TestNoSecretCrossesTheBus(t *testing.T) {
	const secret = "s3cr3t-0f-th3-sh0p"
	const yaml = `listen: {admin: off, public: off}
controls: ["http://control.test/?key=${KEY}"]
services: [{name: shop, readiness: {http: {urls: ["http://shop.test/ready?key=${KEY}"]}}}]
journeys:
  - name: pay
    service: shop
    every: 10s
    vars: {password: "${KEY}"}
    steps: [{url: "http://shop.test/pay?key=${KEY}", headers: {Authorization: "Bearer ${KEY}", X-Echo: "{{ vars.password }}"}}]
`
	withEarpiece(t, func(t *testing.T, f *testFleet, _ *earpiece) {
		eu := f.newAgent("eu", "eu")
		eu.adjust = func(*config.Config) *config.Config {
			c, err := config.Parse("probe.yaml", []byte(eu.head+yaml), func(name string) (string, bool) { return secret, name == "KEY" })
			probetest.Must(t, err)
			c.Storage.Path = eu.path
			return c
		}
		began := time.Now()
		eu.network = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Millisecond)
			w.Header().Set("X-Seen", r.Header.Get("Authorization"))
			switch age := time.Since(began); {
			case age > 2*time.Minute:
				<-t.Context().Done()
			case age > time.Minute && r.Host == "shop.test":
				w.WriteHeader(http.StatusInternalServerError)
			}
			_ = r.Write(w)
		})
		eu.start(payOften)
		time.Sleep(3 * time.Minute)

		crossed := f.nats.Crossed()
		for _, part := range []string{`"answer"`, `"last_pass"`, `"curl"`, `"vars"`, `"findings"`, `"unknown"`, `"network"`, `"outline"`} {
			if !bytes.Contains(crossed, []byte(part)) {
				t.Errorf("the test has published no %s", part)
			}
		}
		if at := bytes.Index(crossed, []byte(secret)); at >= 0 || bytes.Contains(crossed, []byte("a-token-for-the-tests")) {
			t.Errorf("a secret has crossed: %s", crossed[max(at-200, 0):at+50])
		}
	})
}
