package safety

import (
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/turns"
)

// This file adds what this probe knows to a lane that it is about to write. All of it is safe to repeat, since the answer
// to a write can be lost.

const (
	// A lane's copy of a quarantine lists only so many endpoints beside its own. A matrix would otherwise fill the bucket.
	mostEndpoints = 16
	// streakMemory is how long a streak outlasts its back-off.
	streakMemory = time.Hour

	placePrefix = "at location "
)

func (s *Share) bringUpToDate(d draft, quarantines []checks.Quarantine, ending []*turn) {
	if d.seen.lost != nil && d.seen.lost.Birth != d.Birth {
		d.restore(d.seen.lost)
	}
	s.mergeQuarantines(d, quarantines)
	s.mergeDebts(d)
	if h := d.Holder; s.canVouchFor(h) {
		h.For = h.Busy + turns.LandingTime
	}
	for _, t := range ending {
		t.giveBack(d)
	}
	d.dropExpired()
}

// restore puts back what the bucket has lost. What this probe last saw may be out of date, so the lane also pauses until
// any run that began before the loss is over.
func (d draft) restore(lost *lane) {
	d.Pause = new(newTimer(lost.Span + turns.LandingTime))
	d.Span = max(d.Span, lost.Span)
	if d.Holder == nil {
		d.Holder = lost.Holder
	}
	for _, q := range lost.Quarantines {
		d.addQuarantine(q)
	}
	for _, debt := range lost.Debts {
		if d.debtIndex(debt.ID) < 0 {
			d.Debts = append(d.Debts, debt)
		}
	}
}

func (s *Share) mergeQuarantines(d draft, own []checks.Quarantine) {
	for _, q := range own {
		if slices.Contains(q.Endpoints, d.key) {
			q.Reason = placed(s.location, q.Reason)
			d.addQuarantine(q)
		}
	}
	d.Quarantines = slices.DeleteFunc(d.Quarantines, func(q checks.Quarantine) bool { return s.ended.hasQuarantine(q.ID) })
}

func (d draft) addQuarantine(q checks.Quarantine) {
	if d.hasQuarantine(q.ID) {
		return
	}
	q.Endpoints = slices.Clip(q.Endpoints[:min(len(q.Endpoints), mostEndpoints)])
	if !slices.Contains(q.Endpoints, d.key) {
		q.Endpoints = append(q.Endpoints, d.key)
	}
	d.Quarantines = append(d.Quarantines, q)
}

func (n *lane) hasQuarantine(id string) bool {
	return slices.ContainsFunc(n.Quarantines, func(q checks.Quarantine) bool { return q.ID == id })
}

// placed says where something happened, unless the reason has that already.
func placed(location, reason string) string {
	if location == "" || strings.HasPrefix(reason, placePrefix) {
		return reason
	}
	return placePrefix + location + ", " + reason
}

func (d draft) dropExpired() {
	if d.Pause != nil && d.seen.left(*d.Pause) == 0 {
		d.Pause = nil
	}
	if d.Lead != nil && d.seen.left(d.Lead.timer) == 0 {
		d.Lead = nil
	}
	d.Unconfirmed = slices.DeleteFunc(d.Unconfirmed, func(u unconfirmed) bool { return d.seen.left(u.timer) == 0 })
	d.Streaks = slices.DeleteFunc(d.Streaks, func(s streak) bool { return d.seen.age(s.timer) > s.For+streakMemory })
}
