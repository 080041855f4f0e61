package simulation

import (
	"cmp"
	"slices"
	"time"
)

// absences are the times when probe could neither run journeys nor send messages, or not reliably.
func (w *world) absences() []span {
	absences := slices.Concat(w.blackouts, w.shortageTimes())
	for _, h := range w.happened {
		if h.action == restart || h.action == crash || h.action == pause || h.byRestart {
			absences = append(absences, span{h.at, h.at + h.length})
		}
	}
	return absences
}

func (w *world) shortageTimes() (times []span) {
	for _, s := range w.shortages {
		times = append(times, s.span)
	}
	return times
}

func (w *world) pauses() []span { return w.timesOf(pause) }

func (w *world) timesOf(a action) (times []span) {
	for _, h := range w.happened {
		if h.action == a {
			times = append(times, span{h.at, h.at + h.length})
		}
	}
	return times
}

// blindTimes adds the times when probe knew nothing of an endpoint's journeys, or was right not to run them.
func (w *world) blindTimes(e *endpoint) []span {
	blind := w.absences()
	for _, h := range w.happened {
		if h.endpoint == e && h.action != runByHand {
			blind = append(blind, span{h.at, h.at + h.length})
		}
	}
	for _, o := range where(w.operated, func(o event) bool { return o.endpoint == e }) {
		blind = append(blind, span{o.at, o.at + o.length})
	}
	if e.writes {
		blind = append(blind, w.timesOf(fullDisk)...)
	}
	if orders := w.ordersAt(e); len(orders) > 0 && w.isDetectable(e) {
		quarantine := span{orders[0].at, w.ended}
		for _, r := range w.releases {
			if r.endpoint == e {
				quarantine.to = r.at
			}
		}
		blind = append(blind, quarantine)
	}
	return blind
}

// timesWithoutSight adds the runs that a debt kept from seeing an outage. The debt's own page stands in for that outage's.
func (w *world) timesWithoutSight(e *endpoint) []span {
	blind := w.blindTimes(e)
	for _, v := range w.visits {
		if v.subject.endpoint == e && v.mayBeBlocked {
			blind = append(blind, v.span)
		}
	}
	return blind
}

// clearStretches returns what is left of a span without the gaps.
func clearStretches(whole span, gaps []span) (stretches []span) {
	slices.SortFunc(gaps, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, gap := range gaps {
		if gap.from > whole.from {
			stretches = append(stretches, span{whole.from, min(gap.from, whole.to)})
		}
		whole.from = max(whole.from, gap.to)
	}
	return where(append(stretches, whole), func(s span) bool { return s.length() > 0 })
}

// afterClear is the end of the first stretch of that length, from a moment on, that no gap disturbs.
func afterClear(from moment, length time.Duration, gaps []span) moment {
	stretch, _ := find(clearStretches(span{from, forever}, gaps), func(s span) bool { return s.length() >= length })
	return stretch.from + length
}

// isDisturbed reports whether something happened to probe during a run, so that it may not have judged it.
func (w *world) isDisturbed(v *visit) bool {
	around := span{v.from - settling, v.to + 2*settling}
	return slices.ContainsFunc(w.absences(), around.overlaps) || v.isOfWriter() && slices.ContainsFunc(w.timesOf(fullDisk), around.overlaps)
}
