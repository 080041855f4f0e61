package shelf

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
)

var errNewer = errors.New("a newer release of probe has written it; upgrade this one")

func (s *Shelf[T]) takeAll(bucket string, entries []bus.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bucket = bucket
	s.listings++
	listed := make(map[string]bool, len(entries))
	for _, e := range entries {
		listed[e.Key] = true
		s.take(e, true)
	}
	for key, at := range s.slots {
		if listed[key] {
			continue
		}
		if s.wasDeletedLongAgo(at) {
			at.ours = &document{Version: s.kind.Version, ID: at.ours.ID, Stamp: at.ours.Stamp + 1, Expires: time.Now().Add(time.Minute)}
			at.revision = 0
			s.keep(key, at)
			s.setShared(key, at, true)
			s.news.add(key)
			continue
		}
		s.takeAbsence(key, at)
	}
	s.news.wake()
	s.unshared.wake()
}

// wasDeletedLongAgo reports whether a document that the bucket lacks was deleted while this probe was away, and the deletion
// forgotten since. A younger document can only be missing because the server that answered is behind.
func (s *Shelf[T]) wasDeletedLongAgo(at *slot) bool {
	if at.ours == nil || at.ours.isDeletion() || at.ours.isExpired(time.Now()) {
		return false
	}
	return at.seenIn != "" && at.seenIn == s.bucket && time.Since(time.UnixMicro(at.ours.Stamp)) > s.kind.RememberDeletions
}

func (s *Shelf[T]) takeChange(e bus.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.slots[e.Key]
	switch {
	case at != nil && e.Revision < at.revision: // this probe has written since
	case !e.Deleted:
		s.take(e, true)
	case at == nil:
	case at.ours != nil && at.ours.isDeletion() && at.isShared:
		s.forget(e.Key, at)
	default:
		s.takeAbsence(e.Key, at)
	}
}

// takeAbsence puts a document back that the bucket lacks, if it is still of use.
func (s *Shelf[T]) takeAbsence(key string, at *slot) {
	at.revision = 0
	at.isNewer = false
	if at.ours == nil || at.ours.isExpired(time.Now()) {
		s.forget(key, at)
		return
	}
	s.setShared(key, at, false)
}

// take joins the bucket's version of a document with ours.
func (s *Shelf[T]) take(e bus.Entry, isFromWatch bool) {
	at := s.slots[e.Key]
	if at == nil {
		at = &slot{}
		s.slots[e.Key] = at
	}
	at.revision = e.Revision
	var theirs *document
	err := json.Unmarshal(e.Value, &theirs)
	at.isNewer = theirs != nil && theirs.Version > s.kind.Version
	if at.isNewer {
		s.refuse(errNewer)
		return
	}
	if err != nil || !s.isReadable(e.Key, theirs) {
		s.options.Logger.Warn("the fleet has a document that cannot be read", "key", e.Key)
		if at.ours != nil {
			s.setShared(e.Key, at, false)
		}
		return
	}

	before, seenBefore := at.ours, at.seenIn
	at.ours = s.kind.join(before, theirs)
	isShared := at.ours.equals(theirs)
	at.seenIn = ""
	if isShared && isFromWatch {
		at.seenIn = s.bucket
	}
	if !at.ours.equals(before) || at.seenIn != seenBefore {
		s.keep(e.Key, at)
	}
	if !at.ours.saysTheSameAs(before) {
		s.news.add(e.Key)
	}
	s.setShared(e.Key, at, isShared)
}

func (s *Shelf[T]) isReadable(key string, d *document) bool {
	if d == nil || d.Version > s.kind.Version || s.kind.key(d.ID) != key {
		return false
	}
	_, err := s.kind.decode(d)
	return err == nil
}

// tell gives the follower its news, outside the lock.
func (s *Shelf[T]) tell(ctx context.Context, adopt func(Change[T])) {
	for ctx.Err() == nil {
		key, d := s.nextNews()
		if d == nil {
			select {
			case <-s.news.ready:
			case <-ctx.Done():
			}
			continue
		}
		if adopt == nil {
			continue
		}
		value, _ := s.kind.decode(d)
		adopt(Change[T]{ID: d.ID, Value: value, Deleted: d.isDeletion()})

		// If the probe has put a version meanwhile, the follower may just have replaced it with this older one.
		s.mu.Lock()
		if at := s.slots[key]; at != nil && !d.saysTheSameAs(at.ours) {
			s.news.add(key)
		}
		s.mu.Unlock()
	}
}

func (s *Shelf[T]) nextNews() (string, *document) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, found := s.news.take(); found; key, found = s.news.take() {
		if at := s.slots[key]; at != nil && at.ours != nil {
			return key, at.ours
		}
	}
	select {
	case <-s.caughtUp:
	default:
		if s.listings > 0 {
			close(s.caughtUp)
		}
	}
	return "", nil
}
