package alerting

import (
	"context"
	"slices"
	"time"
)

const (
	longestShareWait = time.Second
	// askAgainAfter is how soon a queue finds out that it may send again.
	askAgainAfter = 250 * time.Millisecond
)

// peers has [OutboxOptions.MaySend] and [OutboxOptions.Shared].
type peers struct {
	maySend func(Notification) bool
	shared  func(Notification) <-chan struct{}
}

func (p peers) allow(it *item) bool { return p.maySend == nil || p.maySend(it.Notification) }

// isBarred reports whether nothing that waits may be sent.
func (q *queue) isBarred() bool { return !slices.ContainsFunc(q.items, q.peers.allow) }

// mayStillSend is false if the batch has been barred or forgotten since it was picked.
func (q *queue) mayStillSend(batch []*item) bool {
	if q.peers.maySend == nil {
		return true
	}
	return !slices.ContainsFunc(batch, func(it *item) bool { return !q.peers.allow(it) || !slices.Contains(q.items, it) })
}

// awaitShare gives other hubs a moment to learn of a batch, so that they carry on in its thread if this one dies.
func (q *queue) awaitShare(ctx context.Context, batch []*item) {
	if q.peers.shared == nil {
		return
	}
	for _, it := range batch {
		q.mu.Lock()
		n, left := it.Notification, time.Until(it.queuedAt.Add(longestShareWait))
		q.mu.Unlock()
		shared := q.peers.shared(n)
		if shared == nil || left <= 0 {
			continue
		}
		select {
		case <-shared:
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
}

// Adopt takes in deliveries from another hub, as a restart does from the store. What has a receipt no longer waits.
func (o internalOutbox) Adopt(unsent []Notification, receipts []Receipt) {
	ended := map[string]bool{}
	for _, r := range receipts {
		ended[r.NotificationID] = !r.Kept
	}
	o.eachQueue(func(q *queue) {
		q.items = slices.DeleteFunc(q.items, func(it *item) bool { return ended[it.ID] })
	})
	o.restore(receipts, unsent)
}

// Forget drops all that waits, and the threads, because another hub has taken them over. It issues no receipts.
func (o internalOutbox) Forget() {
	o.eachQueue(func(q *queue) {
		q.items, q.lost = nil, nil
		clear(q.threads)
		q.pages, q.updates = lane{}, lane{}
		q.clearError()
		q.status.Permanent = false
	})
}

// IsSending reports whether a call to a notifier is under way.
func (o internalOutbox) IsSending() (isSending bool) {
	o.eachQueue(func(q *queue) { isSending = isSending || q.isCalling })
	return isSending
}

func (o *Outbox) eachQueue(edit func(*queue)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, q := range o.queues {
		q.change(func() { edit(q) })
	}
}
