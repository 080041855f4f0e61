package ledger

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/turns"
	"github.com/probe/probe/internal/pick"
)

const (
	// LandingTime is the same on one probe and in a fleet, as are the three after it.
	LandingTime = turns.LandingTime
	// MostUnconfirmed bounds the dry runs with a verify that are within their landing time.
	MostUnconfirmed = turns.MostUnconfirmed
	runsToPage      = turns.RunsToPage
	leadTime        = turns.LeadTime
	// longestBlip is how long failures in a row must span, for the default rule to take them for more than a blip.
	longestBlip = 3 * time.Second
	// A dry run that fails sooner than this keeps nobody waiting.
	slowFailure = time.Second
)

// lane holds the dry runs that one fault of a server would all turn into writes: those to one endpoint, or those of
// one group. Each dry run is in the lane of its endpoint, and in that of its group if it has one.
type lane struct {
	members int
	// group is set in the lane of an endpoint. It is the key of the group that the endpoint was last seen in.
	group string
	// view is the View of one member. mixedViews is set if the members do not all have the same.
	view           string
	mixedViews     bool
	busy           bool
	wasQuarantined bool
	// cutOffAt is the start of the latest run that was in flight when probe died.
	cutOffAt time.Time
	// unconfirmed has the latest dry runs that may have written, oldest first. Only those with a verify count.
	unconfirmed []sending
	// latest is the last dry run that was sent, whatever came of it.
	latest sending
	// lead is a journey that has begun to fail, and keeps the lane until leadUntil. If all took turns, none would
	// gather enough failures to page for minutes.
	lead      string
	leadUntil time.Time
	// leadSince is the end of the lead's first failed run.
	leadSince time.Time
	// isFailing says that the latest run with a turn of the fleet failed.
	isFailing bool
}

// sending is one dry run on the wire. endedAt is the end of its run.
type sending struct {
	journey         string
	sentAt, endedAt time.Time
}

func (s sending) String() string { return s.journey + " at " + s.sentAt.UTC().Format(time.RFC3339) }

func (l *Ledger) lane(key string) *lane {
	if l.lanes[key] == nil {
		l.lanes[key] = &lane{}
	}
	return l.lanes[key]
}

func (l *Ledger) countMembers(journeys []*Journey) {
	for _, lane := range l.lanes {
		lane.members = 0
		lane.mixedViews = false
	}
	for _, j := range journeys {
		for _, d := range j.DryRuns {
			for _, key := range d.Lanes {
				lane := l.lane(key)
				lane.mixedViews = lane.mixedViews || lane.members > 0 && lane.view != d.View
				lane.view = d.View
				lane.members++
				lane.noteSent(j.Name, l.records[j.Name].SentAt)
			}
		}
	}
}

// needsTurn reports whether the dry run must go alone. With a verify it always must, or the verify could miss a write.
// In a fleet it must too, and so each probe has one run at most in the fleet's queue.
func (l *Ledger) needsTurn(d *DryRun) bool {
	return d.HasVerify || l.isInFleet() || !l.trusted[d.Digest]
}

func (n *lane) noteSent(journey string, at time.Time) {
	if at.After(n.latest.sentAt) {
		n.latest = sending{journey: journey, sentAt: at}
	}
}

func (n *lane) noteUnconfirmed(s sending) {
	n.unconfirmed = append(n.unconfirmed, s)
	slices.SortFunc(n.unconfirmed, func(a, b sending) int { return a.endedAt.Compare(b.endedAt) })
	n.unconfirmed = n.unconfirmed[max(0, len(n.unconfirmed)-MostUnconfirmed):]
}

func (n *lane) endLead() {
	n.lead = ""
	n.leadUntil = time.Time{}
}

// roomAt is when fewer than limit unconfirmed dry runs can still land.
func (n *lane) roomAt(limit int) time.Time {
	if len(n.unconfirmed) < limit {
		return time.Time{}
	}
	return n.unconfirmed[len(n.unconfirmed)-limit].endedAt.Add(LandingTime)
}

// roomFor is when the limit on unconfirmed dry runs lets the journey run.
func (l *Ledger) roomFor(j *Journey) (at time.Time) {
	hasPaged := l.records[j.Name].InARow >= runsToPage
	for _, d := range j.DryRuns {
		if !d.HasVerify {
			continue
		}
		for _, key := range d.Lanes {
			lane := l.lane(key)
			limit := MostUnconfirmed
			if hasPaged && lane.members > 1 {
				limit /= 2 // journeys that stay broken must leave room for the others
			}
			at = pick.Later(at, lane.roomAt(limit))
		}
	}
	return at
}

// mayStillLand reports whether any dry run of the journey's kind is unconfirmed, and too recent for verify to be sure of.
func (l *Ledger) mayStillLand(j *Journey, now time.Time) bool {
	for _, d := range j.DryRuns {
		isInDoubt := func(key string) bool { return now.Before(l.lane(key).roomAt(1)) }
		if d.HasVerify && slices.ContainsFunc(d.Lanes, isInDoubt) {
			return true
		}
	}
	return false
}

// ledUntil is how long another journey keeps a lane that this one needs.
func (l *Ledger) ledUntil(j *Journey) (until time.Time) {
	for _, d := range j.DryRuns {
		if !l.needsTurn(d) {
			continue
		}
		for _, key := range d.Lanes {
			if lane := l.lane(key); lane.lead != j.Name {
				until = pick.Later(until, lane.leadUntil)
			}
		}
	}
	return until
}

// decisiveAt is when a lead may take the run that ends its lead. Any sooner, and the run could have met the same blip
// as the first. The page would then need one more, which has to wait until the others have had their turns.
func (l *Ledger) decisiveAt(j *Journey) (at time.Time) {
	if l.records[j.Name].InARow != runsToPage-1 {
		return time.Time{}
	}
	if l.isInFleet() {
		at = l.decisiveInFleetAt(j)
	}
	for _, lane := range l.lanesToTake(j) {
		if lane.lead == j.Name {
			at = pick.Later(at, lane.leadSince.Add(longestBlip))
		}
	}
	return at
}

// mayResumeTrust reports whether the journey takes turns only because probe has restarted, or another endpoint was
// quarantined. Such a journey waits one timeout at most, so that the page about a hung server is not late.
func (l *Ledger) mayResumeTrust(j *Journey) bool {
	for _, d := range j.DryRuns {
		wasQuarantined := slices.ContainsFunc(d.Lanes, func(key string) bool { return l.lane(key).wasQuarantined })
		if l.needsTurn(d) && (d.HasVerify || l.isInFleet() || !l.everProven[d.Digest] || wasQuarantined) {
			return false
		}
	}
	return true
}
