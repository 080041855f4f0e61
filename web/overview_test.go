package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/formtest"
	"github.com/probe/probe/web"
)

func manyServices(n int) *seeded {
	s := &seeded{}
	for i := range n {
		name := fmt.Sprintf("s%05d", i)
		journey := alerting.JourneyStatus{Name: name, Last: alerting.LastRun{StartedAt: ago(1), Outcome: checks.Pass}}
		s.services = append(s.services, alerting.ServiceStatus{
			Name: name, Verdict: alerting.Healthy, Journeys: []alerting.JourneyStatus{journey}, Labels: map[string]string{"tier": "1"},
		})
	}
	return s
}

// watchedHistory has a failed run before each journey's last. It counts its reads, and does not answer while it is stuck.
type watchedHistory struct {
	seededHistory
	reads *atomic.Int64
	stuck chan struct{}
}

func (h watchedHistory) Runs(_ context.Context, q alerting.RunQuery) ([]alerting.Run, error) {
	h.reads.Add(1)
	if h.stuck != nil {
		<-h.stuck
	}
	service, _ := h.Service(q.Journey)
	return []alerting.Run{
		{Result: checks.Result{StartedAt: service.Journeys[0].Last.StartedAt, Outcome: checks.Pass}},
		{Result: checks.Result{StartedAt: ago(2), Outcome: checks.Fail, Target: "one-pod"}},
		{Result: checks.Result{StartedAt: ago(3), Outcome: checks.Fail}},
		{Result: checks.Result{StartedAt: ago(4), Outcome: checks.Fail}, Excuse: alerting.OwnNetwork},
	}, nil
}

func TestStripsReadOnlyTheJourneysOnThePageThatHaveRunSince(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := manyServices(10_000)
		history := watchedHistory{seededHistory: seededHistory{s}, reads: &atomic.Int64{}}
		admin := web.NewAdmin(web.AdminOptions{Monitor: s, History: history, Actions: s})
		page := send(admin, http.MethodGet, "/", "").Body.String()
		if strips := strings.Count(page, "The last 3 runs: 1 failed, 1 not counted, 1 passed"); strips != 50 || history.reads.Load() != 50 {
			t.Fatalf("%d strips took %d reads", strips, history.reads.Load())
		}
		s.services[7].Journeys[0].Last.StartedAt = time.Now()
		s.services[5000].Journeys[0].Last.StartedAt = time.Now()
		if send(admin, http.MethodGet, "/", ""); history.reads.Load() != 51 {
			t.Errorf("a refresh made %d more reads, want 1", history.reads.Load()-50)
		}
	})
}

func TestOverviewComesWhileTheDiskIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := manyServices(3)
		history := watchedHistory{seededHistory{s}, &atomic.Int64{}, make(chan struct{})}
		defer close(history.stuck)
		admin := web.NewAdmin(web.AdminOptions{Monitor: s, History: history, Actions: s})
		for range 3 {
			asked := time.Now()
			page := send(admin, http.MethodGet, "/", "").Body.String()
			if !strings.Contains(page, "s00002") || strings.Contains(page, "The last") || time.Since(asked) > time.Second {
				t.Errorf("after %s: %s", time.Since(asked), page)
			}
		}
		if history.reads.Load() != 1 {
			t.Errorf("%d reads are stuck", history.reads.Load())
		}
	})
}

func TestOverviewLeadsBackThroughItsPagesAndKeepsTheSearch(t *testing.T) {
	s := manyServices(120)
	wantOnPage(t, s, "/?q=s", "1 to 50 of 120", `href="./?cursor=50&amp;q=s#services" rel="next"`)
	wantOnPage(t, s, "/?q=s&cursor=50", "51 to 100 of 120", `href="./?q=s#services" rel="prev"`)
	wantOnPage(t, s, "/?q=s&cursor=100", "101 to 120 of 120", `href="./?cursor=50&amp;q=s#services" rel="prev"`)
	wantOnPage(t, s, "/?cursor=900", `rel="prev"`)
}

func TestChipsCountWhatTheSearchFindsAndLabelsNarrowIt(t *testing.T) {
	s := manyServices(120)
	s.services[0].Verdict = alerting.Down
	wantOnPage(t, s, "/?q=s0011", "All <b>10</b>", "Healthy <b>10</b>", "1 service in trouble",
		`?q=s0011&#43;tier%3D1#services">tier=1</a>`)
	wantOnPage(t, s, "/?q=s0011&verdict=down", "Down <b>0</b>")
}

func TestSilenceCanBeReadAndEndedWhereItIsMet(t *testing.T) {
	s := seed()
	s.open[0].SuppressedBy = "silence:s1"
	s.services[2].SuppressedBy = "silence:s1"
	for _, path := range []string{"/", "/incident?id=warning", "/service?name=private-db"} {
		wantOnPage(t, s, path, `<a href="#silence-s1">a silence by private-operator</a>`)
		page := parsed(send(s.admin(), http.MethodGet, path, ""))
		if len(formtest.Find(page, `#silence-s1 form[action=unsilence] [value=s1]`)) != 1 ||
			strings.Contains(formtest.Text(page), "silence:") {
			t.Errorf("%s: %s", path, formtest.Text(page))
		}
	}
}

func TestButtonOfSomethingThatHasJustEndedLeadsToNoErrorPage(t *testing.T) {
	for _, action := range []string{"acknowledge", "unsilence"} {
		if answer := submit(seed().admin(), action, url.Values{"subject": {"missing"}}); answer.Code != http.StatusSeeOther {
			t.Errorf("%s: %d", action, answer.Code)
		}
	}
}

func TestWaitingDeliveryShowsItsNotifiersError(t *testing.T) {
	s := seed()
	deliveries := func() string {
		return formtest.Text(formtest.Find(parsed(send(s.admin(), http.MethodGet, "/incident?id=recurs", "")), "#deliveries")[0])
	}
	if got := deliveries(); !strings.Contains(got, "private refusal") || strings.Contains(got, "Waiting") {
		t.Errorf("while it fails: %s", got)
	}
	s.notifiers[1].LastError = ""
	if got := deliveries(); !strings.Contains(got, "Waiting") {
		t.Errorf("while it works: %s", got)
	}
}

func TestIncidentPageGivesAnErrorThatIsItsCauseOnce(t *testing.T) {
	s := seed()
	s.open[0].Evidence.Findings[0].Text = "the step fails: " + timedOut.Message
	page := formtest.Text(parsed(send(s.admin(), http.MethodGet, "/incident?id=warning", "")))
	if n := strings.Count(page, timedOut.Message); n != 1 {
		t.Errorf("it is there %d times: %s", n, page)
	}
}

func TestIncidentsThatShareAPageLinkToEachOther(t *testing.T) {
	s := seed()
	s.open[0].Told = []alerting.Told{{Destination: "slack", Under: "recurs"}}
	s.open[1].Told = []alerting.Told{{Destination: "slack", Members: []alerting.Member{{Service: "private-db", Verdict: alerting.Down}}}}
	wantOnPage(t, s, "/incident?id=warning", `on the page for <a href="incident?id=recurs">private-checkout is failing</a>`)
	wantOnPage(t, s, "/incident?id=recurs", "also stands for 1 other service", `<a href="incident?id=warning">private-db</a>`)
}

func TestIncidentThatWasPostedByHandHasATimelineToo(t *testing.T) {
	wantOnPage(t, seed(), "/api/v1/incidents/hand/timeline.md", "## Late mail", "| private-operator told customers (identified): We are")
}
