package safety

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
)

const (
	catchUpEvery = 500 * time.Millisecond
	// A lane that nobody has changed for this long, and that holds nothing, is deleted.
	idleLane = 24 * time.Hour
	// writesAtOnce keeps one lane that is slow from holding up the others.
	writesAtOnce = 8
)

// Run keeps the ledger and the bucket in step until ctx ends.
func (s *Share) Run(ctx context.Context) {
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { s.bucket.Watch(ctx, "", bus.Watcher{All: s.seeAll, Changed: s.seeChange}) })
	ticker := time.NewTicker(catchUpEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.forgetOld(ctx)
		case <-s.work:
		}
		s.adoptQuarantines()
		s.dropEndedDebts()
		_ = s.Flush(ctx) // it is tried again, and the runs that are held meanwhile say why
	}
}

func (s *Share) seeAll(bucket string, entries []bus.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isRead && bucket != s.bucketID {
		s.ended.unsent = s.ended.known
	}
	isFirst := !s.isRead
	s.isRead, s.bucketID = true, bucket
	gone := maps.Clone(s.lanes)
	for _, e := range entries {
		delete(gone, strings.TrimPrefix(e.Key, lanePrefix))
		s.seeEntry(e)
	}
	for key := range gone {
		s.seeLane(key, nil, 0)
	}
	if isFirst {
		s.findLeftBehind()
	}
	s.announceChange()
	s.wake()
}

func (s *Share) seeChange(e bus.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seeEntry(e)
}

func (s *Share) seeEntry(e bus.Entry) {
	key, isLane := strings.CutPrefix(e.Key, lanePrefix)
	switch {
	case isLane && e.Deleted:
		if seen := s.lanes[key]; seen != nil && seen.isIdle() {
			delete(s.lanes, key)
		} else {
			s.seeLane(key, nil, 0)
		}
	case isLane:
		s.seeLane(key, e.Value, e.Revision)
	case e.Key == endedKey:
		stored, _ := decodeEnded(e.Value) // one that cannot be read releases nothing
		s.ended.see(stored)
	}
}

// awaitFirstRead is for the first runs after a start. A quarantine can stop a journey by its name alone, in any lane.
func (s *Share) awaitFirstRead(ctx context.Context) error {
	for {
		s.mu.Lock()
		isRead, changed := s.isRead, s.changed
		s.mu.Unlock()
		left := callPatience - time.Since(s.madeAt)
		if isRead {
			s.adoptQuarantines()
			return nil
		}
		if left <= 0 {
			return unreachable(cmp.Or(s.bus.Problem(), errors.New("its safety records have not been read yet")))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-time.After(left):
		}
	}
}

// Read waits briefly for the bucket, and gives the ledger its quarantines. It is for a process that runs each journey once.
func (s *Share) Read(ctx context.Context) error {
	err := s.awaitFirstRead(ctx)
	s.dropEndedDebts()
	return err
}

func (s *Share) adoptQuarantines() {
	var found []checks.Quarantine
	s.mu.Lock()
	for _, seen := range s.lanes {
		if n := seen.latest(); n != nil {
			found = append(found, n.Quarantines...)
		}
	}
	found = slices.DeleteFunc(found, func(q checks.Quarantine) bool { return s.ended.hasQuarantine(q.ID) })
	s.mu.Unlock()
	for _, q := range found {
		s.ledger.Add(q)
	}
}

// Flush writes what this probe knows and the bucket lacks.
func (s *Share) Flush(ctx context.Context) error {
	keys, unsent := s.lacking(s.ledger.Quarantines())
	if len(keys) == 0 && unsent == nil {
		return nil
	}
	if err := s.Problem(); err != nil {
		return err
	}
	failures := make([]error, len(keys))
	room := make(chan struct{}, writesAtOnce)
	var writing sync.WaitGroup
	for i, key := range keys {
		room <- struct{}{}
		writing.Go(func() {
			defer func() { <-room }()
			failures[i] = s.update(ctx, key, nil)
		})
	}
	writing.Wait()
	if unsent != nil {
		failures = append(failures, s.storeEnded(ctx, *unsent))
	}
	return cmp.Or(failures...)
}

// Problem says why this probe may not know all that the fleet does, or is nil.
func (s *Share) Problem() error {
	if err := s.bus.Problem(); err != nil {
		return fmt.Errorf("the fleet cannot be reached: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isRead {
		return errors.New("the fleet's safety records have not been read yet")
	}
	return nil
}

// lacking returns the lanes that are behind this probe, and the ids that the bucket is still to get, or nil.
func (s *Share) lacking(quarantines []checks.Quarantine) (keys []string, unsent *endedList) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys = slices.Collect(maps.Keys(s.ending))
	for key, seen := range s.lanes {
		if seen.lost != nil || seen.lane != nil && (s.hasEnded(seen.lane) || s.canVouchFor(seen.lane.Holder)) {
			keys = append(keys, key)
		}
	}
	for _, q := range quarantines {
		for _, key := range q.Endpoints {
			if n := s.sightingOf(key).lane; !s.ended.hasQuarantine(q.ID) && (n == nil || !n.hasQuarantine(q.ID)) {
				keys = append(keys, key)
			}
		}
	}
	for _, d := range s.debts.live {
		n := s.sightingOf(d.Fingerprint).lane
		if n == nil || n.debtIndex(d.ID) < 0 || s.knowsBetter(d, n.Debts[n.debtIndex(d.ID)]) {
			keys = append(keys, d.Fingerprint)
		}
	}
	if s.ended.hasUnsent() {
		unsent = new(s.ended.unsent)
	}
	slices.Sort(keys)
	return slices.Compact(keys), unsent
}

func (s *Share) hasEnded(n *lane) bool {
	return slices.ContainsFunc(n.Quarantines, func(q checks.Quarantine) bool { return s.ended.hasQuarantine(q.ID) }) ||
		slices.ContainsFunc(n.Debts, func(d sharedDebt) bool { return s.isOver(d.ID) })
}

// forgetOld keeps the bucket and this probe's memory from growing with every edit and every write.
func (s *Share) forgetOld(ctx context.Context) {
	s.mu.Lock()
	if len(s.ending) == 0 {
		maps.DeleteFunc(s.debts.over, func(_ string, at time.Time) bool { return time.Since(at) > untendedFor })
	}
	var idle string
	var revision uint64
	for key, seen := range s.lanes {
		if seen.isIdle() && time.Since(seen.seenAt) > idleLane {
			idle, revision = key, seen.revision
		}
	}
	s.mu.Unlock()
	if idle != "" && s.bus.Problem() == nil {
		ctx, cancel := context.WithTimeout(ctx, callPatience)
		defer cancel()
		_ = s.bucket.Delete(ctx, lanePrefix+idle, revision) // it is in use again, or will be tried again
	}
}
