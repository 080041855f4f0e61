package standby

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/store"
)

// routineSpacing is the least time between two writes of a docket whose news is only in its figures.
const routineSpacing = 5 * time.Second

// record is what a hub knows of one incident.
type record struct {
	// ours agrees with the engine, the outbox and the store. It has no incident while the first docket is among the news.
	ours docket
	// shared is the docket that the bucket has or last had, and nil if it never had one.
	shared *docket
	// revision is zero if the bucket lacks the docket, and size is its bytes there.
	revision uint64
	size     int

	// change and firstChange are the numbers of the latest and the earliest change that is not written.
	change, firstChange  uint64
	notBefore, writtenAt time.Time
	written              chan struct{} // made when somebody waits
}

func (r *record) await() <-chan struct{} {
	if r.written == nil {
		r.written = make(chan struct{})
	}
	return r.written
}

func (h *Hub) recordOf(id string) *record {
	if h.records[id] == nil {
		h.records[id] = &record{}
	}
	return h.records[id]
}

// touch has a record written, as a docket or as an offer, no later than at due.
func (h *Hub) touch(r *record, due time.Time) {
	h.changes++
	r.change = h.changes
	if id := r.ours.Incident.ID; h.unwritten[id] == nil {
		h.unwritten[id] = r
		r.firstChange, r.notBefore = r.change, due
	} else if due.Before(r.notBefore) {
		r.notBefore = due
	}
	wakeup.Send(h.wake)
}

// recall makes records of what was stored. The first listing of the bucket shows which of it is out of date.
func (h *Hub) recall(stored store.State) {
	for _, i := range slices.Concat(stored.Memory.Resolved, stored.Memory.Open) {
		h.recordOf(i.ID).ours.Incident = i
	}
	for _, n := range stored.Unsent {
		if h.records[n.Incident.ID] == nil {
			if i, found := h.lookUp(n.Incident.ID); found {
				h.recordOf(i.ID).ours.Incident = i
			}
		}
	}
	for _, receipt := range stored.Receipts {
		if r := h.records[receipt.IncidentID]; r != nil {
			r.ours.noteReceipt(receipt)
		}
	}
	for _, n := range stored.Unsent {
		if r := h.records[n.Incident.ID]; r != nil {
			r.ours.noteNotification(n)
		}
	}
}

// Share notes the outcome of an evaluation, and does not wait.
func (h *Hub) Share(changes alerting.Changes) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, i := range changes.Incidents {
		r := h.recordOf(i.ID)
		was := r.ours.Incident
		r.ours.Incident = i
		isRoutine := was.Title == i.Title && was.Resolved() == i.Resolved() && len(was.Timeline) == len(i.Timeline) &&
			len(was.Told) == len(i.Told) && was.AcknowledgedAt.Equal(i.AcknowledgedAt) && was.Withheld == i.Withheld
		switch {
		case h.tenure != "" && isRoutine:
			h.touch(r, r.writtenAt.Add(routineSpacing))
		case h.tenure != "", r.shared == nil, r.ours.addsTo(*r.shared):
			h.touch(r, time.Time{})
		}
	}
	for _, n := range changes.Notifications {
		if r := h.records[n.Incident.ID]; r != nil && n.Durable() {
			r.ours.noteNotification(n)
			h.touch(r, time.Time{})
		}
	}
}

// NoteReceipt is for [alerting.OutboxOptions.OnReceipt]. It stores the receipt too.
func (h *Hub) NoteReceipt(receipt alerting.Receipt) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.options.Store.SaveReceipt(receipt)
	if receipt.Error == "" && !receipt.At.IsZero() {
		h.roster.deliveredAt = time.Now()
	}
	if r := h.records[receipt.IncidentID]; r != nil && r.ours.noteReceipt(receipt) {
		h.touch(r, time.Time{})
	}
}

// keep makes a docket this hub's own, and stores the deliveries that are new in it.
func (h *Hub) keep(r *record, d docket, now time.Time) {
	for _, each := range d.since(r.ours) {
		if each.Waiting != nil {
			h.options.Store.Save(alerting.Changes{Notifications: []alerting.Notification{*each.Waiting}})
		}
		if each.Receipt != nil {
			h.options.Store.SaveReceipt(*each.Receipt)
		}
	}
	for _, each := range r.ours.Deliveries {
		if each.Waiting != nil && !d.has(each.ID) {
			h.options.Store.SaveReceipt(*givenUp(*each.Waiting, now))
		}
	}
	if d.Incident.Resolved() { // the engine gives back only those that it has open
		h.options.Store.Save(alerting.Changes{Incidents: []alerting.Incident{d.Incident}})
	}
	r.ours = d
}
