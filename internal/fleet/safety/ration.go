package safety

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/turns"
)

// Each unconfirmed dry run may be an order. This file keeps a fleet to about as many as one probe would send, and spends
// them where they lead to a page soonest.

const (
	// freeTries lets two locations confirm the outage of a dry run that was never proven, before it backs off.
	freeTries    = 2 * turns.RunsToPage
	firstBackOff = 20 * time.Second
)

func (t *turn) whyRationed(d draft) error {
	for _, rule := range []func(draft) *turns.Hold{t.needsRoom, t.followsLead, t.backsOff} {
		if hold := rule(d); hold != nil {
			return hold
		}
	}
	return nil
}

// needsRoom applies the limit on unconfirmed dry runs that have a verify.
func (t *turn) needsRoom(d draft) *turns.Hold {
	r := t.request
	if !slices.Contains(r.Verified, d.key) {
		return nil
	}
	own := 0
	places := map[string]bool{}
	for _, u := range d.Unconfirmed {
		places[u.Location] = true
		if u.Location == t.share.location {
			own++
		}
	}
	limit := turns.MostUnconfirmed
	switch {
	case r.OneOff:
		limit = 1
	case r.InARow >= turns.RunsToPage && own > 0:
		limit /= 2 // it has had its say, and must leave room for the others
	}
	// The last place is kept for another location, so one with a broken network cannot stop the rest.
	if len(d.Unconfirmed) < limit && own < turns.MostUnconfirmed-1 {
		return nil
	}
	hold := rationed("dry runs of its kind are unconfirmed in the fleet, and verify may not see their writes for %s", turns.LandingTime)
	if len(places) > 1 {
		hold.Kind = turns.FailingElsewhere
	}
	return hold
}

// followsLead never holds a location at which all is well.
func (t *turn) followsLead(d draft) *turns.Hold {
	r := t.request
	if d.Lead == nil || r.Manual || !r.LaneIsFailing {
		return nil
	}
	if d.Lead.Journey == r.Journey && r.InARow < turns.RunsToPage {
		return nil
	}
	return rationed("%s has begun to fail, and goes first at the locations that have yet to confirm that", d.Lead.Journey)
}

// backsOff is for dry runs without a verify.
func (t *turn) backsOff(d draft) *turns.Hold {
	r := t.request
	at := d.streakIndex(r.Journey)
	if at < 0 || r.Manual || d.key != r.Lanes[0] {
		return nil
	}
	streak := d.Streaks[at]
	own := slices.IndexFunc(streak.Senders, func(s sender) bool { return s.Location == t.share.location })
	if own >= 0 && streak.Senders[own].DryRuns != r.DryRuns {
		d.Streaks = slices.Delete(d.Streaks, at, at+1) // it has been edited
		return nil
	}
	if !r.NeverProven {
		return t.alternates(len(streak.Senders))
	}
	isConfirming := streak.Count < freeTries && r.InARow < turns.RunsToPage && (own >= 0 || len(streak.Senders) < 2)
	gap := streak.For
	if len(streak.Senders) > 1 && own == len(streak.Senders)-1 {
		gap += gap / 2 // it sent the latest, so another location gets the first chance
	}
	if isConfirming || d.seen.age(streak.timer) >= gap {
		return nil
	}
	hold := rationed("it has never been proven here, and backs off after %d unconfirmed dry runs in the fleet", streak.Count)
	if len(streak.Senders) > 1 {
		hold.Kind = turns.FailingElsewhere
	}
	return hold
}

// alternates lets each of n failing locations send every nth dry run, once it has confirmed the outage.
func (t *turn) alternates(n int) *turns.Hold {
	r := t.request
	if r.InARow < turns.RunsToPage || t.share.skipped[r.Journey] >= n-1 {
		return nil
	}
	t.skips = true
	return rationed("it is failing at %d locations, which take turns to send it", n)
}

func (t *turn) noteAnswer(isTaken bool) {
	s := t.share
	s.mu.Lock()
	defer s.mu.Unlock()
	if isTaken {
		s.hasTaken = true
		delete(s.skipped, t.request.Journey)
	} else if t.skips {
		s.skipped[t.request.Journey]++
	}
}

func (t *turn) recordOutcome(d draft) {
	r := t.request
	o := t.outcome
	isCounted := slices.ContainsFunc(d.Unconfirmed, func(u unconfirmed) bool { return u.Turn == t.id })
	if o.HasVerify && slices.Contains(o.Unconfirmed, d.key) && !isCounted {
		d.Unconfirmed = append(d.Unconfirmed, unconfirmed{newTimer(turns.LandingTime), t.id, t.share.location})
	}
	if r.AtPod {
		return // one pod does not speak for the service
	}
	switch {
	case o.Leads && (d.Lead == nil || d.Lead.Journey == r.Journey):
		length := turns.LeadTime + r.Timeout
		if o.HasVerify {
			length += turns.LandingTime // others may use up the room before its next run
		}
		d.Lead = &lead{newTimer(length), r.Journey}
	case o.Passed && r.InARow > 0 && d.Lead != nil && d.Lead.Journey == r.Journey:
		d.Lead = nil
	}
	if d.key == r.Lanes[0] {
		t.countStreak(d)
	}
}

func (t *turn) countStreak(d draft) {
	r := t.request
	at := d.streakIndex(r.Journey)
	if t.outcome.Passed && at >= 0 {
		d.Streaks = slices.Delete(d.Streaks, at, at+1)
	}
	if len(t.outcome.Unconfirmed) == 0 || t.outcome.HasVerify {
		return
	}
	if at < 0 {
		at = len(d.Streaks)
		d.Streaks = append(d.Streaks, streak{Journey: r.Journey})
	}
	s := &d.Streaks[at]
	if s.Turn == t.id {
		return
	}
	s.Turn = t.id
	s.Count++
	const mostDoublings = 10
	s.timer = newTimer(min(firstBackOff<<min(max(s.Count-freeTries, 0), mostDoublings), turns.LongestBackOff))
	s.Senders = slices.DeleteFunc(s.Senders, func(other sender) bool { return other.Location == t.share.location })
	s.Senders = append(s.Senders, sender{t.share.location, r.DryRuns})
}
