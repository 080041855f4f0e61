package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
)

// inbox is a notifier that answers with a thread, and notes each event with the thread that it came with.
type inbox struct {
	mu   sync.Mutex
	down bool
	got  []string
}

func (b *inbox) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down {
		return nil, errors.New("503")
	}
	b.got = append(b.got, fmt.Sprintf("%s(%s)", batch[0].Event, batch[0].Ref))
	return []string{"thread"}, nil
}

// mailroom runs an outbox on a real database, once for each call of live.
type mailroom struct {
	t        *testing.T
	path     string
	inbox    inbox
	incident alerting.Incident
	serial   int
}

func (m *mailroom) to(name, fingerprint string) []alerting.Destination {
	return []alerting.Destination{{Name: name, Fingerprint: fingerprint, Notifier: &m.inbox}}
}

func (m *mailroom) live(down bool, destinations []alerting.Destination, work func(*Store, *alerting.Outbox)) {
	m.t.Helper()
	m.inbox.down = down
	s := open(m.t, m.path)
	state := must(s.Load(m.t.Context()))(m.t)
	options := alerting.OutboxOptions{Unsent: state.Unsent, Receipts: state.Receipts, OnReceipt: s.SaveReceipt}
	o := alerting.NewOutbox(destinations, options)
	if work != nil {
		work(s, o)
	}
	o.Close(m.t.Context())
	closeCleanly(m.t, s)
}

func (m *mailroom) send(event alerting.Event, name, fingerprint string) func(*Store, *alerting.Outbox) {
	return func(s *Store, o *alerting.Outbox) {
		m.serial++
		now := time.Now()
		told := []alerting.Told{{Destination: name, Fingerprint: fingerprint}}
		m.incident = alerting.Incident{ID: "a", OpenedAt: now, Told: told}
		if event == alerting.Resolved {
			m.incident.ResolvedAt = now
		}
		changes := alerting.Changes{Incidents: []alerting.Incident{m.incident}, Notifications: []alerting.Notification{{
			ID: fmt.Sprint(m.serial), Destination: name, Fingerprint: fingerprint, Event: event, At: now, Incident: m.incident,
		}}}
		o.Add(changes.Notifications, s.Save(changes))
	}
}

func (m *mailroom) expect(want ...string) {
	m.t.Helper()
	if !slices.Equal(m.inbox.got, want) {
		m.t.Errorf("got %q, want %q", m.inbox.got, want)
	}
}

func TestQueueAndThreadSurviveANewKeyANewNameAndARestart(t *testing.T) {
	m := &mailroom{t: t, path: tempPath(t)}
	m.live(false, m.to("old", ""), m.send(alerting.Opened, "old", "")) // as an earlier version stored it
	m.live(true, m.to("old", "1"), func(s *Store, o *alerting.Outbox) {
		m.send(alerting.Resolved, "old", "1")(s, o)
		o.Configure(m.to("old", "2"))
	})
	m.live(false, m.to("new", "2"), nil)
	m.live(false, m.to("new", "2"), nil)
	m.expect("opened()", "resolved(thread)")
}

func TestPageReachesANotifierThatWasLeftOutOverRestarts(t *testing.T) {
	m := &mailroom{t: t, path: tempPath(t)}
	m.live(true, m.to("pager", "1"), m.send(alerting.Opened, "pager", "1"))
	m.live(false, nil, nil)
	m.live(false, nil, func(s *Store, _ *alerting.Outbox) {
		settle(t, s)
		if deliveries := must(s.Deliveries(t.Context(), "a"))(t); len(deliveries) != 1 || deliveries[0].Error == "" {
			t.Errorf("deliveries: %+v", deliveries)
		}
		if told := must(s.Load(t.Context()))(t).Memory.Open[0].Told; len(told) != 1 {
			t.Errorf("the engine would page a second time: %+v", told)
		}
	})
	m.live(false, m.to("back", "1"), nil)
	m.live(false, m.to("back", "1"), m.send(alerting.Resolved, "back", "1"))
	m.expect("opened()", "resolved(thread)")
}

func TestThreadOfAResolvedIncidentSurvivesARestartForAnHour(t *testing.T) {
	m := &mailroom{t: t, path: tempPath(t)}
	for _, event := range []alerting.Event{alerting.Opened, alerting.Resolved, alerting.Opened} {
		m.live(false, m.to("slack", "1"), m.send(event, "slack", "1"))
	}
	m.expect("opened()", "resolved(thread)", "opened(thread)")

	s := open(t, tempPath(t))
	s.SaveReceipt(alerting.Receipt{NotificationID: "1", IncidentID: "a", Ref: "thread", At: time.Now().Add(-2 * time.Hour)})
	settle(t, s)
	if receipts := must(s.Load(t.Context()))(t).Receipts; len(receipts) != 0 {
		t.Errorf("receipts: %+v", receipts)
	}
}

func TestRejectedPageIsOfferedAgainUnderANewNameUnlessItsEscalationWentOut(t *testing.T) {
	s := open(t, tempPath(t))
	told := []alerting.Told{{Destination: "renamed", Fingerprint: "1"}, {Destination: "raised", Fingerprint: "2", Raises: 1}}
	s.Save(alerting.Changes{Incidents: []alerting.Incident{{ID: "a", Told: told}}})
	for _, fingerprint := range []string{"1", "2"} {
		s.SaveReceipt(alerting.Receipt{
			NotificationID: fingerprint, IncidentID: "a", Destination: "old" + fingerprint, Fingerprint: fingerprint,
			Event: alerting.Opened, At: time.Now(), Error: "400",
		})
	}
	settle(t, s)
	if told := must(s.Load(t.Context()))(t).Memory.Open[0].Told; len(told) != 1 || told[0].Destination != "raised" {
		t.Errorf("told: %+v", told)
	}
}
