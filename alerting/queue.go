package alerting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/internal/goroutines/wakeup"
)

const (
	queueBound      = 20_000
	longestDiskWait = 500 * time.Millisecond
	firstBackoff    = 500 * time.Millisecond
	breakerFailures = 5
	faultMemory     = 10 * time.Minute

	removedReason    = "the notifier is no longer in the config"
	supersededReason = "superseded by a later notification"
	withdrawnReason  = "the incident was acknowledged or silenced meanwhile, or had recovered"
)

// item is a notification in a queue.
type item struct {
	Notification
	stored   <-chan struct{}
	queuedAt time.Time
	attempts int
	sending  bool
	alone    bool // its batch was rejected, so it must go by itself to find the culprit
	kept     bool // it has been reported as given up, since its destination was removed
	// obsolete is the reason why it was withdrawn while it was being sent. It is not tried again.
	obsolete string
}

func (it *item) receipt(problem string) Receipt {
	return Receipt{
		NotificationID: it.ID, Destination: it.Destination, IncidentID: it.Incident.ID, Event: it.Event,
		At: time.Now().UTC(), Attempts: it.attempts, Ref: it.Ref, Error: problem, Fingerprint: it.Fingerprint,
	}
}

// lane is the pace and backoff of one sort of call. Updates have their own, so that they never hold up a page.
type lane struct {
	notBefore time.Time
	failures  int
}

// queue is one destination's backlog and its worker.
type queue struct {
	stop      context.CancelFunc
	onReceipt func(Receipt)
	logger    *slog.Logger
	peers     peers
	wake      chan struct{}

	mu             sync.Mutex
	destination    Destination
	items          []*item
	threads        map[string]thread // by incident
	removedAt      time.Time         // when the destination left the config, if it has
	pages, updates lane
	recent         map[Event][]time.Time // when the latest few of each event went out
	lost           []Notification        // see [Outbox.TakeGivenUp]
	draining       bool
	isCalling      bool
	status         DestinationStatus
}

func newQueue(d Destination, stop context.CancelFunc, onReceipt func(Receipt), logger *slog.Logger) *queue {
	return &queue{
		destination: d, stop: stop, onReceipt: onReceipt, logger: logger, wake: make(chan struct{}, 1),
		threads: map[string]thread{}, recent: map[Event][]time.Time{}, status: DestinationStatus{Name: d.Name},
	}
}

// change applies an edit under the lock and lets the worker look again.
func (q *queue) change(edit func()) {
	q.mu.Lock()
	edit()
	q.mu.Unlock()
	wakeup.Send(q.wake)
}

func (q *queue) drain() { q.change(func() { q.draining = true }) }

func (q *queue) log() *slog.Logger { return q.logger.With("notifier", q.destination.Name) }

func (q *queue) add(n Notification, stored <-chan struct{}) {
	q.change(func() {
		it := &item{Notification: n, stored: stored, queuedAt: time.Now()}
		it.Fingerprint = q.destination.Fingerprint
		q.push(it)
		if q.removed() {
			q.reportLoss()
		}
	})
}

func (q *queue) clearError() {
	q.status.LastError = ""
	q.status.FailingSince = time.Time{}
}

func (q *queue) push(newcomer *item) {
	// An update or a reminder that is still waiting says nothing that the newcomer does not.
	q.withdraw(supersededReason, func(it *item) bool {
		redundant := it.Event == Updated || it.Event == Reminder && newcomer.Event != Updated
		return redundant && it.Incident.ID == newcomer.Incident.ID
	})
	if len(q.items) >= queueBound {
		q.makeRoom()
	}
	q.items = append(q.items, newcomer)
}

// withdraw drops notifications that have nothing more to say. One that is in flight is dropped if that attempt fails.
func (q *queue) withdraw(reason string, chosen func(*item) bool) {
	q.giveUp(reason, func(it *item) bool {
		if !chosen(it) {
			return false
		}
		it.obsolete = reason
		return !it.sending
	})
}

// makeRoom drops the notifications of one incident: the first that is over, or else the oldest.
func (q *queue) makeRoom() {
	resolution := slices.IndexFunc(q.items, func(it *item) bool { return it.Event == Resolved })
	dropped := q.items[max(0, resolution)].Incident.ID
	q.log().Error("the queue is full; dropping an incident's notifications", "incident", dropped)
	q.giveUp("the queue was full", func(it *item) bool { return it.Incident.ID == dropped && !it.sending })
}

func (q *queue) giveUp(reason string, chosen func(*item) bool) {
	q.items = slices.DeleteFunc(q.items, func(it *item) bool {
		if !chosen(it) {
			return false
		}
		if reason != supersededReason && reason != withdrawnReason && !it.kept {
			q.status.GivenUp++
			q.noteLost(it)
		}
		q.noteEnd(it)
		if it.Durable() {
			q.onReceipt(it.receipt(reason))
		}
		return true
	})
}

// noteLost keeps a notification that is given up, if other services may count on it.
func (q *queue) noteLost(it *item) {
	tellsOfMembers := it.Event == Opened || len(it.Members) > 0 && (it.Event == Joined || it.Event == Escalated)
	if tellsOfMembers && q.destination.groups() && it.Incident.Kind == Availability && len(q.lost) < queueBound {
		q.lost = append(q.lost, it.Notification)
	}
}

func (q *queue) report() DestinationStatus {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.removed() {
		return q.status
	}
	// Only a delivery clears an error, and an empty queue makes none. So there the error expires instead.
	if len(q.items) == 0 && time.Since(q.pages.notBefore) > faultMemory && time.Since(q.updates.notBefore) > faultMemory {
		q.clearError()
		q.status.Permanent = false
		q.pages.failures = 0
	}
	status := q.status
	status.Queued = len(q.items)
	status.Recipient = q.destination.Recipient
	status.BreakerOpen = q.pages.failures >= breakerFailures
	return status
}

func (q *queue) work(ctx context.Context) {
	for ctx.Err() == nil {
		q.mu.Lock()
		batch, lookAgain := q.pick(time.Now())
		backingOff := len(batch) == 0 && !q.status.FailingSince.IsZero()
		finished := q.draining && (len(q.items) == 0 || q.removed() || backingOff || len(batch) == 0 && q.isBarred())
		q.mu.Unlock()
		if finished {
			return
		}
		if len(batch) > 0 {
			q.send(ctx, batch)
			continue
		}
		var due <-chan time.Time
		if !lookAgain.IsZero() {
			due = time.After(time.Until(lookAgain))
		}
		select {
		case <-due:
		case <-q.wake:
		case <-ctx.Done():
		}
	}
}

func (q *queue) send(ctx context.Context, batch []*item) {
	if last := batch[len(batch)-1]; last.stored != nil {
		select {
		case <-last.stored:
		case <-time.After(time.Until(last.queuedAt.Add(longestDiskWait))):
		}
	}
	q.awaitShare(ctx, batch)
	q.mu.Lock()
	d := q.destination
	if q.removed() || !q.mayStillSend(batch) { // either may have changed during the wait
		for _, it := range batch {
			it.sending = false
		}
		q.mu.Unlock()
		return
	}
	notifications := make([]Notification, len(batch))
	for i, it := range batch {
		it.attempts++
		it.Ref = q.threads[it.Incident.ID].Ref
		notifications[i] = it.Notification
	}
	q.isCalling = true
	q.mu.Unlock()

	refs, err := call(ctx, d, notifications)

	q.mu.Lock()
	defer q.mu.Unlock()
	q.isCalling = false
	for _, it := range batch {
		it.sending = false
		it.MaybeSent = true
	}
	if err == nil {
		q.delivered(batch, refs)
		return
	}
	if ctx.Err() == nil && !q.removed() {
		q.failed(batch, err)
	}
	for _, it := range batch {
		if it.obsolete != "" {
			q.giveUp(it.obsolete, func(other *item) bool { return other == it })
		}
	}
}

func call(ctx context.Context, d Destination, batch []Notification) (refs []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(d.Timeout, 10*time.Second))
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the notifier panicked: %v", cause)
		}
	}()
	return d.Notifier.Notify(ctx, batch)
}

func (q *queue) laneOf(it *item) *lane {
	if it.Event == Updated {
		return &q.updates
	}
	return &q.pages
}

func (q *queue) delivered(batch []*item, refs []string) {
	now := time.Now()
	event := batch[0].Event
	*q.laneOf(batch[0]) = lane{notBefore: now.Add(q.destination.Pace)}
	q.recent[event] = append(q.recent[event], now)
	if len(q.recent[event]) > floodFrom {
		q.recent[event] = q.recent[event][1:]
	}
	if !q.status.FailingSince.IsZero() && q.pages.failures == 0 {
		q.log().Info("delivery works again")
		q.clearError()
		q.status.Permanent = false
	}
	q.items = slices.DeleteFunc(q.items, func(it *item) bool { return slices.Contains(batch, it) })
	for i, it := range batch {
		replaced := i < len(refs) && refs[i] != "" && refs[i] != it.Ref
		if replaced {
			it.Ref = refs[i]
		}
		if event != Updated {
			q.status.Delivered++
		}
		if it.Durable() || replaced {
			receipt := it.receipt("")
			q.remember(receipt)
			q.onReceipt(receipt)
		}
		if event == Opened && it.Ref != "" && !replaced {
			q.refreshReopened(it)
		}
	}
}

func (q *queue) failed(batch []*item, err error) {
	failure, ok := errors.AsType[*DeliveryError](err)
	if !ok {
		failure = &DeliveryError{Err: err}
	}
	now := time.Now()
	l := q.laneOf(batch[0])
	l.failures++
	longest := cmp.Or(q.destination.LongestBackoff, 15*time.Second)
	backoff := min(longest, firstBackoff<<min(l.failures-1, 16))
	if failure.Permanent || l.failures >= breakerFailures {
		backoff = longest
	}
	// Jitter comes on top of Retry-After too, or every client that was told the same time would come back together.
	l.notBefore = now.Add(max(backoff/2, failure.RetryAfter, q.destination.Pace) + rand.N(backoff/2+1))

	q.status.Errors++
	if q.status.FailingSince.IsZero() {
		q.status.FailingSince = now
	}
	permanent := failure.Permanent || failure.Rejected && len(batch) == 1
	if permanent && q.status.LastError != err.Error() {
		q.log().Error("delivery was refused", "error", err)
	} else if q.status.LastError == "" {
		q.log().Warn("delivery failed; will retry", "error", err)
	}
	q.status.LastError = err.Error()
	q.status.Permanent = q.status.Permanent || permanent
	if !failure.Rejected {
		return
	}
	for _, it := range batch {
		it.alone = true
	}
	q.giveUp(err.Error(), func(it *item) bool { return len(batch) == 1 && it == batch[0] })
}
