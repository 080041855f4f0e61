// Package lease lets one of several hubs do what only one may, by compare-and-swap on one key of a bucket.
//
// No clocks are compared. The holder counts from just before its latest confirmed write, and another hub from just after it
// first saw that write. The holder's time is much the shorter, so it has stopped before the other may start.
package lease

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

const (
	// HoldFor is how long a holder relies on a renewal.
	HoldFor = 10 * time.Second
	// TakeAfter is how long a lease must go without renewal before another hub takes it. It is longer than HoldFor by the time
	// that a call to a notifier may take. A holder that is back within it keeps the lease.
	TakeAfter = 20 * time.Second
	// firstAfter is how long a newcomer waits for a lease that it has never seen. If the bucket has just been lost, the holder
	// has put the lease back by then.
	firstAfter = 3 * time.Second

	renewEvery  = time.Second
	callTimeout = 2 * time.Second
)

// Claim is the value of the key.
type Claim struct {
	// Holder names a process. Tenure is new whenever another may have had the lease in between.
	Holder string `json:"holder"`
	Tenure string `json:"tenure"`
	// Renewal tells one write from the next, even in a bucket whose revisions have started again.
	Renewal  uint64 `json:"renewal"`
	Released bool   `json:"released,omitempty"`
}

// Read decodes a claim. One that cannot be read is nobody's, and runs out like any other.
func Read(value []byte) Claim {
	var c Claim
	if json.Unmarshal(value, &c) != nil {
		return Claim{}
	}
	return c
}

// Options says which lease, and for whom.
type Options struct {
	Bucket bus.Bucket
	Key    string
	// Holder must be unique to the process.
	Holder string
	// IsNewcomer says that the process has nothing from an earlier tenure, which could be out of date.
	IsNewcomer bool
	// Wanted says whether to take or keep the lease. It must not block.
	Wanted func() bool
	// BeforeRelease is called when the lease is no longer relied on, and before another may take it. It must return in seconds.
	BeforeRelease func()
	// Changed is called after each try. It must not block.
	Changed func()
}

// Lease is one hub's side of the lease. Its methods are safe for concurrent use.
type Lease struct {
	options Options
	nudge   chan struct{}
	grant   atomic.Pointer[grant]
	cutFor  atomic.Int64

	// The rest belongs to Run.
	claim    Claim  // the latest that was sent
	revision uint64 // of claim, or zero if that is not known to be the bucket's value
	seen     sighting
	everSeen bool
}

type grant struct {
	tenure string
	from   time.Time
}

// sighting is what the key has been since a time. A missing key has no revision.
type sighting struct {
	claim    Claim
	revision uint64
	since    time.Time
}

// New returns a lease that is not held.
func New(options Options) *Lease { return &Lease{options: options, nudge: make(chan struct{}, 1)} }

// Tenure is empty unless the lease may be relied on at this instant. It needs no goroutine to have run, so it is right
// straight after a freeze.
func (l *Lease) Tenure() string {
	g := l.grant.Load()
	// The monotonic clock stands still while a machine sleeps, and the wall clock can be set back. Either may end the lease.
	if g == nil || time.Since(g.from) >= HoldFor || time.Since(g.from.Round(0)) >= HoldFor {
		return ""
	}
	return g.tenure
}

// CutFor is how long the bucket has not answered. Time in which the process did not run does not count.
func (l *Lease) CutFor() time.Duration { return time.Duration(l.cutFor.Load()) }

// Nudge asks for a try at once, as when the lease has been released.
func (l *Lease) Nudge() { wakeup.Send(l.nudge) }

// Run takes and renews the lease until ctx ends, and then releases it.
func (l *Lease) Run(ctx context.Context) {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	lastTry := time.Now()
	for ctx.Err() == nil {
		// A renewal that is broken off may still be written, and the release must come after it.
		if err := l.try(context.WithoutCancel(ctx)); err == nil || errors.Is(err, bus.ErrConflict) {
			l.cutFor.Store(0)
		} else {
			l.cutFor.Add(int64(min(time.Since(lastTry), 2*callTimeout)))
		}
		lastTry = time.Now()
		l.options.Changed()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-l.nudge:
		}
	}
	if l.Tenure() != "" {
		_ = l.release(context.WithoutCancel(ctx), l.revision) // otherwise it runs out
	}
}

func (l *Lease) try(ctx context.Context) error {
	if l.revision != 0 && l.Tenure() != "" {
		if err := l.keep(ctx, l.revision); !errors.Is(err, bus.ErrConflict) {
			return err
		}
	}
	if err := l.look(ctx); err != nil {
		return err
	}
	isMissing := l.seen.revision == 0
	isOurs := l.seen.claim.Holder == l.options.Holder && !l.seen.claim.Released
	switch {
	case isOurs:
		l.claim.Tenure = l.seen.claim.Tenure
		return l.keep(ctx, l.seen.revision)
	case isMissing && l.Tenure() != "":
		return l.keep(ctx, 0)
	}
	l.grant.Store(nil)
	if !l.isFree() || !l.options.Wanted() {
		return nil
	}
	l.claim.Tenure = rand.Text()
	return l.renew(ctx, l.seen.revision)
}

// look may see an old value. Nothing comes of that, since a swap at an old revision fails.
func (l *Lease) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	entry, err := l.options.Bucket.Get(ctx, l.options.Key)
	if err != nil && !errors.Is(err, bus.ErrNoKey) {
		if l.seen.revision == 0 {
			l.seen = sighting{} // a key that is missing now and later may have been there in between
		}
		return err
	}
	found := sighting{since: time.Now()}
	if err == nil {
		found.claim, found.revision = Read(entry.Value), entry.Revision
		l.everSeen = true
	}
	if l.seen.since.IsZero() || found.claim != l.seen.claim || found.revision != l.seen.revision {
		l.seen = found
	}
	return nil
}

func (l *Lease) isFree() bool {
	patience := TakeAfter
	if l.options.IsNewcomer && !l.everSeen {
		patience = firstAfter
	}
	return l.seen.claim.Released || time.Since(l.seen.since) >= patience
}

func (l *Lease) keep(ctx context.Context, revision uint64) error {
	if !l.options.Wanted() {
		return l.release(ctx, revision)
	}
	return l.renew(ctx, revision)
}

func (l *Lease) renew(ctx context.Context, revision uint64) error {
	from := time.Now()
	l.claim.Released = false
	err := l.write(ctx, revision)
	if err == nil {
		l.grant.Store(&grant{tenure: l.claim.Tenure, from: from})
	}
	return err
}

func (l *Lease) release(ctx context.Context, revision uint64) error {
	l.grant.Store(nil)
	l.options.BeforeRelease()
	l.claim.Released = true
	return l.write(ctx, revision)
}

func (l *Lease) write(ctx context.Context, revision uint64) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	l.claim.Holder = l.options.Holder
	l.claim.Renewal++
	l.revision = 0
	value, _ := json.Marshal(l.claim) // it has only strings and numbers
	written, err := l.options.Bucket.Swap(ctx, l.options.Key, value, revision)
	if err == nil {
		l.revision = written
		l.seen, l.everSeen = sighting{}, true
	}
	return err
}
