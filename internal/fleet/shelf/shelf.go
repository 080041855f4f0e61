// Package shelf shares typed documents among the probes of a fleet, through a bucket.
//
// Each probe has its own copy of every document of a kind, and works with that. Whenever its copy and the bucket's differ, it
// joins the two, and writes the result back with compare-and-swap. That one rule covers a conflict, a cut, a restart and a
// bucket that was lost. A deletion is a version like any other, so an older copy cannot bring a document back.
package shelf

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
)

// Options says where a shelf keeps its documents.
type Options struct {
	Bucket bus.Bucket
	// ReadOnly is for a probe that only follows. It must not call Put, Offer or Delete.
	ReadOnly bool
	// Keep, if set, stores this probe's copy of a document, or removes it when data is nil. It must not block.
	// Without it, a deletion that was not yet shared is forgotten in a restart.
	Keep func(key string, data []byte)
	// Kept is what Keep had stored. Keys of other kinds are ignored.
	Kept   map[string][]byte
	Logger *slog.Logger
}

// Change is news of a document.
type Change[T any] struct {
	ID      string
	Value   T
	Deleted bool
}

// Shelf has the documents of one kind. It is safe for concurrent use, and no method but Run waits for the bus.
type Shelf[T any] struct {
	kind    Kind[T]
	options Options

	mu    sync.Mutex
	slots map[string]*slot // by key
	// bucket names the bucket that was last listed, and listings counts how often that has happened.
	bucket   string
	listings int
	unshared *queue // the keys to write
	news     *queue // the keys to tell the follower of
	caughtUp chan struct{}
	problem  error
	refusal  error
	// refusedAt is when a document was last refused.
	refusedAt time.Time
}

// slot is what is known of one key.
type slot struct {
	ours *document // nil if only the bucket has something, which cannot be read
	// revision is the bucket's, and zero if it lacks the key.
	revision uint64
	// seenIn names the bucket in which a watch has shown ours.
	seenIn   string
	isShared bool
	// isNewer says that the bucket has a document of a higher version.
	isNewer bool
	// shared is made when somebody may wait for it.
	shared chan struct{}
}

// kept is a slot as it outlasts a restart.
type kept struct {
	Document *document `json:"document"`
	SeenIn   string    `json:"seen_in,omitempty"`
}

// New returns a shelf, which takes documents at once, and shares them while [Shelf.Run] runs.
func New[T any](kind Kind[T], options Options) *Shelf[T] {
	kind.RememberDeletions = cmp.Or(kind.RememberDeletions, 7*24*time.Hour)
	kind.Limit = cmp.Or(kind.Limit, 10_000)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Shelf[T]{
		kind: kind, options: options,
		slots: map[string]*slot{}, unshared: newQueue(), news: newQueue(), caughtUp: make(chan struct{}),
	}
	for key, data := range options.Kept {
		var k kept
		if strings.HasPrefix(key, kind.Name+".") && json.Unmarshal(data, &k) == nil && s.isReadable(key, k.Document) {
			s.slots[key] = &slot{ours: k.Document, seenIn: k.SeenIn}
			s.news.add(key)
		}
	}
	s.options.Kept = nil
	return s
}

// Run shares and follows documents until ctx ends.
//
// adopt, which may be nil, gets the kept documents, and then each one that another probe or a merge has changed. It is called
// from one goroutine, may call the shelf, and must not mind a repeat. Versions that come in quick succession may be skipped.
func (s *Shelf[T]) Run(ctx context.Context, adopt func(Change[T])) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		s.options.Bucket.Watch(ctx, s.kind.Name+".", bus.Watcher{All: s.takeAll, Changed: s.takeChange})
	})
	running.Go(func() { s.write(ctx) })
	s.tell(ctx, adopt)
}

// CaughtUp is closed once the follower has been given all that the bucket had when it was first reached.
func (s *Shelf[T]) CaughtUp() <-chan struct{} { return s.caughtUp }

// Put makes value the newest version of a document. The channel is closed when the bucket has it, or what it was merged into
// or replaced by. It stays open if the document is refused, which [Shelf.Problem] then explains.
func (s *Shelf[T]) Put(id string, value T) <-chan struct{} {
	d, err := s.kind.encode(validText(id), value, 0)
	return s.change(d, err, true)
}

// Offer is Put for what the probe had before it started. It counts as a version from changedAt, which may be zero,
// and so gives way to a later one or a later deletion. The follower is told if it does.
func (s *Shelf[T]) Offer(id string, value T, changedAt time.Time) <-chan struct{} {
	d, err := s.kind.encode(validText(id), value, max(changedAt.UnixMicro(), 0))
	return s.change(d, err, false)
}

// Delete removes a document everywhere. Its channel is like that of Put.
func (s *Shelf[T]) Delete(id string) <-chan struct{} {
	return s.change(&document{Version: s.kind.Version, ID: validText(id), Expires: time.Now().Add(s.kind.RememberDeletions)}, nil, true)
}

// validText returns an id as JSON will carry it.
func validText(id string) string { return strings.ToValidUTF8(id, "\uFFFD") }

func (s *Shelf[T]) change(d *document, err error, isNewest bool) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		return s.refuse(err)
	}
	key := s.kind.key(d.ID)
	at := s.slots[key]
	if at == nil {
		if len(s.slots) >= s.kind.Limit {
			return s.refuse(fmt.Errorf("there are %d already, which is the limit", len(s.slots)))
		}
		at = &slot{}
		s.slots[key] = at
	}
	if isNewest {
		d.Stamp = time.Now().UnixMicro()
		if at.ours != nil {
			d.Stamp = max(d.Stamp, at.ours.Stamp+1)
		}
	}
	joined := s.kind.join(at.ours, d)
	if !joined.saysTheSameAs(d) {
		s.news.add(key)
	}
	// Until the bucket has been listed, it may have a version that this one must beat even though it repeats ours.
	if !joined.saysTheSameAs(at.ours) || isNewest && !at.isShared {
		at.ours = joined
		at.seenIn = ""
		s.keep(key, at)
		s.setShared(key, at, false)
	}
	if at.shared == nil {
		at.shared = make(chan struct{})
	}
	shared := at.shared
	if at.isShared {
		at.release()
	}
	return shared
}

func (s *Shelf[T]) refuse(why error) <-chan struct{} {
	if time.Since(s.refusedAt) > time.Minute {
		s.options.Logger.Error("a document is not shared with the fleet", "kind", s.kind.Name, "error", why)
		s.refusedAt = time.Now()
	}
	s.refusal = fmt.Errorf("one of the %s is not shared: %w", s.kind.Name, why)
	return make(chan struct{})
}

// Get returns this probe's copy of a document.
func (s *Shelf[T]) Get(id string) (value T, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.slots[s.kind.key(validText(id))]
	if at == nil || at.ours == nil || at.ours.isDeletion() {
		return value, false
	}
	value, err := s.kind.decode(at.ours)
	return value, err == nil
}

// All returns this probe's copies, by id.
func (s *Shelf[T]) All() map[string]T {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[string]T{}
	for _, at := range s.slots {
		if at.ours != nil && !at.ours.isDeletion() {
			all[at.ours.ID], _ = s.kind.decode(at.ours)
		}
	}
	return all
}

// Problem says why the latest write failed, or why a document was refused in the last ten minutes. Otherwise it is nil.
func (s *Shelf[T]) Problem() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.problem == nil && time.Since(s.refusedAt) < 10*time.Minute {
		return s.refusal
	}
	return s.problem
}

func (s *Shelf[T]) setShared(key string, at *slot, isShared bool) {
	at.isShared = isShared
	switch {
	case isShared:
		at.release()
	case at.isNewer:
		s.refuse(errNewer)
	case !s.options.ReadOnly:
		s.unshared.add(key)
	}
}

func (at *slot) release() {
	if at.shared != nil {
		close(at.shared)
		at.shared = nil
	}
}

func (s *Shelf[T]) keep(key string, at *slot) {
	if s.options.Keep != nil {
		data, _ := json.Marshal(kept{Document: at.ours, SeenIn: at.seenIn}) // the body is valid JSON
		s.options.Keep(key, data)
	}
}

func (s *Shelf[T]) forget(key string, at *slot) {
	at.release()
	delete(s.slots, key)
	if s.options.Keep != nil {
		s.options.Keep(key, nil)
	}
}
