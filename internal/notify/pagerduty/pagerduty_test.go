package pagerduty

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify"
)

// service stands in for PagerDuty: only a trigger that opens an alert notifies anybody.
type service struct {
	mu    sync.Mutex
	open  map[string]string // the state of each key
	pages []alerting.Severity
	// loseReplies is how many of the next events take effect, but are answered with an error.
	loseReplies int
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var e event
	if json.NewDecoder(r.Body).Decode(&e) != nil || e.RoutingKey != "key" {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	isOpen := s.open[e.DedupKey] != ""
	switch {
	case e.Action == "trigger" && !isOpen:
		s.open[e.DedupKey] = "triggered"
		s.pages = append(s.pages, e.Payload.Severity)
	case e.Action == "acknowledge" && isOpen:
		s.open[e.DedupKey] = "acknowledged"
	case e.Action == "resolve":
		delete(s.open, e.DedupKey)
	}
	if s.loseReplies > 0 {
		s.loseReplies--
		w.WriteHeader(http.StatusBadGateway)
	}
}

type rig struct {
	*service
	t  *testing.T
	to Notifier
}

func newRig(t *testing.T) rig {
	s := &service{open: map[string]string{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return rig{s, t, Notifier{URL: server.URL, RoutingKey: "key"}}
}

// send delivers everything twice, first with a lost reply.
func (r rig) send(e alerting.Event, severity alerting.Severity, raises int) {
	r.t.Helper()
	batch := []alerting.Notification{{Event: e, Raises: raises, Incident: alerting.Incident{ID: "a", Severity: severity}}}
	r.mu.Lock()
	r.loseReplies = 1
	r.mu.Unlock()
	if _, err := r.to.Notify(r.t.Context(), batch); err == nil {
		r.t.Fatal("the reply was not lost")
	}
	if _, err := r.to.Notify(r.t.Context(), batch); err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) expect(states []string, pages ...alerting.Severity) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, state := range r.open {
		got = append(got, state)
	}
	if !slices.Equal(got, states) || !slices.Equal(r.pages, pages) {
		r.t.Fatalf("open: %v, pages: %v; want %v and %v", r.open, r.pages, states, pages)
	}
}

const warning, critical = alerting.Warning, alerting.Critical

func TestAcknowledgedWarningThatBecomesCriticalNotifiesOnceMore(t *testing.T) {
	r := newRig(t)
	r.send(alerting.Opened, warning, 0)
	r.send(alerting.Acknowledged, warning, 0)
	r.send(alerting.Escalated, critical, 1)
	r.send(alerting.Explained, critical, 1)
	r.expect([]string{"triggered"}, warning, critical)
	r.send(alerting.Acknowledged, critical, 1)
	r.send(alerting.Escalated, critical, 1)
	r.expect([]string{"acknowledged"}, warning, critical)
	r.send(alerting.Resolved, critical, 1)
	r.expect(nil, warning, critical)
}

func TestEveryRaiseNotifiesAndLeavesOneAlertOpen(t *testing.T) {
	r := newRig(t)
	r.send(alerting.Opened, critical, 0)
	const raises = 6
	for raise := range raises {
		r.send(alerting.Acknowledged, critical, raise)
		r.send(alerting.Escalated, critical, raise+1)
		r.expect([]string{"triggered"}, slices.Repeat([]alerting.Severity{critical}, raise+2)...)
	}
	r.send(alerting.Resolved, critical, raises)
	r.expect(nil, slices.Repeat([]alerting.Severity{critical}, raises+1)...)
}

func TestResolutionEndsTheWarningIfItsEscalationNeverArrived(t *testing.T) {
	r := newRig(t)
	r.send(alerting.Opened, warning, 0)
	r.send(alerting.Resolved, critical, 1)
	r.expect(nil, warning)
}

func TestAlertThatAnEarlierVersionOpenedIsResolved(t *testing.T) {
	for raises := range 2 {
		r := newRig(t)
		r.open["probe-a"] = "acknowledged"
		r.send(alerting.Resolved, critical, raises)
		r.expect(nil)
	}
}

func TestOutageThatRecursNotifiesAgain(t *testing.T) {
	r := newRig(t)
	for range 2 {
		r.send(alerting.Opened, critical, 0)
		r.send(alerting.Acknowledged, critical, 0)
		r.send(alerting.Resolved, critical, 0)
	}
	r.expect(nil, critical, critical)
}

func TestBadKeyKeepsThePageAndBadEventIsGivenUp(t *testing.T) {
	const key = "0123456789abcdef0123456789abcdef"
	for answer, wantKept := range map[string]bool{"Invalid routing key " + key: true, "Event object is invalid": false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, answer, http.StatusBadRequest)
		}))
		_, err := Notifier{URL: server.URL, RoutingKey: key}.Notify(t.Context(), []alerting.Notification{{Event: alerting.Opened}})
		server.Close()
		failure, ok := errors.AsType[*alerting.DeliveryError](err)
		if !ok || failure.Permanent != wantKept || failure.Rejected == wantKept || strings.Contains(err.Error(), key) {
			t.Errorf("%q gives %#v", answer, err)
		}
	}
}

func TestTriggerTellsTheStoryAndLinksToTheIncident(t *testing.T) {
	events := make(chan event, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var e event
		if err := json.NewDecoder(r.Body).Decode(&e); err != nil {
			t.Error(err)
		}
		events <- e
		w.WriteHeader(http.StatusAccepted)
	}))
	defer server.Close()
	incident := alerting.Incident{
		ID: "a", Subject: "shop", Title: "shop is down", Verdict: alerting.Down, Runbook: "https://wiki.example.com/shop",
		Journeys: []alerting.Trouble{{Journey: "pay", Unconfirmed: 2}},
	}
	to := Notifier{URL: server.URL, RoutingKey: "key", AdminURL: "https://probe.example.com"}
	if _, err := to.Notify(t.Context(), []alerting.Notification{{Event: alerting.Opened, Incident: incident}}); err != nil {
		t.Fatal(err)
	}
	got := <-events
	if got.ClientURL != "https://probe.example.com/incident?id=a" || !slices.Equal(got.Links, []link{{incident.Runbook, "Runbook"}}) {
		t.Errorf("the links are %q and %v", got.ClientURL, got.Links)
	}
	p := got.Payload
	if p.Summary != "shop is down" || p.Class != "down" || !strings.Contains(p.Details.Story, "2 unconfirmed dry runs") {
		t.Errorf("the payload is %+v", p)
	}
}

func TestServiceThatJoinsAPageNotifiesNobody(t *testing.T) {
	r := newRig(t)
	r.send(alerting.Opened, critical, 0)
	r.send(alerting.Joined, critical, 0)
	r.expect([]string{"triggered"}, critical)
}

func TestPageOfManyServicesKeepsToPagerDutysLimits(t *testing.T) {
	n := alerting.Notification{Event: alerting.Opened, Incident: alerting.Incident{Verdict: alerting.Failing}}
	for i := range 10_000 {
		name := strings.Repeat("<", 60) + strconv.Itoa(i)
		n.Members = append(n.Members, alerting.Member{
			Service: name, Shared: name, Verdict: []alerting.Verdict{alerting.Down, alerting.Healthy}[i%2], Left: i%3 == 0,
			Unconfirmed: 1, Affected: []string{name},
		})
	}
	e := Notifier{}.events(n)[0]
	if size := len(notify.Encode(e)); size > 512_000 || len(e.Payload.Summary) > 1024 {
		t.Errorf("the event has %d bytes, and its summary %d", size, len(e.Payload.Summary))
	}
}
