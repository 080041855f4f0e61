package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/internal/fleet/turns"
	"github.com/probe/probe/internal/pick"
)

// ErrHeld is returned, wrapped, in place of a result for a journey whose dry run must wait for others.
var ErrHeld = errors.New("its dry run is held back")

const (
	longestTurnWait = 2 * time.Minute
	// A run that has waited this long for its turn or its descriptors is off its schedule.
	lateStart = time.Second
	// A journey that has not run for this long is taken to be as far from its next run.
	longGap = time.Minute
)

// Turn is the ledger's permission for one run.
type Turn struct {
	// Unproven is the dry run that was sent and has no proof. The run sets it, and Passed or Failed, before End.
	Unproven *DryRun
	// Neither Passed nor Failed is set for a run that was dropped.
	Passed, Failed bool

	ledger      *Ledger
	journey     *Journey
	manual      bool
	extra       bool
	onSchedule  bool
	atPod       bool
	verifyAfter bool
	// verifyAlone says that the next verify might not see this run's write, or not soon, so this run must look itself.
	verifyAlone bool

	decided chan struct{} // closed once the turn is given or refused
	refusal error
	taken   []*lane
	// impatient is set once the run has waited for as long as its timeout.
	impatient bool

	askedAt   time.Time
	startedAt time.Time // zero if the run never started
	// sentAt is when the latest dry run left.
	sentAt time.Time
	// debt is the id of the run's debt, if it has made one.
	debt string
	// giveBack lets other processes write again.
	giveBack func()
	// In a fleet, a run that has started has fleetTurn, or else fleetHold.
	fleetTurn turns.Turn
	fleetHold error
}

// Begin comes before every run. Dry runs that could all be writes go one at a time, so that a server which ignores the
// marker gets one request and not one from each. The caller must end the turn.
func (l *Ledger) Begin(ctx context.Context, j *Journey, occasion Occasion) (*Turn, error) {
	t := &Turn{
		ledger:      l,
		journey:     j,
		manual:      occasion.Trigger == Manual,
		extra:       occasion.Trigger == Confirm,
		onSchedule:  occasion.Trigger == Scheduled && !occasion.OffSchedule,
		atPod:       occasion.AtPod,
		verifyAfter: occasion.VerifyAfter,
		askedAt:     time.Now(),
	}
	if j.TakesTurns() {
		if err := t.await(ctx); err != nil {
			return nil, err
		}
		if err := t.awaitOtherProcesses(ctx); err != nil {
			t.End()
			return nil, err
		}
		return t, nil
	}
	if t.IsQuarantined() {
		return nil, guard.ErrQuarantined
	}
	return t, nil
}

// PreviewTurn returns a turn that no ledger knows of, for a run that sends nothing.
func PreviewTurn(j *Journey) *Turn { return &Turn{ledger: &Ledger{}, journey: j} }

// Start comes when the run has nothing more to wait for.
func (t *Turn) Start() {
	l := t.ledger
	j := t.journey
	t.startedAt = time.Now()
	if len(j.DryRuns) > 0 {
		t.recordAhead()
	}
	if t.atPod {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, ranBefore := l.ranBefore[j.Name]
	l.ranBefore[j.Name] = t.startedAt
	if j.Undo != nil {
		t.countExtraRun()
	}
	if !t.onSchedule {
		// A very first run is free even when it was put off, and the next may follow closely.
		if !ranBefore {
			j.lastWasLate.Store(true)
		}
		return
	}
	// A run that had to wait comes close to the journey's next one, and the two use up the journey's share of the load.
	late := t.startedAt.Sub(t.askedAt) >= lateStart
	wasLate := j.lastWasLate.Swap(late)
	if !late && !wasLate {
		l.earn(j, time.Now())
	}
}

func (t *Turn) await(ctx context.Context) error {
	l := t.ledger
	t.decided = make(chan struct{})
	l.mu.Lock()
	if !t.decide(time.Now()) {
		l.enqueue(t)
	}
	l.mu.Unlock()

	patience := time.NewTimer(t.journey.Timeout)
	defer patience.Stop()
	limit := time.NewTimer(longestTurnWait)
	defer limit.Stop()
	if t.verifyAfter {
		limit.Stop() // no next run will make up for this one, and each run ahead of it has a timeout
	}
	for {
		select {
		case <-t.decided:
			return t.refusal
		case <-patience.C:
			l.mu.Lock()
			t.impatient = true
			l.dispatch(time.Now())
			l.mu.Unlock()
		case <-ctx.Done():
			return t.giveUp(context.Cause(ctx))
		case <-limit.C:
			return t.giveUp(fmt.Errorf("%w: it waited %s for its turn behind others of its kind", ErrHeld, longestTurnWait))
		}
	}
}

func (l *Ledger) enqueue(t *Turn) {
	at := len(l.waiting)
	if t.goesFirst() {
		at = 0
	}
	l.waiting = slices.Insert(l.waiting, at, t)
}

// giveUp leaves the queue, unless the turn has been decided meanwhile.
func (t *Turn) giveUp(reason error) error {
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.Index(l.waiting, t)
	if at < 0 {
		return t.refusal
	}
	l.waiting = slices.Delete(l.waiting, at, at+1)
	return reason
}

// dispatch decides the turns that it can, in the order of the queue.
func (l *Ledger) dispatch(now time.Time) {
	l.waiting = slices.DeleteFunc(l.waiting, func(t *Turn) bool { return t.decide(now) })
}

// decide gives or refuses the turn, or reports that it must wait.
func (t *Turn) decide(now time.Time) (decided bool) {
	l := t.ledger
	j := t.journey
	led := !t.manual && now.Before(l.ledUntil(j))
	if (led || t.impatient) && !t.manual && l.mayResumeTrust(j) {
		for _, d := range j.DryRuns {
			l.trusted[d.Digest] = true
		}
		led = false
	}
	lanes := l.lanesToTake(j)
	_, quarantined := l.holding(j)
	switch {
	case quarantined:
		t.refusal = guard.ErrQuarantined
	case led:
		t.refusal = fmt.Errorf("%w: another of its kind has begun to fail, and goes first", ErrHeld)
	case slices.ContainsFunc(lanes, func(n *lane) bool { return n.busy }) || l.isScratchBusy(j):
		return false
	case t.verifyAfter && l.mayStillLand(j, now): // a monitor beside this process may need all the room
		t.refusal = fmt.Errorf("%w: one of its kind is unconfirmed, and verify may not see its write for %s", ErrHeld, LandingTime)
	case now.Before(l.roomFor(j)):
		t.refusal = fmt.Errorf("%w: several of its kind are unconfirmed, and verify may not see their writes for %s", ErrHeld, LandingTime)
	default:
		t.taken = lanes
		if j.Undo != nil {
			l.debts.writing = append(l.debts.writing, t)
		}
		for _, lane := range lanes {
			lane.busy = true
			t.verifyAlone = t.verifyAlone || lane.mixedViews
		}
	}
	close(t.decided)
	return true
}

func (l *Ledger) lanesToTake(j *Journey) (lanes []*lane) {
	for _, d := range j.DryRuns {
		if !l.needsTurn(d) {
			continue
		}
		for _, key := range d.Lanes {
			lanes = append(lanes, l.lane(key))
		}
	}
	return lanes
}

// End records what became of the run's dry runs and writes, and lets the next journey go.
func (t *Turn) End() {
	if !t.journey.TakesTurns() {
		return
	}
	l := t.ledger
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	var record DryRunRecord
	if !t.startedAt.IsZero() && len(t.journey.DryRuns) > 0 {
		record = t.settle(now)
	}
	if t.journey.Undo != nil {
		t.endWriting()
	}
	for _, lane := range t.taken {
		lane.busy = false
	}
	if t.fleetTurn != nil {
		t.endFleetTurn(record, now)
	} else {
		t.updateLead(record, now)
	}
	l.dispatch(now)
}

// leads reports whether the journey has begun to fail, and its lanes are scarce: because its runs hold them for long,
// or because each uses up one of the few dry runs that may be unconfirmed.
func (t *Turn) leads(record DryRunRecord, now time.Time) bool {
	scarce := now.Sub(t.startedAt) >= slowFailure || t.Unproven != nil && t.Unproven.HasVerify
	return scarce && t.Failed && record.InARow < runsToPage
}

// updateLead lets a journey that leads keep its lanes.
func (t *Turn) updateLead(record DryRunRecord, now time.Time) {
	if t.atPod {
		return
	}
	j := t.journey
	leads := t.leads(record, now)
	for _, lane := range t.taken {
		if leads {
			if lane.lead != j.Name {
				lane.leadSince = now
			}
			lane.lead = j.Name
			lane.leadUntil = pick.Later(now, t.ledger.roomFor(j)).Add(leadTime)
		} else if lane.lead == j.Name {
			lane.endLead()
		}
	}
}
