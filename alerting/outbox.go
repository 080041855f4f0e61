package alerting

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// OutboxOptions connects an Outbox to storage.
type OutboxOptions struct {
	// Unsent and Receipts carry on from before a restart. Only receipts with a Ref or a Fingerprint matter.
	Unsent   []Notification
	Receipts []Receipt
	// OnReceipt is called when a notification is delivered or given up. It must not block.
	OnReceipt func(Receipt)
	Logger    *slog.Logger

	// MaySend, if set, is asked before each attempt. A notification that it refuses waits. It must not block or call the outbox.
	MaySend func(Notification) bool
	// Shared, if set, returns a channel that is closed, or nil, once other hubs know of a notification. It waits a second for that.
	Shared func(Notification) <-chan struct{}
}

// Outbox delivers notifications at least once, in order for each incident. Each destination has its own queue and
// goroutine, so one that hangs delays no other. Its methods are safe for concurrent use.
type Outbox struct {
	onReceipt func(Receipt)
	logger    *slog.Logger
	peers     peers
	ctx       context.Context
	cancel    context.CancelFunc
	workers   sync.WaitGroup

	mu sync.Mutex
	// queues has those of the destinations, in their order, and then those of destinations that have been removed.
	queues       []*queue
	destinations []Destination
	tidiedAt     time.Time
}

// NewOutbox starts delivering to the destinations. Call Close when done.
func NewOutbox(destinations []Destination, options OutboxOptions) *Outbox {
	o := &Outbox{onReceipt: options.OnReceipt, logger: options.Logger, peers: peers{options.MaySend, options.Shared}}
	if o.onReceipt == nil {
		o.onReceipt = func(Receipt) {}
	}
	if o.logger == nil {
		o.logger = slog.New(slog.DiscardHandler)
	}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	o.Configure(destinations)
	o.restore(options.Receipts, options.Unsent)
	return o
}

// restore hands stored receipts and notifications to the queues of their destinations, which may have been renamed.
func (o *Outbox) restore(receipts []Receipt, unsent []Notification) {
	o.mu.Lock()
	defer o.mu.Unlock()
	heardOf := map[string][]identity{} // by incident
	for _, r := range receipts {
		heardOf[r.IncidentID] = append(heardOf[r.IncidentID], r.identity())
	}
	for _, n := range unsent {
		heardOf[n.Incident.ID] = append(heardOf[n.Incident.ID], n.identity())
	}
	for incident, all := range heardOf {
		heardOf[incident] = distinct(all)
	}
	successorQueue := func(was identity, incident string) *queue {
		// Another address under the same name is an earlier address of this destination, and not another destination.
		others := slices.DeleteFunc(slices.Clone(heardOf[incident]), func(other identity) bool { return other.name == was.name })
		if d, found := was.successor(others, o.destinations); found {
			return o.queueFor(d.identity())
		}
		return o.queueFor(was)
	}
	// Each queue takes its share at once, so that its worker sees all of it.
	shares := map[*queue]backlog{}
	for _, r := range receipts {
		if r.Ref != "" {
			q := successorQueue(r.identity(), r.IncidentID)
			share := shares[q]
			share.receipts = append(share.receipts, r)
			shares[q] = share
		}
	}
	for _, n := range unsent {
		n.MaybeSent = true // the process may have died between sending it and noting that
		q := successorQueue(n.identity(), n.Incident.ID)
		share := shares[q]
		share.items = append(share.items, &item{Notification: n, queuedAt: time.Now()})
		shares[q] = share
	}
	for _, q := range o.queues {
		q.takeOver(shares[q])
	}
}

// Configure replaces the destinations. A queue follows its destination to a new name, by its Fingerprint, or to a new
// address, by its name. If the destination is gone, its notifications are reported as given up, but they are kept
// until an hour after their incident, and delivered if it comes back.
func (o *Outbox) Configure(destinations []Destination) {
	o.mu.Lock()
	defer o.mu.Unlock()
	former := identities(o.destinations)
	successors := map[identity][]*queue{}
	var removed []*queue
	for _, q := range o.queues {
		was := q.identity()
		d, found := was.successor(former, destinations)
		switch {
		case !found:
			q.markRemoved()
			removed = append(removed, q)
		case d.identity() == was:
			successors[was] = slices.Insert(successors[was], 0, q)
		default:
			successors[d.identity()] = append(successors[d.identity()], q)
		}
	}
	o.queues = nil
	o.destinations = slices.Clone(destinations)
	for _, d := range destinations {
		queues := successors[d.identity()]
		delete(successors, d.identity())
		if len(queues) == 0 {
			o.startQueue(d)
			continue
		}
		queues[0].reconfigure(d)
		for _, other := range queues[1:] {
			queues[0].takeOver(other.handOver())
		}
		o.queues = append(o.queues, queues[0])
	}
	o.queues = append(o.queues, removed...)
}

func (o *Outbox) startQueue(d Destination) *queue {
	ctx, stop := context.WithCancel(o.ctx)
	q := newQueue(d, stop, o.onReceipt, o.logger)
	q.peers = o.peers
	o.queues = append(o.queues, q)
	o.workers.Go(func() { q.work(ctx) })
	return q
}

// queueFor finds a destination's queue. A destination that is not in the config gets one too, which sends nothing.
func (o *Outbox) queueFor(to identity) *queue {
	for _, q := range o.queues {
		id := q.identity()
		if id == to || to.fingerprint == "" && id.name == to.name {
			return q
		}
	}
	q := o.startQueue(Destination{Name: to.name, Fingerprint: to.fingerprint})
	q.markRemoved()
	return q
}

// Add queues notifications and does not block. stored, if not nil, is closed once they are on disk. They wait for
// that briefly, so that a crash cannot forget what was announced, but a stuck disk does not stop them.
func (o *Outbox) Add(notifications []Notification, stored <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, n := range notifications {
		o.queueFor(n.identity()).add(n, stored)
	}
	o.tidy()
}

// Withdraw drops the queued reminders of those incidents that are acknowledged, silenced or between two episodes.
// Pass it the incidents of each [Changes], since not every destination is notified of an acknowledgement.
func (o *Outbox) Withdraw(incidents []Incident) {
	quiet := map[string]bool{}
	for _, i := range incidents {
		if !i.AcknowledgedAt.IsZero() || i.SuppressedBy != "" || i.Held() {
			quiet[i.ID] = true
		}
	}
	if len(quiet) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, q := range o.queues {
		q.change(func() {
			q.withdraw(withdrawnReason, func(it *item) bool { return it.Event == Reminder && quiet[it.Incident.ID] })
		})
	}
}

// TakeGivenUp returns the pages that have been given up since the last call, at destinations that take [Joined].
// Pass them to [Engine.NoteGivenUp] before each evaluation, or the services that share such a page go untold.
func (o *Outbox) TakeGivenUp() (lost []Notification) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, q := range o.queues {
		q.mu.Lock()
		lost = append(lost, q.lost...)
		q.lost = nil
		q.mu.Unlock()
	}
	return lost
}

// tidy forgets incidents that are long over, and removed destinations that are owed nothing more.
func (o *Outbox) tidy() {
	now := time.Now()
	if now.Sub(o.tidiedAt) < time.Minute {
		return
	}
	o.tidiedAt = now
	o.queues = slices.DeleteFunc(o.queues, func(q *queue) bool { return q.forgetOld(now) })
}

// Status reports on each destination, and then on those that were removed and have missed notifications.
func (o *Outbox) Status() []DestinationStatus {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tidy()
	statuses := make([]DestinationStatus, 0, len(o.queues))
	for _, q := range o.queues {
		status := q.report()
		if !status.Removed {
			statuses = append(statuses, status)
			continue
		}
		// A name is listed once, since it labels metrics.
		sameName := func(other DestinationStatus) bool { return other.Name == status.Name }
		if i := slices.IndexFunc(statuses, sameName); i >= 0 {
			statuses[i].GivenUp += status.GivenUp
		} else if status.LastError != "" {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// Close delivers what it can until ctx ends, and stops. It does not wait for a destination that is failing.
func (o *Outbox) Close(ctx context.Context) {
	o.mu.Lock()
	for _, q := range o.queues {
		q.drain()
	}
	o.mu.Unlock()
	defer context.AfterFunc(ctx, o.cancel)()
	o.workers.Wait()
	o.cancel()
}
