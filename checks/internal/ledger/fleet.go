package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/internal/fleet/turns"
)

// In a fleet, a run that has this probe's turn needs the fleet's as well.

func (l *Ledger) isInFleet() bool { return l.options.Fleet != nil }

// AwaitFleet is the last wait before a run starts, so that no other location waits for this one's browser or sockets.
// If the fleet's turn is in doubt, the run may start, and is stopped by [Turn.MaySend].
func (t *Turn) AwaitFleet(ctx context.Context) error {
	if !t.ledger.isInFleet() || !t.journey.TakesTurns() {
		return nil
	}
	given, err := t.ledger.options.Fleet.Take(ctx, t.request())
	switch {
	case err == nil:
		t.fleetTurn = given
		t.verifyAlone = true // the next verify may be another location's, which need not see this one's writes
		return nil
	case errors.Is(err, turns.ErrQuarantined):
		return guard.ErrQuarantined
	case turns.InDoubt.Is(err):
		t.fleetHold = err
		return nil
	}
	return asHeld(err)
}

// MaySend comes just before a dry run or a write.
func (t *Turn) MaySend() error {
	switch {
	case !t.ledger.isInFleet():
		return nil
	case t.fleetTurn == nil:
		return fmt.Errorf("%w: %w", ErrHeld, t.fleetHold)
	}
	return asHeld(t.fleetTurn.Check())
}

func (t *Turn) shareDebt() error {
	if t.fleetTurn == nil {
		return nil
	}
	return asHeld(t.fleetTurn.ShareDebt())
}

// asHeld makes a hold of the fleet an ErrHeld, and passes any other error on.
func asHeld(err error) error {
	if _, isHold := errors.AsType[*turns.Hold](err); isHold {
		return fmt.Errorf("%w: %w", ErrHeld, err)
	}
	return err
}

func (t *Turn) request() turns.Request {
	l := t.ledger
	j := t.journey
	l.mu.Lock()
	defer l.mu.Unlock()
	r := turns.Request{
		Journey: j.Name, Timeout: j.Timeout, Lanes: j.fleetLanes(), DryRuns: j.DryRunDigest,
		InARow: l.recordOf(j, time.Now()).InARow, Manual: t.manual, AtPod: t.atPod, OneOff: t.verifyAfter,
	}
	r.LaneIsFailing = slices.ContainsFunc(t.taken, func(n *lane) bool { return n.isFailing })
	for _, d := range j.DryRuns {
		if d.HasVerify {
			r.Verified = append(r.Verified, d.Lanes...)
		} else if !l.everProven[d.Digest] {
			r.NeverProven = true
		}
	}
	if j.Undo != nil {
		r.Account, r.NamesAccount = j.Undo.Fingerprint, j.Undo.NamesAccount
	}
	return r
}

// fleetLanes are in one order for all journeys, so that no two runs can each hold what the other waits for.
func (j *Journey) fleetLanes() (lanes []string) {
	var kin, groups, endpoints, scratch []string
	for _, d := range j.DryRuns {
		kin = append(kin, d.Kin)
		groups = append(groups, d.Group)
		endpoints = append(endpoints, d.Endpoint)
	}
	if j.Undo != nil {
		scratch = []string{j.Undo.Scratch}
		endpoints = append(endpoints, j.Undo.Fingerprint)
	}
	for _, keys := range [][]string{scratch, kin, groups, endpoints} {
		lanes = append(lanes, slices.Compact(slices.Sorted(slices.Values(keys)))...)
	}
	return slices.DeleteFunc(lanes, func(key string) bool { return key == "" })
}

// endFleetTurn leaves it to the fleet to choose a lead, since a quorum needs the same journey to fail everywhere.
func (t *Turn) endFleetTurn(record DryRunRecord, now time.Time) {
	outcome := turns.Outcome{Passed: t.Passed, Failed: t.Failed, Leads: len(t.taken) > 0 && t.leads(record, now)}
	if d := t.Unproven; d != nil {
		outcome.Unconfirmed, outcome.HasVerify = d.Lanes, d.HasVerify
	}
	for _, lane := range t.taken {
		lane.endLead()
		if !t.atPod && (t.Passed || t.Failed) {
			lane.isFailing = t.Failed
		}
	}
	t.fleetTurn.End(outcome)
}

// decisiveInFleetAt is decisiveAt for a journey whose lead the fleet keeps.
func (l *Ledger) decisiveInFleetAt(j *Journey) time.Time {
	if !slices.ContainsFunc(j.DryRuns, func(d *DryRun) bool { return d.HasVerify }) {
		return time.Time{}
	}
	return l.records[j.Name].StartedAt.Add(longestBlip)
}

// DropQuarantine lifts a quarantine that has been released elsewhere.
func (l *Ledger) DropQuarantine(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.quarantines = slices.DeleteFunc(l.quarantines, func(q Quarantine) bool { return q.ID == id })
	l.indexQuarantines()
}

// DropDebt ends a debt that has been paid or released elsewhere.
func (l *Ledger) DropDebt(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replaceDebt(Debt{ID: id})
}
