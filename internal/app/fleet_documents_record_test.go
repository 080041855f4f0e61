package app

import (
	"bytes"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/testkit/smtptest"
)

// wantSameIncident returns the only incident, which both status pages must show alike.
func wantSameIncident(t *testing.T, a, b *member, status string) publicIncident {
	t.Helper()
	ofA, ofB := a.onlyIncident(status), b.onlyIncident(status)
	if !reflect.DeepEqual(ofA, ofB) {
		t.Fatalf("the status pages differ:\n%+v\n%+v", ofA, ofB)
	}
	return ofA
}

// startInAnOutage starts an agent whose every run of the shop fails, and waits until customers have been told.
func (f *testFleet) startInAnOutage() {
	agent := f.newAgent("eu", "eu")
	agent.set("/shop", "down", 0)
	agent.start(shopAndBlog)
	time.Sleep(25 * time.Second)
}

func TestAnEditOnTheStandbyAndAnAutomaticUpdateBothSurvive(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		a, b := f.twoHubs(shopAndBlog)
		f.startInAnOutage()
		id := wantSameIncident(t, a, b, "investigating").ID

		f.nats.Cut(b.name)
		b.do("/bulletins/"+id+"/updates", `{"status": "identified", "body": "It is the database."}`)
		b.do("/record/"+id+"/edit", `{"title": "Orders fail", "reason": "clearer"}`)
		f.setEverywhere("/shop", "", 90*time.Second)
		a.do("/record/"+id+"/postmortem", `{"body": "A disk was full."}`)
		b.openPage()
		for _, c := range b.api("components").Components {
			if c.Status == "operational" && !c.NoData {
				t.Errorf("a hub that has heard nothing for long calls %s operational", c.Name)
			}
		}

		f.nats.Mend(b.name)
		time.Sleep(30 * time.Second)
		shown := wantSameIncident(t, a, b, "postmortem")
		stages := []string{}
		for _, u := range shown.Updates {
			stages = append(stages, u.Status)
		}
		if shown.Name != "Orders fail" || !slices.Equal(stages, []string{"postmortem", "resolved", "identified", "investigating"}) {
			t.Errorf("the page has %+v", shown)
		}
	})
}

func TestARetractionAndItsUndoChangeTheUptimeOfBothHubs(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		a, b := f.twoHubs(shopAndBlog)
		f.startInAnOutage()
		id := wantSameIncident(t, a, b, "investigating").ID
		b.do("/incidents/"+id+"/retract", `{"reason": "our own mistake"}`)
		f.setEverywhere("/shop", "", 90*time.Second)
		wantSame(t, a, b, "/retractions", "our own mistake", `"until":"2000`)
		wantFailures := func(counted bool) {
			t.Helper()
			for _, hub := range []*member{a, b} {
				isShown := len(hub.incidents()) > 0
				history := hub.read("/services/shop/history")
				if isShown != counted || failedRuns.MatchString(history) != counted {
					t.Errorf("on %s the incident is shown: %t, and the history is %s", hub.name, isShown, history)
				}
			}
		}
		wantFailures(false)

		b.stop()
		a.do("/incidents/"+id+"/unretract", `{"reason": "it was real"}`)
		f.nats.Wipe()
		b.start(b.body)
		time.Sleep(30 * time.Second)
		wantFailures(true)
	})
}

func TestARetractionThatACrashBrokeOffIsFinishedAfterTheTakeover(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		a, b := f.twoHubs(shopAndBlog)
		f.startInAnOutage()
		outage := a.OpenIncidents()[0]
		r := outage.RetractionOf(outage.LatestEpisode())
		r.At, r.By, r.Reason = time.Now().UTC(), "ann", "our own mistake"
		a.documents.shareRetractions([]alerting.Retraction{r}) // the first thing that a retraction does
		time.Sleep(time.Millisecond)
		a.kill()
		time.Sleep(30 * time.Second)
		if shown := b.incidents(); len(shown) > 0 {
			t.Fatalf("the page still has %+v", shown)
		}

		f.setEverywhere("/shop", "", time.Minute)
		a.start(a.body)
		a.openPage()
		time.Sleep(15 * time.Second)
		wantSame(t, a, b, "/retractions", "our own mistake", `"until":"2000`)
		if shown := slices.Concat(a.incidents(), b.incidents()); len(shown) > 0 {
			t.Errorf("the pages have %+v", shown)
		}
	})
}

var failedRuns = regexp.MustCompile(`"failed":[1-9]`)

func (m *member) visit(address, form string) int {
	const asForm = "application/x-www-form-urlencoded"
	return serve(m.pages.Load().status, http.MethodPost, address, form, "Content-Type", asForm).Code
}

// mailThrough gives a member the subscriptions that a config without a public listener lacks.
func (m *member) mailThrough(relay *smtptest.Relay, password string) {
	m.relay = relay
	adjust := m.adjust
	m.adjust = func(c *config.Config) *config.Config {
		withPage := (&mailing{t: m.t}).load(subscriptions + "defaults: {base_url: 'http://shop.test'}\n" + m.body)
		c.Site, c.Subscriptions = withPage.Site, withPage.Subscriptions
		c.Subscriptions.Server.Password = password
		return adjust(c)
	}
}

func TestSubscribersUseEitherHubAndAreMailedOnce(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const bo = "bo@example.com"
		inbox := &mailing{t: t, relay: smtptest.InMemory(smtptest.Options{}), read: map[string]int{}}
		a, b := f.twoHubs(shopAndBlog, func(m *member) { m.mailThrough(inbox.relay, "") })
		a.openPage()
		b.openPage()
		subscribe := func(address string, signsUpAt, confirmsAt *member) {
			signsUpAt.visit("/subscribe", "email="+address)
			link := links.FindString(inbox.expect(address, "Confirm your subscription")[0].Text)
			if code := confirmsAt.visit(link, ""); code != http.StatusOK {
				t.Fatalf("confirming on %s gave %d", confirmsAt.name, code)
			}
		}
		subscribe(ann, b, a)
		subscribe(bo, a, b)
		f.startInAnOutage()
		inbox.expect(ann, "Investigating: Shop is failing for some requests")
		leave := strings.Trim(inbox.expect(bo, "Investigating: Shop is failing for some requests")[0].Header.Get("List-Unsubscribe"), "<>")

		a.kill()
		if code := b.visit(leave, ""); code != http.StatusOK {
			t.Errorf("the other hub's link gave %d", code)
		}
		time.Sleep(40 * time.Second)
		inbox.expect(ann)
		f.setEverywhere("/shop", "", 90*time.Second)
		inbox.expect(ann, "Resolved: Shop is unavailable")

		b.stop()
		f.nats.Wipe()
		a.start(a.body) // it wins the lease, and has the outage open
		time.Sleep(2 * time.Second)
		b.start(b.body)
		a.openPage()
		b.openPage()
		time.Sleep(40 * time.Second)
		inbox.expect(ann)
		inbox.expect(bo)
		wantSame(t, a, b, "/subscribers", ann)
		if strings.Contains(a.read("/subscribers"), bo) || bytes.Contains(f.nats.Crossed(), []byte("example.com")) {
			t.Error("somebody who has left is back, or an address has crossed the bus")
		}
	})
}

func TestHubsThatSealWithDifferentSecretsSaySo(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		a, _ := f.twoHubs(shopAndBlog, func(m *member) { m.mailThrough(nil, "the relay's password for hub "+m.name) })
		time.Sleep(3 * time.Minute)
		if open := a.read("/incidents"); !strings.Contains(open, "subscribers cannot be read") {
			t.Errorf("the incidents are %s", open)
		}
	})
}
