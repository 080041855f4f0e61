package simulation

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// These oracles say that probe does no harm.

const (
	loadWindow = 10 * time.Second
	loadBurst  = 20
	// sheddingBurst is what the budget of a shop that sheds load holds, and gains within the window.
	sheddingBurst = 5 + 3

	mostLateOrders = 4
	landingTime    = 30 * time.Second
	// A journey with a longer interval makes up for a run that probe's own trouble has spoiled.
	makesUpAbove = 30 * time.Second
	// inFlight is how long after probe could know of an order a dry run that was on its way may still arrive.
	inFlight = 5 * time.Millisecond
)

// loadBound is twice the runs that the config schedules at a shop within a window, and the burst.
func (w *world) loadBound(s *shop, window span) int { return 2*w.scheduled(s, window) + loadBurst }

// sheddingBound is the schedule, the little that is left of the budget, and dry runs that start late for want of a turn.
func (w *world) sheddingBound(s *shop, window span) int {
	bound := w.scheduled(s, window) + sheddingBurst
	for _, e := range where(w.endpointsAt(s), func(e *endpoint) bool { return e.dryRun }) {
		bound += e.journeys
	}
	return bound
}

// scheduled counts every journey that could be due, since a shop cannot tell a scheduled run from an extra one.
func (w *world) scheduled(s *shop, window span) (runs int) {
	for _, e := range w.endpointsAt(s) {
		runs += e.scheduledInWindow() + e.journeys*w.debuts(e, window)
	}
	return runs
}

func (e *endpoint) scheduledInWindow() int {
	if e.every > loadWindow {
		return e.journeys
	}
	// Jitter can delay a run into the window.
	return int(math.Ceil(float64(e.journeys) * float64(loadWindow+e.jitter()) / float64(e.every)))
}

// debuts is how many times an endpoint's journeys were new shortly before or in the window. A new journey is scheduled
// to run within ten seconds, whatever its interval.
func (w *world) debuts(e *endpoint, window span) (count int) {
	const firstRunWithin = 10 * time.Second
	if window.from < firstRunWithin && e.every > firstRunWithin {
		count++
	}
	for _, h := range w.happened {
		if h.action == renameJourneys && h.endpoint == e && window.overlaps(span{h.at, h.at + h.length + firstRunWithin}) {
			count++
		}
	}
	return count
}

func (w *world) checkLoad(complain complaint) {
	for _, s := range w.shops {
		visits := where(w.visits, func(v *visit) bool { return v.shop == s && v.symptom != unreached && !v.continues })
		first := 0
		for last, v := range visits {
			window := span{v.from - loadWindow, v.from}
			for visits[first].from <= window.from {
				first++
			}
			bound := w.loadBound(s, window)
			if w.isKnownToShed(s, window) {
				bound = min(bound, w.sheddingBound(s, window))
			}
			if runs := last - first + 1; runs > bound {
				complain(fmt.Sprintf("shop %d got %d runs from %s, and the bound is %d", s.id, runs, window, bound))
				break
			}
		}
	}
}

// isKnownToShed reports whether, all through a window, probe had been turned away by the shop within the last ten seconds.
func (w *world) isKnownToShed(s *shop, window span) bool {
	lately := span{window.from - loadWindow, window.to}
	sheds := slices.ContainsFunc(w.outages, func(o outage) bool { return o.shop == s && o.symptom.sheds() && o.overlaps(lately) })
	if !sheds || slices.ContainsFunc(w.absences(), lately.overlaps) {
		return false
	}
	var known []span
	for _, v := range w.visits {
		if v.shop == s && !v.atPod && v.symptom.sheds() && lately.has(v.from) {
			known = append(known, span{v.to + inFlight, v.from + loadWindow})
		}
	}
	return len(clearStretches(window, known)) == 0
}

// heardAt is when probe had the answer that admitted an order. It never had one that was hidden, or lost in a crash.
func (w *world) heardAt(o *order) (at moment, heard bool) {
	at = o.admittedAt
	for _, h := range w.happened {
		if h.action == pause && (span{h.at, h.at + h.length}).has(at) {
			at = h.at + h.length
		}
		if h.action == crash && o.at <= h.at && h.at <= at {
			return 0, false
		}
	}
	return at, o.admittedAt > 0
}

// firstHeard is when probe first had an answer that admitted one of the orders.
func (w *world) firstHeard(orders []*order) (first moment, found bool) {
	for _, o := range orders {
		if at, heard := w.heardAt(o); heard && (!found || at < first) {
			first, found = at, true
		}
	}
	return first, found
}

func (w *world) ordersAt(e *endpoint) []*order {
	return where(w.orders, func(o *order) bool { return o.endpoint == e })
}

func (w *world) checkOrders(complain complaint) {
	for _, e := range w.endpoints {
		orders := w.ordersAt(e)
		marker, _ := w.markerOf(e)
		heard := where(orders, func(o *order) bool {
			_, heard := w.heardAt(o)
			return heard
		})
		known, _ := w.firstHeard(orders)
		switch {
		case len(orders) == 0:
		case marker.endpoint == nil:
			complain(fmt.Sprintf("%s honours the marker, and got %d requests without it", e, len(orders)))
		case e.verify && e.verifyEach && !w.wasLookedFor(orders[0]):
			checkOrdersThatNobodySaw(orders, complain)
		case e.verify && marker.lag == 0 && len(orders) > 1:
			complain(fmt.Sprintf("%s has verify and shows an order at once, but took %d", e, len(orders)))
		case e.verify && len(orders) > mostLateOrders:
			complain(fmt.Sprintf("%s has verify and shows an order after %s, but took %d", e, marker.lag, len(orders)))
		case marker.from == 0 && len(heard) > 1:
			complain(fmt.Sprintf("%s never honoured the marker, and admitted %d orders", e, len(heard)))
		case len(heard) > 0 && orders[len(orders)-1].at > known+inFlight:
			complain(fmt.Sprintf("%s admitted an order at %s, and got another at %s", e, clock(known), clock(orders[len(orders)-1].at)))
		}
	}
}

// wasLookedFor reports whether probe had the answer of a verify right after an order, or that of the dry run admitted it.
func (w *world) wasLookedFor(o *order) bool {
	_, admitted := w.heardAt(o)
	return admitted || o.visit.verifiedAfter && !slices.ContainsFunc(w.absences(), o.visit.overlaps)
}

// checkOrdersThatNobodySaw is the weaker bound for journeys whose verify sees only their own orders.
func checkOrdersThatNobodySaw(orders []*order, complain complaint) {
	for i, o := range orders {
		if slices.ContainsFunc(orders[:i], func(earlier *order) bool { return earlier.subject == o.subject }) {
			complain(fmt.Sprintf("%s has verify, and took a second order at %s", o.subject, clock(o.at)))
		}
		if i > mostLateOrders && o.at-orders[i-mostLateOrders].at < landingTime {
			complain(fmt.Sprintf("%s has verify, and took five orders in the %s before %s", o.endpoint, landingTime, clock(o.at)))
		}
	}
}

// checkRestartsAddNoDryRun counts the dry runs of each journey until something first gives it a reason for an extra run.
func (w *world) checkRestartsAddNoDryRun(complain complaint) {
	for _, e := range where(w.endpoints, func(e *endpoint) bool { return e.dryRun }) {
		calm := w.calmUntil(e)
		// The first run is early, and may be followed by one on the schedule after half an interval.
		allowed := 1 + int((calm+e.every/2)/e.every)
		sent := make([]int, e.journeys)
		for _, v := range w.visits {
			if v.dryRun && v.subject.endpoint == e && v.from < calm {
				sent[v.subject.sku]++
			}
		}
		if most := slices.Max(sent); most > allowed {
			complain(fmt.Sprintf("a journey of %s sent %d dry runs by %s, and its schedule has %d", e, most, clock(calm), allowed))
		}
	}
}

func (w *world) calmUntil(e *endpoint) moment {
	until := w.ended
	for _, v := range w.visits {
		// Trouble at a service makes those that it depends on run early, and those that depend on it.
		related := slices.ContainsFunc(w.endpoints, func(other *endpoint) bool {
			return v.mayBe(subject{other, everySKU}) && (other == e || other.needs(e) || e.needs(other))
		})
		if related && v.symptom != served {
			until = min(until, v.from)
		}
	}
	if e.every > makesUpAbove {
		for _, s := range slices.Concat(w.pauses(), w.shortageTimes(), w.troubledWrites(e)) {
			until = min(until, s.from)
		}
	}
	for _, h := range slices.Concat(w.happened, w.releases) {
		if h.endpoint == e && h.action != renameServices {
			until = min(until, h.at)
		}
	}
	return until
}

// needs reports whether e depends on other, directly or not.
func (e *endpoint) needs(other *endpoint) bool {
	return e.dependsOn != nil && (e.dependsOn == other || e.dependsOn.needs(other))
}
