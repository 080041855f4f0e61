package alerting

import (
	"context"
	"log/slog"
	"slices"
	"sync"
)

// OutboxOptions connects an Outbox to storage.
type OutboxOptions struct {
	// Unsent and Receipts carry on from before a restart. Only receipts with a Ref matter.
	Unsent   []Notification
	Receipts []Receipt
	// OnReceipt is called when a notification is delivered or given up. It must not block.
	OnReceipt func(Receipt)
	Logger    *slog.Logger
}

// Outbox delivers notifications at least once, in order for each incident. Each destination has its own queue and
// goroutine, so one that hangs delays no other. Its methods are safe for concurrent use.
type Outbox struct {
	onReceipt func(Receipt)
	logger    *slog.Logger
	ctx       context.Context
	cancel    context.CancelFunc
	workers   sync.WaitGroup

	mu     sync.Mutex
	queues []*queue
}

// NewOutbox starts delivering to the destinations. Call Close when done.
func NewOutbox(destinations []Destination, options OutboxOptions) *Outbox {
	o := &Outbox{onReceipt: options.OnReceipt, logger: options.Logger}
	if o.onReceipt == nil {
		o.onReceipt = func(Receipt) {}
	}
	if o.logger == nil {
		o.logger = slog.New(slog.DiscardHandler)
	}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	o.Configure(destinations)
	for _, r := range options.Receipts {
		if q := o.queueFor(r.Destination); q != nil && r.Ref != "" {
			q.remember(r.IncidentID, r.Ref)
		}
	}
	unsent := slices.Clone(options.Unsent)
	for i := range unsent {
		unsent[i].MaybeSent = true // the process may have died between sending it and noting that
	}
	o.Add(unsent, nil)
	return o
}

// Configure replaces the destinations. One that keeps its name keeps its queue, and is tried again at once.
func (o *Outbox) Configure(destinations []Destination) {
	o.mu.Lock()
	defer o.mu.Unlock()
	former := o.queues
	o.queues = nil
	for _, d := range destinations {
		i := slices.IndexFunc(former, func(q *queue) bool { return q.name == d.Name })
		if i >= 0 {
			former[i].reconfigure(d)
			o.queues, former = append(o.queues, former[i]), slices.Delete(former, i, i+1)
			continue
		}
		ctx, stop := context.WithCancel(o.ctx)
		q := newQueue(d, stop, o.onReceipt, o.logger.With("notifier", d.Name))
		o.queues = append(o.queues, q)
		o.workers.Go(func() { q.work(ctx) })
	}
	for _, q := range former {
		q.abandon()
	}
}

func (o *Outbox) queueFor(name string) *queue {
	o.mu.Lock()
	defer o.mu.Unlock()
	if i := slices.IndexFunc(o.queues, func(q *queue) bool { return q.name == name }); i >= 0 {
		return o.queues[i]
	}
	return nil
}

// Add queues notifications and does not block. stored, if not nil, is closed once they are on disk. They wait for
// that briefly, so that a crash cannot forget what was announced, but a stuck disk does not stop them.
func (o *Outbox) Add(notifications []Notification, stored <-chan struct{}) {
	for _, n := range notifications {
		if q := o.queueFor(n.Destination); q != nil {
			q.add(n, stored)
		} else {
			o.onReceipt((&item{Notification: n}).receipt(removedReason))
		}
	}
}

// Status reports on each destination.
func (o *Outbox) Status() []DestinationStatus {
	o.mu.Lock()
	defer o.mu.Unlock()
	statuses := make([]DestinationStatus, len(o.queues))
	for i, q := range o.queues {
		statuses[i] = q.report()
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
