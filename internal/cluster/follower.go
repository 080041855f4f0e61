package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

// Following says what a [Follower] follows. T is a struct with the JSON fields that the caller needs.
type Following[T any] struct {
	Query
	// StaleAfter, if set, is how soon a watch that hangs, or whose permission is gone, must show in [State.Err].
	// It costs each namespace one request in a little less than that time. Without it, that may take ten minutes.
	StaleAfter time.Duration
	// Eager proves contact up to three times as often, so that a short outage does not show. It spends no more requests on
	// that than a hundred namespaces cost anyway.
	Eager bool
	// Changed is called after each change of an object or of a state's Whole or Err. It may read the follower, and
	// must not block. Calls for different namespaces may overlap.
	Changed func(Change[T])
}

// Change is one object that was added (no Before), changed, or deleted (no After).
// With neither, anything in the namespace may have changed, and so may its state.
type Change[T any] struct {
	Namespace     string // as it was given to SetNamespaces
	Before, After *T
}

// State says how far a follower's objects can be trusted.
type State struct {
	// Whole is set once a list has been read to its end, or the kind is known not to be installed. It stays set while
	// contact is lost: the objects are then the last that were seen.
	Whole bool
	// ProvenAt is when the objects were last known to be up to date.
	ProvenAt time.Time
	// Err is why they may be out of date now. A failure that is mended in time does not show.
	// With [ErrNotInstalled] there are no objects, and the follower takes up the kind once it is installed.
	Err error
	// Panic is set if a panic is the reason for Err.
	Panic *panics.Panic
}

// View is what a follower knows at one moment.
type View[T any] struct {
	State
	// Objects are in the order of their namespaces and names. The caller must not change what they refer to.
	Objects []T
	// Unreadable has the objects that do not fit T, by NAMESPACE/NAME.
	Unreadable map[string]error
}

// Follower keeps a copy of some objects: in each namespace it lists them, and then watches them.
// Its methods are safe for concurrent use.
type Follower[T any] struct {
	cluster *Cluster
	what    Following[T]
	retries retries
	added   chan struct{} // holds a value while there are streams for Run to start

	mu      sync.Mutex
	streams map[string]*stream[T] // by namespace
}

// NewFollower returns a follower of no namespace. It sends nothing before Run.
func NewFollower[T any](c *Cluster, what Following[T]) *Follower[T] {
	if what.Changed == nil {
		what.Changed = func(Change[T]) {}
	}
	return &Follower[T]{cluster: c, what: what, added: make(chan struct{}, 1), streams: map[string]*stream[T]{}}
}

// SetNamespaces says where to follow: in some namespaces, or in [AllNamespaces]. It leaves alone those that stay.
func (f *Follower[T]) SetNamespaces(namespaces ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	former := f.streams
	f.streams = make(map[string]*stream[T], len(namespaces))
	for _, namespace := range namespaces {
		f.streams[namespace] = former[namespace]
		if former[namespace] == nil {
			f.streams[namespace] = &stream[T]{follower: f, namespace: namespace}
		}
	}
	for namespace, s := range former {
		if f.streams[namespace] == nil && s.stop != nil {
			s.stop()
		}
	}
	wakeup.Send(f.added)
}

// Run follows until ctx ends. It is called once.
func (f *Follower[T]) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		select {
		case <-f.added:
			f.startAdded(ctx, &running)
		case <-ctx.Done():
			return
		}
	}
}

func (f *Follower[T]) startAdded(ctx context.Context, running *sync.WaitGroup) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.streams {
		if s.stop == nil {
			own, stop := context.WithCancel(ctx) //nolint:gosec // SetNamespaces calls stop, and ctx ends the rest
			s.stop = stop
			running.Go(func() { s.run(own) })
		}
	}
}

// roundWithin is how long a watch is to last, given the longest that StaleAfter allows.
func (f *Follower[T]) roundWithin(longest time.Duration) time.Duration {
	if !f.what.Eager {
		return longest
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return min(longest, max(f.what.StaleAfter/3, longest*time.Duration(len(f.streams))/100))
}

// In returns the view of one of the namespaces that were given to SetNamespaces.
func (f *Follower[T]) In(namespace string) View[T] {
	f.mu.Lock()
	s := f.streams[namespace]
	f.mu.Unlock()
	if s == nil {
		return View[T]{}
	}
	return s.view()
}

// All returns the view of all namespaces together. It is whole if each is, and has the oldest proof and the first error.
func (f *Follower[T]) All() View[T] {
	f.mu.Lock()
	namespaces := slices.Sorted(maps.Keys(f.streams))
	f.mu.Unlock()
	all := View[T]{State: State{Whole: true, ProvenAt: time.Now()}, Unreadable: map[string]error{}}
	for _, namespace := range namespaces {
		one := f.In(namespace)
		all.Objects = append(all.Objects, one.Objects...)
		maps.Copy(all.Unreadable, one.Unreadable)
		all.Whole = all.Whole && one.Whole
		if one.ProvenAt.Before(all.ProvenAt) {
			all.ProvenAt = one.ProvenAt
		}
		if all.Err == nil {
			all.Err, all.Panic = one.Err, one.Panic
		}
	}
	return all
}
