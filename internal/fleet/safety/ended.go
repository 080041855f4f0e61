package safety

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/probe/probe/internal/fleet/bus"
)

// A probe that was away still has what has been released since, and would put it back. So the fleet remembers the ids.
// A probe that forgets one, or has not heard of it, holds a journey that it need not: it never sends one that it must not.

// mostEnded is how many quarantines the fleet remembers, and how many debts.
const mostEnded = 1000

// endedList has the ids of what has been released or paid, oldest first.
type endedList struct {
	Version     int      `json:"version"`
	Quarantines []string `json:"quarantines,omitempty"`
	Debts       []string `json:"debts,omitempty"`
}

func (l endedList) with(more endedList) endedList {
	return endedList{Version: version, Quarantines: joined(l.Quarantines, more.Quarantines), Debts: joined(l.Debts, more.Debts)}
}

func joined(ids, more []string) []string {
	ids = slices.Clip(ids)
	for _, id := range more {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids[max(0, len(ids)-mostEnded):]
}

func decodeEnded(data []byte) (endedList, error) {
	var l endedList
	if err := json.Unmarshal(data, &l); err != nil || l.Version != version {
		return endedList{}, errUnreadable
	}
	return l, nil
}

// endings is what this probe knows to have ended. unsent is the part that the bucket may lack.
type endings struct{ known, unsent endedList }

func (e *endings) hasQuarantine(id string) bool { return slices.Contains(e.known.Quarantines, id) }

func (e *endings) hasDebt(id string) bool { return slices.Contains(e.known.Debts, id) }

func (e *endings) hasUnsent() bool { return len(e.unsent.Quarantines)+len(e.unsent.Debts) > 0 }

func (e *endings) add(more endedList) {
	e.known = e.known.with(more)
	e.unsent = e.unsent.with(more)
}

// see takes on the bucket's list.
func (e *endings) see(stored endedList) {
	without := func(ids, unwanted []string) []string {
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(unwanted, id) })
	}
	e.known = e.known.with(stored)
	e.unsent = endedList{Quarantines: without(e.unsent.Quarantines, stored.Quarantines), Debts: without(e.unsent.Debts, stored.Debts)}
}

// Release ends quarantines and debts in the whole fleet, by their ids. After an error they may or may not have ended.
func (s *Share) Release(ctx context.Context, quarantines, debts []string) error {
	if err := s.bus.Problem(); err != nil {
		return fmt.Errorf("a release is for the whole fleet, which probe cannot reach, so nothing was released: %w", err)
	}
	if err := s.storeEnded(ctx, endedList{Quarantines: quarantines, Debts: debts}); err != nil {
		return fmt.Errorf("the fleet has not confirmed the release, so try again: %w", err)
	}
	s.dropEndedDebts()
	s.wake()
	return nil
}

func (s *Share) storeEnded(ctx context.Context, more endedList) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	for {
		err := s.tryStoreEnded(ctx, more)
		if !errors.Is(err, bus.ErrConflict) || ctx.Err() != nil {
			return err
		}
	}
}

func (s *Share) tryStoreEnded(ctx context.Context, more endedList) error {
	var stored endedList
	entry, err := s.bucket.Get(ctx, endedKey)
	if err == nil {
		stored, err = decodeEnded(entry.Value)
	}
	if err != nil && !errors.Is(err, bus.ErrNoKey) {
		return err
	}
	stored = stored.with(more)
	value, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	if _, err := s.bucket.Swap(ctx, endedKey, value, entry.Revision); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended.see(stored)
	return nil
}

// Lift takes the quarantines that the fleet has released out of the ledger, and returns their ids.
func (s *Share) Lift() (ids []string) {
	quarantines := s.ledger.Quarantines()
	s.mu.Lock()
	for _, q := range quarantines {
		if s.ended.hasQuarantine(q.ID) {
			ids = append(ids, q.ID)
		}
	}
	s.mu.Unlock()
	for _, id := range ids {
		s.dropper.DropQuarantine(id)
	}
	return ids
}

func (s *Share) dropEndedDebts() {
	var ids []string
	s.mu.Lock()
	for id, d := range s.debts.live {
		if d.RunsUntil.IsZero() && s.ended.hasDebt(id) {
			ids = append(ids, id)
		}
	}
	s.mu.Unlock()
	for _, id := range ids {
		s.dropper.DropDebt(id)
	}
}
