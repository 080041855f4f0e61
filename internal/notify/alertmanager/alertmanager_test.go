package alertmanager

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify"
)

// instance records what is posted, and lists what a test says is firing. What the real one makes of it is in e2e.
type instance struct {
	t        *testing.T
	name     string
	notifier Notifier

	mu      sync.Mutex
	listing string // or "" to refuse
	calls   []string
	last    alert
}

func newInstance(t *testing.T, name string) *instance {
	i := &instance{t: t, name: name, listing: "[]"}
	server := httptest.NewServer(i)
	t.Cleanup(server.Close)
	i.notifier = Notifier{URL: server.URL + "/", Header: http.Header{"X-Scope-Orgid": {"shop"}}}
	return i
}

func (i *instance) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if r.URL.Path != "/api/v2/alerts" || r.Header.Get("X-Scope-Orgid") != "shop" || r.Method == http.MethodGet && i.listing == "" {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if r.Method == http.MethodGet {
		i.calls = append(i.calls, "list")
		_, _ = fmt.Fprint(w, i.listing)
		return
	}
	var alerts []alert
	if err := json.NewDecoder(r.Body).Decode(&alerts); err != nil {
		i.t.Error(err)
	}
	var told []string
	for _, i.last = range alerts {
		end := "ended"
		left := time.Until(i.last.EndsAt)
		switch {
		case i.last.EndsAt.IsZero():
			end = "with no end"
		case left > runOut:
			end = "firing"
		case left > 0:
			end = "running out"
		}
		told = append(told, i.last.Labels["severity"]+" "+end)
	}
	i.calls = append(i.calls, strings.Join(told, ", "))
}

func (i *instance) lists(listing string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.listing = listing
}

func (i *instance) has(severity alerting.Severity) {
	incident := outage()
	incident.Severity = severity
	i.lists(string(notify.Encode([]alert{i.notifier.alert(incident)})))
}

func (i *instance) expect(event alerting.Notification, want string) alert {
	i.t.Helper()
	event.Destination = i.name
	_, err := i.notifier.Notify(i.t.Context(), []alerting.Notification{event})
	i.mu.Lock()
	defer i.mu.Unlock()
	if got := strings.Join(i.calls, "; "); err != nil || got != want {
		i.t.Errorf("%s, %s: got %q and %v, want %q", i.name, event.Event, got, err, want)
	}
	i.calls = nil
	return i.last
}

var openedAt = time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)

func outage() alerting.Incident {
	return alerting.Incident{
		ID: "i1", Kind: alerting.Availability, Subject: "checkout", Service: "checkout",
		Severity: alerting.Critical, Verdict: alerting.Down,
		OpenedAt: openedAt, Labels: map[string]string{"team": "payments", "severity": "mine"},
		Journeys: []alerting.Trouble{{Journey: "pay", Bad: 3}},
	}
}

func event(e alerting.Event, minutesIn int) alerting.Notification {
	n := alerting.Notification{Event: e, At: openedAt.Add(time.Duration(minutesIn) * time.Minute), Incident: outage()}
	if e == alerting.Resolved {
		n.Incident.ResolvedAt = n.At
	}
	return n
}

func startProcess(at time.Time) { process = newMemory(at) }

func TestReplicasShareTheirLabels(t *testing.T) {
	startProcess(openedAt)
	am := newInstance(t, "am")
	other := event(alerting.Opened, 0)
	other.Incident.ID = "i2"
	other.Incident.Verdict = alerting.Failing
	other.Incident.Title = "another view"
	const labels = "map[alertname:ProbeServiceUnhealthy kind:availability " +
		"service:checkout severity:critical subject:checkout team:payments]"
	for _, e := range []alerting.Notification{event(alerting.Opened, 0), other} {
		if a := am.expect(e, "critical firing"); fmt.Sprint(a.Labels) != labels || !a.StartsAt.Equal(openedAt) {
			t.Errorf("got %+v", a)
		}
	}
}

func TestAFiringAlertIsLeftToRunOut(t *testing.T) {
	startProcess(openedAt)
	am := newInstance(t, "am")
	am.has(alerting.Warning)
	am.expect(event(alerting.Escalated, 1), "list; critical firing, warning with no end; warning running out")
	am.has(alerting.Critical)
	am.expect(event(alerting.Escalated, 2), "list; warning ended, critical firing")
	resolved := event(alerting.Resolved, 3)
	a := am.expect(resolved, "list; critical with no end; critical running out")
	if a.Annotations["resolved_at"] != "2020-01-01T12:03:00Z" {
		t.Errorf("the true time is lost: %+v", a)
	}
	resolved.Event = alerting.Updated
	am.expect(resolved, "")
}

func TestAResolutionNeverRaisesAnAlert(t *testing.T) {
	for listing, want := range map[string]string{"[]": "list; critical ended", "<html>": "list; critical ended", "": "critical ended"} {
		startProcess(openedAt)
		am := newInstance(t, "am")
		resolved := event(alerting.Resolved, 3)
		am.lists(listing)
		if !am.expect(resolved, want).EndsAt.Equal(resolved.At) {
			t.Errorf("with the listing %q, it does not end at its true time", listing)
		}
	}
}

func TestAnInstanceThatWasAwayIsSparedWhatItsClusterSawThrough(t *testing.T) {
	startProcess(openedAt)
	live, away, otherCluster := newInstance(t, "am/1"), newInstance(t, "am/2"), newInstance(t, "other/2")
	opened, escalated, resolved := event(alerting.Opened, 0), event(alerting.Escalated, 1), event(alerting.Resolved, 2)
	opened.Incident.Severity = alerting.Warning
	live.expect(opened, "warning firing")
	live.expect(escalated, "list; warning ended, critical firing")
	away.expect(opened, "")
	away.expect(escalated, "list; critical firing")

	live.expect(resolved, "list; critical ended")
	away.expect(escalated, "list")
	away.expect(resolved, "list")
	away.has(alerting.Critical)
	away.expect(resolved, "list; critical with no end; critical running out")
	otherCluster.expect(opened, "warning firing")
}

func TestARestoredIncidentRaisesNothingUntilItIsBorneOut(t *testing.T) {
	startProcess(time.Now())
	am := newInstance(t, "am")
	refresh := event(alerting.Updated, 1)
	am.expect(refresh, "list")
	am.has(alerting.Critical)
	am.expect(refresh, "list; critical firing")
	am.lists("")
	am.expect(refresh, "critical firing")

	am.lists("[]")
	am.expect(event(alerting.Opened, 0), "critical firing") // it was never delivered
	refresh.Incident.Journeys[0].Bad++
	am.expect(refresh, "critical firing")
	refresh.Incident.Kind = alerting.Safety
	refresh.Incident.Journeys = nil
	am.expect(refresh, "critical firing")

	startProcess(time.Now().Add(-2 * time.Minute))
	refresh.Incident.Kind = alerting.Monitor
	am.expect(refresh, "critical firing")
	am.expect(event(alerting.Updated, 1), "list")
	startProcess(time.Now().Add(-5 * time.Minute))
	am.expect(event(alerting.Updated, 1), "critical firing")
}

func TestARecurrenceFiresAgainAtEveryInstance(t *testing.T) {
	startProcess(time.Now().Add(-time.Second))
	live, away := newInstance(t, "am/1"), newInstance(t, "am/2")
	opened, resolved, again := event(alerting.Opened, 0), event(alerting.Resolved, 2), event(alerting.Opened, 0)
	again.At = time.Now()
	again.Incident.Recurrences = 1
	again.Incident.Episodes = []alerting.Episode{{OpenedAt: openedAt}, {OpenedAt: again.At}}
	live.expect(opened, "critical firing")
	live.has(alerting.Critical)
	live.expect(resolved, "list; critical with no end; critical running out")
	if a := live.expect(again, "critical firing"); a.Annotations["resolved_at"] != "" {
		t.Errorf("it still says that it is resolved: %+v", a)
	}
	away.expect(opened, "")
	away.expect(resolved, "list")
	away.expect(again, "critical firing")

	again.Event = alerting.Updated
	away.expect(again, "critical firing") // although it has restarted, and the incident is older than this process
}

func TestMemoryIsBounded(t *testing.T) {
	m := newMemory(openedAt)
	e := event(alerting.Resolved, 1)
	for i := range 35_000 {
		e.Incident.ID = fmt.Sprint(i)
		m.noteAccepted(e)
	}
	e.Incident.ID = "25000"
	if len(m.heard)+len(m.heardBefore) > 20_000 || m.clusterHeard(e).IsZero() {
		t.Errorf("it holds %d and %d incidents, and %v for a recent one", len(m.heard), len(m.heardBefore), m.clusterHeard(e))
	}
}

func TestAHubThatIsCutOffRenewsOnlyWhatNobodyHasEnded(t *testing.T) {
	startProcess(openedAt)
	am := newInstance(t, "am")
	renewal := event(alerting.Updated, 5)
	renewal.OnlyRenews = true
	am.expect(renewal, "list")
	for left, want := range map[time.Duration]string{runOut: "list", validFor - 3*time.Minute: "list; critical firing"} {
		a := am.notifier.alert(outage())
		a.EndsAt = time.Now().Add(left)
		am.lists(string(notify.Encode([]alert{a})))
		am.expect(renewal, want)
	}
	am.lists("")
	am.expect(renewal, "critical firing")
}
