package alerting

import (
	"maps"
	"slices"
	"time"
)

// DeliveryMemory is how long an [Outbox] remembers an incident after its end. It keeps the incident's Ref in case the
// outage recurs, and a removed destination's notifications in case that destination comes back.
const DeliveryMemory = time.Hour

// thread is what a queue knows of an incident's earlier notifications.
type thread struct {
	// Receipt is the latest that has a Ref.
	Receipt
	endedAt time.Time // zero while the destination takes the incident to be open
}

func (q *queue) remember(r Receipt) {
	if r.Ref == "" {
		return
	}
	t := thread{Receipt: r}
	switch r.Event {
	case Resolved:
		t.endedAt = r.At
	case Updated:
		t.endedAt = q.threads[r.IncidentID].endedAt
	default:
	}
	q.threads[r.IncidentID] = t
}

// refreshReopened queues an update after the page of a recurrence, since the incident's first message shows it as resolved.
func (q *queue) refreshReopened(page *item) {
	followed := slices.ContainsFunc(q.items, func(it *item) bool { return it.Incident.ID == page.Incident.ID })
	if followed || q.removed() || !slices.Contains(q.destination.Events, Updated) {
		return
	}
	refresh := page.Notification
	refresh.ID = page.ID + "-refresh"
	refresh.Event = Updated
	refresh.Mentions = nil
	refresh.MaybeSent = false
	q.push(&item{Notification: refresh, queuedAt: time.Now()})
}

// noteEnd lets an incident be forgotten although its resolution was not delivered.
func (q *queue) noteEnd(it *item) {
	if t, known := q.threads[it.Incident.ID]; known && it.Event == Resolved {
		it.Ref = t.Ref // so that a restart learns of the end too
		t.endedAt = time.Now()
		q.threads[it.Incident.ID] = t
	}
}

// forgetOld drops what is kept of incidents that are long over. It stops a removed queue that has nothing left.
func (q *queue) forgetOld(now time.Time) (stopped bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	expired := q.removed() && now.Sub(q.removedAt) > DeliveryMemory
	if expired {
		q.forgetKept(now)
	}
	waiting := map[string]bool{}
	for _, it := range q.items {
		waiting[it.Incident.ID] = true
	}
	maps.DeleteFunc(q.threads, func(incident string, t thread) bool {
		return !t.endedAt.IsZero() && now.Sub(t.endedAt) > DeliveryMemory && !waiting[incident]
	})
	if !expired || len(q.items) > 0 || len(q.threads) > 0 {
		return false
	}
	q.stop()
	return true
}

func (q *queue) forgetKept(now time.Time) {
	over := map[string]bool{}
	for _, it := range q.items {
		over[it.Incident.ID] = it.Incident.Resolved() && now.Sub(it.At) > DeliveryMemory
	}
	q.giveUp(removedReason, func(it *item) bool { return over[it.Incident.ID] })
	maps.DeleteFunc(q.threads, func(incident string, _ thread) bool { return over[incident] })
	if !slices.ContainsFunc(q.items, func(it *item) bool { return it.kept }) {
		q.clearError()
	}
}
