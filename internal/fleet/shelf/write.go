package shelf

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
)

const (
	callTimeout = 5 * time.Second
	// retryAfter is the wait after a fault. The one after a conflict is for a server that is behind.
	retryAfter         = time.Second
	retryConflictAfter = 10 * time.Millisecond
	sweepEvery         = time.Minute
)

// pending is a slot as it was when a call to the bucket began.
type pending struct {
	key      string
	document *document
	revision uint64
	listings int
}

// write shares what the bucket lacks, and removes what has expired.
func (s *Shelf[T]) write(ctx context.Context) {
	sweeps := time.NewTicker(sweepEvery)
	defer sweeps.Stop()
	for ctx.Err() == nil {
		p, found := s.nextUnshared()
		if !found {
			select {
			case <-s.unshared.ready:
			case <-sweeps.C:
				s.sweep(ctx)
			case <-ctx.Done():
			}
			continue
		}
		if wait := s.share(ctx, p); wait > 0 {
			select {
			case <-time.After(wait):
			case <-sweeps.C:
				s.sweep(ctx)
			case <-ctx.Done():
			}
		}
	}
}

func (s *Shelf[T]) nextUnshared() (pending, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.listings > 0 {
		key, found := s.unshared.take()
		if !found {
			s.problem = nil
			break
		}
		if at := s.slots[key]; at != nil && !at.isShared && !at.isNewer {
			return pending{key, at.ours, at.revision, s.listings}, true
		}
	}
	return pending{}, false
}

// share makes one try, and returns how long to wait before the next.
func (s *Shelf[T]) share(ctx context.Context, p pending) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	data, _ := json.Marshal(p.document) // the body is valid JSON
	revision, err := s.options.Bucket.Swap(ctx, p.key, data, p.revision)
	isConflict := errors.Is(err, bus.ErrConflict)
	var theirs bus.Entry
	if isConflict {
		theirs, err = s.options.Bucket.Get(ctx, p.key)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.problem = nil
	at := s.slots[p.key]
	if at == nil {
		return 0
	}
	// After a listing, the answer may be from a bucket that is no more. After a change, it is old.
	isOvertaken := p.listings != s.listings || at.revision != p.revision
	switch {
	case err != nil && !errors.Is(err, bus.ErrNoKey):
		s.problem = fmt.Errorf("share the %s: %w", s.kind.Name, err)
		s.unshared.add(p.key)
		return retryAfter
	case isOvertaken:
		s.unshared.add(p.key)
	case err != nil:
		s.takeAbsence(p.key, at)
	case isConflict:
		s.take(theirs, false)
	default:
		at.revision = revision
		s.setShared(p.key, at, at.ours.equals(p.document))
	}
	if isConflict {
		return retryConflictAfter
	}
	return 0
}

// sweep removes what has expired. It stops at the first fault, since the next sweep will do.
func (s *Shelf[T]) sweep(ctx context.Context) {
	for _, p := range s.expired() {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		err := s.options.Bucket.Delete(call, p.key, p.revision)
		cancel()
		if errors.Is(err, bus.ErrConflict) {
			continue
		}
		if err != nil && !errors.Is(err, bus.ErrNoKey) {
			return
		}
		s.mu.Lock()
		if at := s.slots[p.key]; at != nil && at.ours == p.document {
			s.forget(p.key, at)
		}
		s.mu.Unlock()
	}
}

// expired forgets the expired documents that this probe need not remove from the bucket, and returns the others.
func (s *Shelf[T]) expired() []pending {
	s.mu.Lock()
	defer s.mu.Unlock()
	var expired []pending
	now := time.Now()
	for key, at := range s.slots {
		switch {
		case at.ours == nil || at.isNewer || !at.ours.isExpired(now):
		case s.options.ReadOnly || at.revision == 0 && (s.listings > 0 || !at.ours.isDeletion()):
			s.forget(key, at)
		case at.isShared:
			expired = append(expired, pending{key: key, document: at.ours, revision: at.revision})
		}
	}
	return expired
}
