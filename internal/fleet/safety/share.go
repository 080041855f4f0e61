// Package safety shares a ledger's turns, quarantines and debts with the fleet, through the Safety bucket.
//
// The bucket has a lane for each endpoint, group and account, and one list of what has been released or paid. Every
// write is a compare-and-swap, and carries all that this probe knows and the lane lacks. Whatever is in doubt holds.
package safety

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/turns"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

// callPatience bounds one change of a key, with all its tries.
const callPatience = 3 * time.Second

// Share is one probe's part in the fleet's safety. It is safe for concurrent use.
type Share struct {
	bus      bus.Bus
	bucket   bus.Bucket
	location string
	start    string
	madeAt   time.Time

	// These are set by NewLedger, before any other use. The ledger calls the share, so mu is never held to call the ledger.
	ledger  *checks.Ledger
	dropper turns.Ledger

	// work wakes the loop that writes.
	work chan struct{}

	mu sync.Mutex
	// isRead is set once the whole bucket has been read.
	isRead   bool
	bucketID string
	hasTaken bool
	lanes    map[string]*sighting
	// changed is closed and replaced when a lane changes.
	changed chan struct{}
	// ending has, by lane, the turns that have ended and are still to be given back.
	ending map[string][]*turn
	// skipped counts, by journey, the runs that were left to other locations since its last.
	skipped map[string]int
	doubts  map[string]Doubt
	// earlierStarts are those of this probe's database. leftBehind has the ids of the turns that they did not give back.
	earlierStarts, leftBehind []string

	ended endings
	debts ownDebts
}

// New returns a share that does nothing before NewLedger and Run.
func New(b bus.Bus, location string) *Share {
	return &Share{
		bus: b, bucket: b.Bucket(bus.Safety), location: location, start: newID(), madeAt: time.Now(),
		work: make(chan struct{}, 1), changed: make(chan struct{}),
		lanes: map[string]*sighting{}, ending: map[string][]*turn{}, skipped: map[string]int{}, doubts: map[string]Doubt{},
		debts: ownDebts{live: map[string]checks.Debt{}, over: map[string]time.Time{}},
	}
}

// NewLedger returns the ledger whose runs take turns with the fleet. Call it once.
func (s *Share) NewLedger(options checks.LedgerOptions) *checks.Ledger {
	stored := options.Debts
	options.Debts = nil
	options.Fleet = s
	options.DebtStore = debtStore{share: s, disk: options.DebtStore}
	s.ledger = checks.NewLedger(options)
	for _, d := range stored {
		s.AddDebt(d)
	}
	return s.ledger
}

// Attach is part of [turns.Fleet].
func (s *Share) Attach(l turns.Ledger) { s.dropper = l }

func (s *Share) wake() { wakeup.Send(s.work) }

func (s *Share) sightingOf(key string) *sighting {
	if s.lanes[key] == nil {
		s.lanes[key] = &sighting{}
	}
	return s.lanes[key]
}

// draft is a lane that is being changed, with this probe's timing of it.
type draft struct {
	*lane
	key  string
	seen *sighting
}

// update changes a lane by compare-and-swap. edit runs under the lock, perhaps several times, and may be nil.
// A value that is left as it was is not written, and so proves nothing.
func (s *Share) update(ctx context.Context, key string, edit func(draft)) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	for {
		err := s.tryUpdate(ctx, key, edit)
		if !errors.Is(err, bus.ErrConflict) || ctx.Err() != nil {
			return err
		}
	}
}

func (s *Share) tryUpdate(ctx context.Context, key string, edit func(draft)) error {
	entry, err := s.bucket.Get(ctx, lanePrefix+key)
	n := &lane{Version: version, Birth: newID()}
	if err == nil {
		n, err = decodeLane(entry.Value)
	}
	if err != nil && !errors.Is(err, bus.ErrNoKey) {
		return err
	}

	// The turns come first: each quarantine of theirs is in the ledger by the time they end.
	s.mu.Lock()
	ending := s.ending[key]
	s.mu.Unlock()
	quarantines := s.ledger.Quarantines()

	s.mu.Lock()
	s.seeLane(key, entry.Value, entry.Revision)
	d := draft{lane: n, key: key, seen: s.lanes[key]}
	lost := d.seen.lost
	s.bringUpToDate(d, quarantines, ending)
	if edit != nil {
		edit(d)
	}
	value, err := json.Marshal(n)
	s.mu.Unlock()
	if err != nil {
		return fmt.Errorf("cannot write a safety record: %w", err)
	}

	// An unchanged value may be from before the turn was taken, so giving one back always needs the swap.
	revision := entry.Revision
	if !bytes.Equal(value, entry.Value) || len(ending) > 0 {
		if revision, err = s.bucket.Swap(ctx, lanePrefix+key, value, entry.Revision); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seeLane(key, value, revision)
	if d.seen.lost == lost {
		d.seen.lost = nil
	}
	s.forgetEnding(key, ending)
	return nil
}

// seeLane takes on a value, which is nil if the key is gone.
func (s *Share) seeLane(key string, value []byte, revision uint64) {
	seen := s.sightingOf(key)
	n, _ := decodeLane(value) // whoever needs the lane gets the error from its own read
	before := seen.lane
	seen.see(n, revision)
	if seen.lane != before {
		s.announceChange()
	}
}

func (s *Share) announceChange() {
	close(s.changed)
	s.changed = make(chan struct{})
}
