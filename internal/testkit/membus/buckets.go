package membus

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/probe/probe/internal/fleet/bus"
)

// store is a bucket as the server has it.
type store struct {
	id      string
	last    uint64
	entries map[string]bus.Entry
	size    int64
	watches map[*watch]bool
}

type watch struct {
	prefix  string
	waiting []bus.Entry
}

// apply makes a change, and gives it the next revision.
func (s *store) apply(e bus.Entry) uint64 {
	s.last++
	e.Revision = s.last
	s.size += sizeOf(e) - sizeOf(s.entries[e.Key])
	s.entries[e.Key] = e
	if e.Deleted {
		delete(s.entries, e.Key)
	}
	for w := range s.watches {
		if strings.HasPrefix(e.Key, w.prefix) {
			w.waiting = append(w.waiting, clone(e))
		}
	}
	return e.Revision
}

// list returns the entries under a prefix, oldest first.
func (s *store) list(prefix string) []bus.Entry {
	var entries []bus.Entry
	for key, e := range s.entries {
		if strings.HasPrefix(key, prefix) {
			entries = append(entries, clone(e))
		}
	}
	slices.SortFunc(entries, func(a, b bus.Entry) int { return cmp.Compare(a.Revision, b.Revision) })
	return entries
}

func sizeOf(e bus.Entry) int64 {
	if e.Deleted {
		return 0
	}
	return int64(len(e.Key) + len(e.Value))
}

func clone(e bus.Entry) bus.Entry {
	e.Value = bytes.Clone(e.Value)
	return e
}

// bucket is a bucket as one probe sees it.
type bucket struct {
	conn *conn
	name bus.BucketName
}

func (c *conn) Bucket(name bus.BucketName) bus.Bucket { return bucket{c, name} }

func (b bucket) Get(ctx context.Context, key string) (bus.Entry, error) {
	if !b.conn.options.MayRead(b.name) {
		return bus.Entry{}, bus.ErrNotAllowed
	}
	if err := bus.CheckKey(key); err != nil {
		return bus.Entry{}, err
	}
	return call(ctx, b.conn, func() (bus.Entry, error) {
		e, exists := b.conn.fleet.buckets[b.name].entries[key]
		if !exists {
			return bus.Entry{}, bus.ErrNoKey
		}
		return clone(e), nil
	})
}

func (b bucket) Put(ctx context.Context, key string, value []byte) (uint64, error) {
	return b.write(ctx, bus.Entry{Key: key, Value: value}, func(uint64) bool { return true })
}

func (b bucket) Swap(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	return b.write(ctx, bus.Entry{Key: key, Value: value}, func(current uint64) bool { return current == revision })
}

func (b bucket) Delete(ctx context.Context, key string, revision uint64) error {
	_, err := b.write(ctx, bus.Entry{Key: key, Deleted: true}, func(current uint64) bool { return revision == 0 || current == revision })
	return err
}

func (b bucket) write(ctx context.Context, e bus.Entry, isExpected func(current uint64) bool) (uint64, error) {
	if !b.conn.options.MayWrite(b.name) {
		return 0, bus.ErrNotAllowed
	}
	if err := cmp.Or(bus.CheckKey(e.Key), bus.CheckSize(e.Value)); err != nil {
		return 0, err
	}
	f := b.conn.fleet
	return call(ctx, b.conn, func() (uint64, error) {
		f.record(e.Key, e.Value)
		s := f.buckets[b.name]
		old := s.entries[e.Key]
		if !isExpected(old.Revision) {
			return 0, bus.ErrConflict
		}
		if growth := sizeOf(e) - sizeOf(old); growth > 0 && s.size+growth > cmp.Or(f.bucketBytes[b.name], b.name.Bytes()) {
			return 0, bus.ErrFull
		}
		e.StoredAt = f.now()
		f.wake()
		return s.apply(clone(e)), nil
	})
}

func (b bucket) Watch(ctx context.Context, prefix string, watcher bus.Watcher) {
	if err := bus.CheckPrefix(prefix); err != nil {
		panic(err)
	}
	c, w := b.conn, &watch{prefix: prefix}
	var watched *store
	var breaks int
	leave := func() {
		if watched != nil {
			delete(watched.watches, w)
		}
		watched, w.waiting = nil, nil
	}
	defer c.fleet.change(leave)
	c.fleet.follow(ctx, func() func() {
		if !c.options.MayRead(b.name) || !c.canUseStreams() {
			leave()
			return nil
		}
		if s := c.fleet.buckets[b.name]; s != watched || c.breaks != breaks {
			leave()
			watched, breaks = s, c.breaks
			s.watches[w] = true
			entries := s.list(prefix)
			return func() { watcher.All(s.id, entries) }
		}
		if len(w.waiting) == 0 {
			return nil
		}
		e := w.waiting[0]
		w.waiting = w.waiting[1:]
		return func() { watcher.Changed(e) }
	})
}
