package safety

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/turns"
)

const (
	// slack is for the waits of a run that its timeout does not count, such as for its debt to be stored.
	slack = 10 * time.Second
	// missingFor is how long dry runs stop after their holder has gone missing. It may have seen a failed proof, and be cut
	// off. If so it pages by itself after two minutes, which leaves a person some time.
	missingFor = 5 * time.Minute

	longestWait = 2 * time.Minute
	// A run that waits looks again this often, whatever the watch says, and renews the lanes that it has.
	lookEvery = time.Second
	// firstPatience is how long a free lane is kept for the first in its queue, which may have died.
	firstPatience = 2 * time.Second
	longestQueue  = 64
)

// turn is one run's claim on its lanes. Only that run's goroutine changes it, and none does once it has ended.
type turn struct {
	share   *Share
	id      string
	request turns.Request
	// asked has the lanes that may name the turn, as holder or in their queue.
	asked []string
	// takenAt is, by lane, a time before the write that took or renewed it.
	takenAt map[string]time.Time
	// first is the turn that a free lane has been kept for, since firstSince.
	first      string
	firstSince time.Time
	// toPay has the debts of other probes that the run is to pay.
	toPay []checks.Debt
	// skips is set if the run is left to another location.
	skips   bool
	outcome turns.Outcome
}

// sendWithin is how long after taking its lanes a run may still begin a dry run or a write.
func (t *turn) sendWithin() time.Duration {
	if t.request.Account != "" {
		return 2*t.request.Timeout + slack // earlier debts have a timeout of their own
	}
	return t.request.Timeout + slack
}

func (t *turn) newHolder() *holder {
	busy := t.sendWithin() + t.request.Timeout
	if t.request.Account != "" {
		busy += t.request.Timeout // the cleanup
	}
	missing := turns.LandingTime
	if t.request.DryRuns != "" {
		missing = missingFor
	}
	return &holder{timer: newTimer(busy + missing), Turn: t.id, Location: t.share.location, Start: t.share.start, Busy: busy}
}

// Take is part of [turns.Fleet].
func (s *Share) Take(ctx context.Context, r turns.Request) (turns.Turn, error) {
	t := &turn{share: s, id: newID(), request: r, takenAt: map[string]time.Time{}}
	err := t.await(ctx)
	if errors.Is(err, turns.ErrQuarantined) {
		s.adoptQuarantines()
	}
	s.noteDoubt(r.Journey, err)
	t.noteAnswer(err == nil)
	if err != nil {
		t.End(turns.Outcome{})
		return nil, err
	}
	for _, d := range t.toPay {
		s.AddDebt(d)
	}
	return t, nil
}

// HasTakenTurns reports whether any run has had a turn.
func (s *Share) HasTakenTurns() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hasTaken
}

func (t *turn) await(ctx context.Context) error {
	s := t.share
	if err := s.whyUnusable(ctx, t.request.Lanes); err != nil {
		return err
	}
	look := time.NewTicker(lookEvery)
	defer look.Stop()
	deadline := time.Now().Add(longestWait)
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		awaited, err := t.takeLanes(ctx)
		if err != nil || awaited == "" {
			return err
		}
		if time.Now().After(deadline) {
			return rationed("it waited %s for its turn behind other locations", longestWait)
		}
		for isDue := false; !isDue; {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-look.C:
				isDue = true
			case <-changed:
				isDue, changed = t.isNextIn(awaited)
			}
		}
	}
}

// isNextIn spares the bucket a read for each change of some other lane.
func (t *turn) isNextIn(key string) (isNext bool, changed chan struct{}) {
	s := t.share
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.sightingOf(key).lane
	return n == nil || n.Holder == nil && slices.Index(n.Queue, t.id) <= 0, s.changed
}

// whyUnusable keeps a probe that is cut off from waiting for the bus, and from piling up turns to give back.
func (s *Share) whyUnusable(ctx context.Context, lanes []string) error {
	if err := s.awaitFirstRead(ctx); err != nil {
		return err
	}
	if err := s.bus.Problem(); err != nil {
		return unreachable(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	const mostEnding = 8
	if slices.ContainsFunc(lanes, func(key string) bool { return len(s.ending[key]) >= mostEnding }) {
		return unreachable(errors.New("its bucket has not taken the latest changes"))
	}
	return nil
}

// takeLanes goes through the lanes in order, and returns the first that it must wait for, if any.
func (t *turn) takeLanes(ctx context.Context) (awaited string, err error) {
	for _, key := range t.request.Lanes {
		if at, has := t.takenAt[key]; has && time.Since(at) < lookEvery {
			continue
		}
		if !slices.Contains(t.asked, key) {
			t.asked = append(t.asked, key)
		}
		delete(t.takenAt, key)
		before := time.Now()
		var isTaken bool
		var refusal error
		err := t.share.update(ctx, key, func(d draft) { isTaken, refusal = t.claim(d) })
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case err != nil:
			return "", unreachable(err)
		case refusal != nil:
			return "", refusal
		case !isTaken:
			return key, nil
		}
		t.takenAt[key] = before
	}
	return "", nil
}

// claim takes the lane, refuses the run, or puts it in the queue.
func (t *turn) claim(d draft) (isTaken bool, refusal error) {
	if len(d.Quarantines) > 0 {
		return false, turns.ErrQuarantined
	}
	if d.Pause != nil {
		return false, inDoubt("the fleet's safety records were lost, and a run from before that may still be in flight")
	}
	if h := d.Holder; h != nil && h.Turn != t.id {
		if d.seen.left(h.timer) == 0 {
			d.Holder = nil
		} else if d.seen.isMissing(h) {
			return false, missing(h.Location, time.Now().Add(d.seen.left(h.timer)))
		}
	}
	if !d.isHeldBy(t.id) {
		if !t.reachesFront(d) {
			return false, nil
		}
		if err := t.whyRationed(d); err != nil {
			return false, err
		}
	}
	if d.key == t.request.Account {
		if err := t.takeOnDebts(d); err != nil {
			return false, err
		}
	}
	d.Holder = t.newHolder() // its id is new, so the value changes and is swapped
	d.Span = d.Holder.Busy
	t.leaveQueue(d)
	return true, nil
}

// reachesFront joins the queue, and reports whether the lane is free for this turn.
func (t *turn) reachesFront(d draft) bool {
	if !slices.Contains(d.Queue, t.id) && len(d.Queue) < longestQueue {
		d.Queue = append(d.Queue, t.id)
	}
	if d.Holder != nil {
		t.first = ""
		return false
	}
	if d.Queue[0] != t.first {
		t.first, t.firstSince = d.Queue[0], time.Now()
	}
	if t.first != t.id && time.Since(t.firstSince) >= firstPatience {
		d.Queue = d.Queue[1:]
	}
	return len(d.Queue) == 0 || d.Queue[0] == t.id
}

func (t *turn) leaveQueue(d draft) {
	d.Queue = slices.DeleteFunc(d.Queue, func(id string) bool { return id == t.id })
}

// Check is part of [turns.Turn].
func (t *turn) Check() error {
	for _, at := range t.takenAt {
		// The monotonic clock stands still while a machine sleeps, and the wall clock can be set back.
		if max(time.Since(at), time.Since(at.Round(0))) > t.sendWithin() {
			return inDoubt("its turn in the fleet ran out before it could be sent")
		}
	}
	return nil
}

// End is part of [turns.Turn].
func (t *turn) End(outcome turns.Outcome) {
	s := t.share
	s.mu.Lock()
	defer s.mu.Unlock()
	t.outcome = outcome
	for _, key := range t.asked {
		s.ending[key] = append(slices.Clip(s.ending[key]), t)
	}
	s.wake()
}

// giveBack records the outcome even if the lane has been taken over meanwhile.
func (t *turn) giveBack(d draft) {
	t.leaveQueue(d)
	t.recordOutcome(d)
	if d.isHeldBy(t.id) {
		t.tendDebts(d)
		d.Holder = nil
	}
}

func (s *Share) forgetEnding(key string, done []*turn) {
	left := slices.DeleteFunc(slices.Clone(s.ending[key]), func(t *turn) bool { return slices.Contains(done, t) })
	if len(left) == 0 {
		delete(s.ending, key)
	} else {
		s.ending[key] = left
	}
}

func inDoubt(format string, a ...any) error {
	return &turns.Hold{Kind: turns.InDoubt, Reason: fmt.Sprintf(format, a...)}
}

func rationed(format string, a ...any) *turns.Hold {
	return &turns.Hold{Kind: turns.Rationed, Reason: fmt.Sprintf(format, a...)}
}

func missing(location string, until time.Time) error {
	minute := until.UTC().Truncate(time.Minute).Add(time.Minute)
	return inDoubt("the agent at %s stopped, or lost NATS, during a dry run or write, and its outcome is unknown. "+
		"Check that it left no real write, such as an order. The hold ends by itself, by %s", location, minute.Format("15:04 UTC"))
}

func unreachable(cause error) error {
	return inDoubt("probe cannot take turns with its fleet: %v", cause)
}
