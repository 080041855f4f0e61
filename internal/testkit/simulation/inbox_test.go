package simulation

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify/webhook"
)

const notifierRetryAfter = 20 * time.Second

// message is a notification that has arrived.
type message struct {
	webhook.Payload
	// at is when probe made it.
	at, arrived moment
	// by is set in a fleet.
	by *probe
}

func (m message) String() string {
	return fmt.Sprintf("%s %s %s %s: %s", clock(m.at), m.Incident.ID, m.Incident.Severity, m.Event, m.Text)
}

func (m message) resolves() bool { return m.Event == alerting.Resolved }

// inbox is what one webhook has been told, without repeats of the same delivery.
type inbox []message

// openAt returns the latest message of each incident that was open at a moment, going by when the messages were made.
func (in inbox) openAt(at moment) (open []message) {
	for _, m := range in {
		if m.at > at {
			continue
		}
		open = slices.DeleteFunc(open, func(earlier message) bool { return earlier.Incident.ID == m.Incident.ID })
		if !m.resolves() {
			open = append(open, m)
		}
	}
	return open
}

func (w *world) openInboxes() {
	w.inboxes = make([]inbox, w.notifiers)
	w.servers[w.host("pager", 0)+":80"] = server{handle: w.receiveEvent}
	for id := range w.notifiers {
		w.servers[w.host("inbox", id)+":80"] = server{handle: func(_ *http.Request, body []byte) reply { return w.receive(id, body) }}
	}
}

func (w *world) receive(notifier int, body []byte) reply {
	r, refusing := find(w.refusals, func(r refusal) bool { return r.notifier == notifier && r.has(w.now()) })
	if !refusing || r.keeps {
		w.keep(notifier, body)
	}
	switch {
	case !refusing:
		return reply{after: usualLatency, status: http.StatusOK}
	case r.status == http.StatusTooManyRequests:
		return reply{after: usualLatency, status: r.status, retryAfter: notifierRetryAfter}
	}
	return reply{after: usualLatency, status: r.status}
}

func (w *world) keep(notifier int, body []byte) {
	m := message{arrived: w.now(), by: w.caller}
	if err := json.Unmarshal(body, &m.Payload); err != nil {
		w.t.Errorf("notifier %d got %q: %v", notifier, body, err)
	}
	m.at = w.momentOf(m.At)
	if !slices.ContainsFunc(w.inboxes[notifier], func(earlier message) bool { return earlier.ID == m.ID }) {
		w.inboxes[notifier] = append(w.inboxes[notifier], m)
	}
}
