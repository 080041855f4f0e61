// Package standby lets several hubs act as one. The holder of the lease decides and notifies, and keeps a docket of each
// incident in the Hubs bucket. The others adopt the dockets, so that any of them can carry on.
//
// Only the holder writes dockets, each by compare-and-swap. A hub that knows something that a docket lacks, such as an
// acknowledgement, or a page that it sent before it was cut off, puts an offer beside it, which the holder merges.
//
// One watch follows the lease and the dockets, in the order in which they were written. So a hub that has seen its own claim
// has seen all that the former holder shared.
package standby

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/lease"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/store"
)

// The keys in the bucket.
const (
	prefix       = "duty."
	leaseKey     = prefix + "lease"
	docketPrefix = prefix + "incident."
	offerPrefix  = prefix + "offer."
	hubPrefix    = prefix + "hub."
)

const (
	callTimeout = 2 * time.Second
	// A hub that has been cut off for owedAfter sends the pages that it had decided on, since nobody else is known to.
	// After owedFor they are too old for that, and the agents have long been paging by themselves.
	owedAfter, owedFor = 15 * time.Second, 5 * time.Minute
)

// Options connects a hub to the others.
type Options struct {
	Bucket bus.Bucket
	// Name is what people know the hub by, and Path is that of its database. Together they tell a hub that has started again
	// from another. Only the warning about a silent hub depends on that.
	Name, Path string
	// Stored is what the hub had before it started. None of it is sent unless the holder of the lease finds that it is owed.
	Stored store.State
	Store  *store.Store
	Logger *slog.Logger
}

// Parts are the parts of a hub that a Hub drives. The functions must not block.
type Parts struct {
	Outbox *alerting.Outbox
	// Hurry asks for an evaluation.
	Hurry func()
	// Fitness says how well the hub can judge. Its notifiers are looked at here.
	Fitness func() Fitness
}

// Hub is one hub's part among several. It implements evaluator.Peers, and is safe for concurrent use.
type Hub struct {
	options Options
	parts   Parts
	// boot names this process.
	boot  string
	lease *lease.Lease
	wake  chan struct{}
	// deciding is the tenure for which the engine has taken over, and empty while it stands by.
	deciding     atomic.Pointer[string]
	wasNotifying atomic.Bool

	// The outbox calls in with its own locks held, so it is never called while mu is.
	mu      sync.Mutex
	records map[string]*record // by incident
	// news has the records whose docket another hub has written, and unwritten those with something to share.
	news, unwritten map[string]*record
	offers          map[string]*offer // by key
	spoiled         map[string]uint64 // the revisions of the values that the holder is to remove, by key
	changes         uint64            // counts the changes to records
	// claim is the lease as the watch last showed it. tenure is that in which this hub wrote, until another's is seen.
	claim  lease.Claim
	tenure string
	// bucket names the bucket that was last listed, and listings counts how often that has happened.
	bucket     string
	listings   int
	aloneSince time.Time
	// writeProblem is why writes have failed since writeFailsSince.
	writeProblem    error
	writeFailsSince time.Time
	roster          roster
}

// New returns a hub that stands by.
func New(options Options) *Hub {
	h := &Hub{
		options: options, boot: rand.Text(), wake: make(chan struct{}, 1),
		records: map[string]*record{}, news: map[string]*record{}, unwritten: map[string]*record{}, offers: map[string]*offer{},
		spoiled: map[string]uint64{},
		roster: roster{
			others: map[string]*peer{}, own: beat{Name: options.Name, Path: options.Path},
			isNew: len(options.Stored.Memory.LastRuns) == 0 && len(options.Stored.Memory.Open) == 0,
		},
	}
	h.deciding.Store(new(string))
	h.lease = lease.New(lease.Options{
		Bucket: options.Bucket, Key: leaseKey, Holder: h.boot,
		IsNewcomer: len(options.Stored.Memory.Open) == 0 && len(options.Stored.Unsent) == 0,
		Wanted:     h.wantsLease, BeforeRelease: h.finishWork, Changed: h.followLease,
	})
	h.recall(options.Stored)
	h.options.Stored = store.State{}
	return h
}

// Connect must be called before the first evaluation.
func (h *Hub) Connect(parts Parts) { h.parts = parts }

// Run does the hub's part until ctx ends. It then shares what is left, and hands the lease over.
func (h *Hub) Run(ctx context.Context) {
	sharing, stopSharing := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { h.options.Bucket.Watch(sharing, prefix, bus.Watcher{All: h.takeAll, Changed: h.takeChange}) })
	running.Go(func() { h.write(sharing) })
	running.Go(func() { h.beat(ctx) })
	h.lease.Run(ctx)
	h.awaitWrites(time.Second) // a standby may have an offer to make
	stopSharing()
	running.Wait()
}

// IsNotifying reports whether the hub holds the lease at this instant, and has taken over. It takes no lock.
func (h *Hub) IsNotifying() bool {
	tenure := h.lease.Tenure()
	return tenure != "" && tenure == *h.deciding.Load()
}

// MaySend is for [alerting.OutboxOptions].
func (h *Hub) MaySend(n alerting.Notification) bool {
	if h.IsNotifying() {
		return true
	}
	if h.lease.CutFor() < owedAfter {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	isOwn := !h.aloneSince.IsZero() && !n.At.Before(h.aloneSince)
	return isOwn || isPage(n.Event) && time.Since(n.At) < owedFor
}

func isPage(event alerting.Event) bool {
	return event == alerting.Opened || event == alerting.Escalated || event == alerting.Joined
}

// Shared is for [alerting.OutboxOptions].
func (h *Hub) Shared(n alerting.Notification) <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.records[n.Incident.ID]; r != nil && n.Durable() && h.IsNotifying() && !r.shared.has(n.ID) {
		return r.await()
	}
	return nil
}

// IsAlone reports whether the hub has been cut off for so long that it notifies of its own trouble.
func (h *Hub) IsAlone() bool { return h.lease.CutFor() >= wire.AloneAfter }

// followLease has the engine take over or stand by as soon as the lease says so.
func (h *Hub) followLease() {
	if h.lease.Tenure() != *h.deciding.Load() {
		h.parts.Hurry()
	}
	h.logDuty()
	wakeup.Send(h.wake) // a cut may have ended
}

func (h *Hub) logDuty() {
	isNotifying := h.IsNotifying()
	if h.wasNotifying.Swap(isNotifying) == isNotifying {
		return
	}
	if isNotifying {
		h.options.Logger.Info("this hub now notifies", "hub", h.options.Name)
	} else {
		h.options.Logger.Info("this hub no longer notifies", "hub", h.options.Name)
	}
}

// finishWork lets calls to notifiers end, and shares their receipts, so that the next holder does not repeat them.
func (h *Hub) finishWork() {
	h.logDuty()
	pollUntil(3*time.Second, func() bool { return !h.parts.Outbox.Internal(insider.Key{}).IsSending() })
	h.awaitWrites(2 * time.Second)
}

func (h *Hub) awaitWrites(patience time.Duration) {
	pollUntil(patience, func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, r := range h.unwritten {
			r.notBefore = time.Time{}
		}
		wakeup.Send(h.wake)
		return len(h.unwritten) == 0 || h.listings == 0 || h.lease.CutFor() > 0
	})
}

func pollUntil(patience time.Duration, isDone func() bool) {
	for deadline := time.Now().Add(patience); !isDone() && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
}
