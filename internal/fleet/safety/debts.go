package safety

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
)

// A debt is kept in the lane of its fingerprint, which every run that could be stopped by it must take.

// untendedFor is how long a debt may go without a try at its cleanup before it needs a person.
const untendedFor = 10 * time.Minute

// ownDebts follows the ledger's debts.
type ownDebts struct {
	live map[string]checks.Debt
	// over says when each of the others ended, or was proven and left for a recheck.
	over map[string]time.Time
}

// debtStore tells the share of every change that the ledger stores. disk may be nil.
type debtStore struct {
	share *Share
	disk  checks.DebtStore
}

func (s debtStore) DebtsReady() error {
	if s.disk == nil {
		return nil
	}
	return s.disk.DebtsReady()
}

func (s debtStore) SaveDebt(d checks.Debt) <-chan struct{} {
	s.share.noteDebt(d)
	if s.disk != nil {
		return s.disk.SaveDebt(d)
	}
	stored := make(chan struct{})
	close(stored)
	return stored
}

func (s debtStore) EndDebt(id string) {
	s.share.noteEnd(id)
	if s.disk != nil {
		s.disk.EndDebt(id)
	}
}

func (s debtStore) TakeTurn(key string) (giveBack func(), err error) {
	if s.disk == nil {
		return func() {}, nil
	}
	return s.disk.TakeTurn(key)
}

// AddDebt gives the ledger a debt that another process has left.
func (s *Share) AddDebt(d checks.Debt) {
	d.RunsUntil = time.Time{}
	s.noteDebt(d)
	s.ledger.AddDebt(d)
}

func (s *Share) noteDebt(d checks.Debt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.RecheckAt.IsZero() {
		s.debts.live[d.ID] = d
		delete(s.debts.over, d.ID)
	} else {
		delete(s.debts.live, d.ID)
		s.debts.over[d.ID] = time.Now()
	}
	s.wake()
}

func (s *Share) noteEnd(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Others have taken a copy only of a debt that has outlasted its run.
	if d, isLive := s.debts.live[id]; !isLive || d.RunsUntil.IsZero() {
		s.ended.add(endedList{Debts: []string{id}})
	}
	delete(s.debts.live, id)
	s.debts.over[id] = time.Now()
	s.wake()
}

func (s *Share) isOver(id string) bool {
	_, isOver := s.debts.over[id]
	return isOver || s.ended.hasDebt(id)
}

func (s *Share) mergeDebts(d draft) {
	for _, own := range s.debts.live {
		if own.Fingerprint != d.key {
			continue
		}
		if at := d.debtIndex(own.ID); at < 0 {
			d.Debts = append(d.Debts, sharedDebt{Debt: own, Location: s.location, Tended: newTimer(untendedFor)})
		} else if s.knowsBetter(own, d.Debts[at]) {
			d.Debts[at].Debt = own
		}
	}
	d.Debts = slices.DeleteFunc(d.Debts, func(shared sharedDebt) bool { return s.isOver(shared.ID) })
}

// knowsBetter never holds for two copies at once, or their probes would overwrite each other for ever.
func (s *Share) knowsBetter(own checks.Debt, shared sharedDebt) bool {
	if own.Attempts != shared.Attempts {
		return own.Attempts > shared.Attempts
	}
	if !shared.RunsUntil.IsZero() {
		return own.RunsUntil.IsZero() || len(own.Writes) != len(shared.Writes) || !sameVars(own, shared.Debt)
	}
	return own.Orphaned && !shared.Orphaned && shared.Location == s.location
}

func sameVars(a, b checks.Debt) bool {
	return len(a.Vars)+len(b.Vars) == 0 || reflect.DeepEqual(a.Vars, b.Vars)
}

// takeOnDebts holds the run if the lane has a debt that it cannot pay.
func (t *turn) takeOnDebts(d draft) error {
	s := t.share
	t.toPay = nil
	for _, shared := range d.Debts {
		if _, isOwn := s.debts.live[shared.ID]; isOwn {
			continue
		}
		if shared.Location != s.location && !t.request.NamesAccount {
			return inDoubt("a write from location %s is still to be undone, and this location may have another account", shared.Location)
		}
		t.toPay = append(t.toPay, shared.Debt)
	}
	return nil
}

// tendDebts records what the holder has found out about the debts that it has not paid.
func (t *turn) tendDebts(d draft) {
	for i, shared := range d.Debts {
		if own, isOwn := t.share.debts.live[shared.ID]; isOwn {
			own.Attempts = max(own.Attempts, shared.Attempts)
			d.Debts[i].Debt = own
			d.Debts[i].Tended = newTimer(untendedFor)
		}
	}
}

// ShareDebt is part of [turns.Turn].
func (t *turn) ShareDebt() error {
	hasTurn := false
	err := t.share.update(context.Background(), t.request.Account, func(d draft) {
		hasTurn = d.isHeldBy(t.id)
		if hasTurn {
			t.tendDebts(d) // which changes the value, so the swap proves that the turn is still this run's
		}
	})
	switch {
	case err != nil:
		err = unreachable(err)
	case !hasTurn:
		err = inDoubt("its turn in the fleet was lost before its debt was stored")
	}
	t.share.noteDoubt(t.request.Journey, err)
	return err
}

// Debts lists the debts that stand anywhere in the fleet, oldest first. isKnown is false until the bucket has been read.
func (s *Share) Debts() (standing []checks.Debt, isKnown bool) {
	const overdue = 3 // as in [checks.Debt.IsOverdue]
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seen := range s.lanes {
		n := seen.latest()
		if n == nil {
			continue
		}
		isRunning := n.Holder != nil && !seen.isMissing(n.Holder)
		for _, shared := range n.Debts {
			d := shared.Debt
			if s.isOver(d.ID) || !d.RunsUntil.IsZero() && isRunning {
				continue
			}
			d.RunsUntil = time.Time{}
			if seen.left(shared.Tended) == 0 {
				d.Attempts = max(d.Attempts, overdue)
				d.Reason += ", and no location has tried the cleanup for ten minutes"
			}
			d.Reason = placed(shared.Location, d.Reason)
			standing = append(standing, d)
		}
	}
	// After an edit a debt is in two lanes, and the copy that is furthest on counts.
	slices.SortFunc(standing, func(a, b checks.Debt) int {
		return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.ID, b.ID),
			b.Attempts-a.Attempts, strings.Compare(a.Fingerprint, b.Fingerprint))
	})
	return slices.CompactFunc(standing, func(a, b checks.Debt) bool { return a.ID == b.ID }), s.isRead
}

// IsCopy reports whether a debt came from [Share.Debts], and so is some location's to pay.
func IsCopy(d checks.Debt) bool { return strings.HasPrefix(d.Reason, placePrefix) }
