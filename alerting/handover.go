package alerting

import (
	"cmp"
	"slices"
	"time"
)

// backlog is what passes to a queue from before a restart, or from another queue that led to the same place.
type backlog struct {
	receipts []Receipt
	items    []*item
}

func (q *queue) identity() identity {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.destination.identity()
}

func (q *queue) removed() bool { return !q.removedAt.IsZero() }

// reconfigure gives the queue its destination's new settings. If they may have fixed a fault, it tries again at once.
func (q *queue) reconfigure(d Destination) {
	q.change(func() {
		was := q.destination
		returned := q.removed()
		q.destination = d
		q.status.Name = d.Name
		if q.status.Permanent || returned || was.Fingerprint != d.Fingerprint {
			q.pages, q.updates = lane{}, lane{}
		}
		if returned {
			q.removedAt = time.Time{}
			q.status.Removed = false
			q.clearError()
			q.log().Info("the notifier is back in the config", "waiting", len(q.items))
		}
		if returned || was.identity() != d.identity() {
			q.readdress()
		}
	})
}

// markRemoved stops sending to a destination that has left the config. Its queue is kept, in case it comes back.
func (q *queue) markRemoved() {
	q.change(func() {
		if q.removed() {
			return
		}
		q.removedAt = time.Now()
		q.status = DestinationStatus{
			Name:      q.status.Name,
			Delivered: q.status.Delivered,
			GivenUp:   q.status.GivenUp,
			Errors:    q.status.Errors,
			Removed:   true,
		}
		q.reportLoss()
	})
}

// reportLoss reports a removed destination's notifications as given up. It does not wait, since it may never come back.
func (q *queue) reportLoss() {
	q.withdraw(supersededReason, func(it *item) bool { return !it.Durable() })
	var incidents []string
	for _, it := range q.items {
		if it.kept || !it.Durable() {
			continue
		}
		it.kept = true
		receipt := it.receipt(removedReason)
		receipt.Kept = true
		q.onReceipt(receipt)
		if it.Event != Updated {
			incidents = append(incidents, it.Incident.ID)
		}
	}
	if len(incidents) == 0 {
		return
	}
	q.status.GivenUp += int64(len(incidents))
	q.status.LastError = removedReason
	q.status.FailingSince = cmp.Or(q.status.FailingSince, time.Now())
	q.log().Error("notifications were given up: "+removedReason+"; put it back to have them sent",
		"count", len(incidents), "incidents", listNames(slices.Compact(slices.Sorted(slices.Values(incidents)))))
}

// handOver stops a queue and returns what it holds.
func (q *queue) handOver() backlog {
	q.stop()
	q.mu.Lock()
	defer q.mu.Unlock()
	var held backlog
	for _, t := range q.threads {
		held.receipts = append(held.receipts, t.Receipt)
	}
	for _, it := range q.items {
		moved := *it // the worker may still hold the original
		moved.MaybeSent = it.MaybeSent || it.sending
		moved.sending = false
		held.items = append(held.items, &moved)
	}
	q.items = nil
	return held
}

// takeOver takes over a backlog. If the queue has a thread for an incident already, it keeps that one.
func (q *queue) takeOver(b backlog) {
	q.change(func() {
		own := make(map[string]bool, len(q.threads))
		for incident := range q.threads {
			own[incident] = true
		}
		for _, r := range b.receipts {
			if !own[r.IncidentID] {
				q.remember(r)
			}
		}
		for _, it := range b.items {
			q.push(it)
		}
		if q.removed() {
			q.reportLoss()
		} else {
			q.readdress()
		}
	})
}

// readdress gives the queue's notifications and threads its destination's present name and fingerprint. It issues
// receipts so that this is stored, because a restart can follow a change of one of the two, but not of both.
func (q *queue) readdress() {
	d := q.destination
	if d.Fingerprint != "" {
		// The name may have passed to another kind of notifier, which would take a refresh for a page.
		q.withdraw(supersededReason, func(it *item) bool { return !d.takes(it.Event) })
	}
	for _, it := range q.items {
		it.Destination, it.Fingerprint = d.Name, d.Fingerprint
		it.kept = false
		if it.Durable() && d.Fingerprint != "" {
			waiting := it.receipt("")
			waiting.At = time.Time{}
			q.onReceipt(waiting)
		}
	}
	for incident, t := range q.threads {
		if t.identity() != d.identity() && d.Fingerprint != "" {
			t.Destination, t.Fingerprint = d.Name, d.Fingerprint
			q.threads[incident] = t
			q.onReceipt(t.Receipt)
		}
	}
}
