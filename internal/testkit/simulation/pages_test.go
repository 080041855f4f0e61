package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// These oracles say that no page is missed or lost.

// What the docs allow probe, beyond the runs themselves.
const (
	badRuns         = 3
	dependencyHold  = 30 * time.Second
	verifyDelay     = landingTime
	confirmingTime  = time.Minute
	extraRuns       = 20
	longestBackoff  = 15 * time.Minute
	holdFactor      = 3
	longestHold     = 30 * time.Minute
	longestHostHold = 20 * time.Minute
	// A call to a notifier may hang for 10 s, and the next comes up to 8 s after its backoff or its Retry-After.
	deliveryTime = 10*time.Second + notifierRetryAfter + 8*time.Second
	// settling covers a start, an evaluation, and the time for which a pause makes probe distrust its runs.
	settling = 3 * time.Second
)

// timeToPage is how long a total outage may last before it has paged.
func (w *world) timeToPage(e *endpoint) time.Duration {
	const longestPause = 12 * time.Second
	interval := max(e.every, w.roundOfDescriptors()) + e.jitter()
	wait := badRuns * (interval + e.timeForRun())
	if w.canConfirm(e) {
		wait = min(wait, interval+badRuns*e.timeForRun()+(badRuns-1)*longestPause)
	}
	if e.verify {
		wait += verifyDelay
	}
	return wait + e.dependencyHold() + settling
}

// timeForRun includes the wait for another journey's run at the same account.
func (e *endpoint) timeForRun() time.Duration {
	if e.sharesAccount() {
		return 2 * e.longestRun()
	}
	return e.longestRun()
}

func (e *endpoint) sharesAccount() bool { return e.oneAccount && e.journeys > 1 }

// roundOfDescriptors is how long it takes all journeys to hang once, if they must queue for the few descriptors there are.
func (w *world) roundOfDescriptors() (round time.Duration) {
	const shareOfRuns = 12
	if w.descriptors != fewDescriptors {
		return 0
	}
	for _, e := range w.endpoints {
		round += time.Duration(e.journeys) * e.longestRun() / shareOfRuns
	}
	return round
}

// timeOfTurn is how long a service that takes turns may page after the one before: three runs, or the room for them.
func (e *endpoint) timeOfTurn() time.Duration {
	return max(landingTime+badRuns*e.timeForRun(), badRuns*(e.every+e.jitter()+e.timeForRun()))
}

// canConfirm reports whether an endpoint can count on extra runs: it needs no proof, and its shop has a budget to spare.
func (w *world) canConfirm(e *endpoint) bool {
	journeys := 0
	for _, neighbour := range w.endpointsAt(e.shop) {
		journeys += neighbour.journeys
	}
	sheds := slices.ContainsFunc(w.outages, func(o outage) bool { return o.shop == e.shop && o.symptom.sheds() })
	return !e.dryRun && !sheds && journeys <= 5
}

func (w *world) checkOutagesPage(complain complaint) {
	for _, o := range where(w.outages, func(o outage) bool { return !o.partial }) {
		for _, e := range where(w.endpoints, o.hits) {
			wait := w.timeToPage(e)
			for _, stretch := range clearStretches(o.span, w.timesWithoutSight(e)) {
				if stretch.length() <= wait {
					continue
				}
				for _, at := range []moment{stretch.from + wait, stretch.to - time.Millisecond} {
					due := len(e.services())
					if w.takesTurns(e, at) {
						due = min(due, 1+int((at-stretch.from-wait)/e.timeOfTurn()))
					}
					w.checkPaged(e, o, at, due, complain)
				}
			}
		}
	}
}

// checkFailuresAreConfirmed wants a page within a minute of a run that met an outage, however rarely its journey runs.
func (w *world) checkFailuresAreConfirmed(complain complaint) {
	for _, o := range where(w.outages, func(o outage) bool { return !o.partial && o.symptom.fails() }) {
		for _, e := range where(w.endpoints, func(e *endpoint) bool { return o.hits(e) && w.canConfirm(e) }) {
			for _, stretch := range clearStretches(o.span, w.timesWithoutSight(e)) {
				first, found := find(w.runsOf(subject{e, everySKU}, stretch), func(v *visit) bool {
					return v.subject.endpoint == e && failed(v) && !w.isDisturbed(v)
				})
				if !found {
					continue
				}
				due := first.from + confirmingTime + e.dependencyHold()
				// A journey that writes may have had its two extra runs before this one. checkOutagesPage has its bound.
				mayLackRuns := e.writes && first.from > e.every/2
				if stretch.has(due) && !w.hasSpentExtraRuns(e, due) && !mayLackRuns {
					w.checkPaged(e, o, due, 1, complain)
				}
			}
		}
	}
}

// hasSpentExtraRuns reports whether a journey that runs rarely may have used up its own extra runs.
func (w *world) hasSpentExtraRuns(e *endpoint, by moment) bool {
	for sku := range e.journeys {
		if e.every > time.Minute && len(w.runsOf(subject{e, sku}, span{0, by})) >= extraRuns {
			return true
		}
	}
	return false
}

func (e *endpoint) dependencyHold() time.Duration {
	if e.dependsOn == nil {
		return 0
	}
	return dependencyHold
}

// takesTurns reports whether an endpoint's runs must go one at a time. Its services then page one after another.
func (w *world) takesTurns(e *endpoint, at moment) bool {
	return e.verify || e.sharesAccount() || e.dryRun && (len(w.ordersAt(e)) > 0 || w.hasUnproven(e, at))
}

// hasUnproven reports whether one of an endpoint's journeys may never have been seen to pass.
func (w *world) hasUnproven(e *endpoint, by moment) bool {
	for sku := range e.journeys {
		proves := func(v *visit) bool { return v.subject.sku == sku && v.dryRun && !failed(v) && !w.isDisturbed(v) }
		if !slices.ContainsFunc(w.runsOf(subject{e, sku}, span{0, by}), proves) {
			return true
		}
	}
	return false
}

// checkPaged wants an open page for so many of an endpoint's services.
func (w *world) checkPaged(e *endpoint, o outage, at moment, due int, complain complaint) {
	for id, in := range w.inboxes {
		open := where(in.openAt(at), func(m message) bool {
			return m.Incident.Kind == alerting.Availability && (m.Incident.Severity == alerting.Critical || !o.symptom.fails())
		})
		unpaged := where(e.services(), func(s subject) bool {
			// The page of a dependency stands in for that of the service.
			return !slices.ContainsFunc(open, func(m message) bool {
				paged := w.named(m.Incident.Service)
				return paged == s || e.needs(paged.endpoint)
			}) && !w.awaitsFreshRun(s, in, at)
		})
		if len(e.services())-len(unpaged) < due {
			complain(fmt.Sprintf("at %s, notifier %d had no open page for %v (%s)", clock(at), id, unpaged, o))
			return
		}
	}
}

// awaitsFreshRun reports whether a dependency's page has only just ended, and no run since has shown that s still fails.
func (w *world) awaitsFreshRun(s subject, in inbox, at moment) bool {
	return slices.ContainsFunc(in, func(m message) bool {
		justEnded := m.resolves() && m.Incident.Kind == alerting.Availability && span{m.at, m.at + dependencyHold + settling}.has(at)
		if !justEnded || !s.needs(w.named(m.Incident.Service).endpoint) {
			return false
		}
		return !slices.ContainsFunc(w.runsOf(s, span{m.at + settling, at}), func(v *visit) bool {
			return v.subject.endpoint != nil && isBad(v) && v.to < at-settling
		})
	})
}

// isDetectable reports whether probe has any way to learn of an endpoint's orders.
func (w *world) isDetectable(e *endpoint) bool {
	_, heard := w.firstHeard(w.ordersAt(e))
	return heard || e.verify
}

// mustKnowAt is when probe was first told of an order: by the answer to a dry run, or by verify.
func (w *world) mustKnowAt(e *endpoint) (moment, bool) {
	orders := w.ordersAt(e)
	if at, heard := w.firstHeard(orders); heard || !e.verify || len(orders) == 0 {
		return at, heard
	}
	told, found := find(w.visits, func(v *visit) bool {
		return v.subject.overlaps(orders[0].subject) && v.from > orders[0].showsAt && !v.symptom.fails() && !w.isDisturbed(v)
	})
	if !found {
		return 0, false
	}
	return told.to, true
}

func (w *world) checkOrdersPage(complain complaint) {
	for _, e := range w.endpoints {
		known, told := w.mustKnowAt(e)
		due := afterClear(known, settling, w.absences())
		for id, in := range w.inboxes {
			paged := slices.ContainsFunc(in, func(m message) bool {
				return m.isOfOrders() && w.named(m.Incident.Subject).endpoint == e && m.at <= due
			})
			if told && !paged {
				complain(fmt.Sprintf("%s told probe of an order at %s, and notifier %d had no page by %s", e, clock(known), id, clock(due)))
			}
		}
	}
}

// checkShortagesPage wants word of a shortage that has kept three runs in a row from being made.
func (w *world) checkShortagesPage(complain complaint) {
	frequent := slices.ContainsFunc(w.endpoints, func(e *endpoint) bool { return e.every <= 10*time.Second && len(w.ordersAt(e)) == 0 })
	for _, s := range w.shortages {
		undisturbed := len(where(w.absences(), s.overlaps)) == 1
		if !frequent || !undisturbed || s.partial || s.length() < 45*time.Second {
			continue
		}
		for id, in := range w.inboxes {
			if !slices.ContainsFunc(in.openAt(s.to), func(m message) bool { return m.Incident.Kind == alerting.Monitor }) {
				complain(fmt.Sprintf("notifier %d was not told of the shortage from %s", id, s.span))
			}
		}
	}
}

// checkDelivery wants each incident's messages in order, and each as soon as its notifier can be reached.
func (w *world) checkDelivery(complain complaint) {
	for id, in := range w.inboxes {
		gaps := w.absences()
		for _, r := range where(w.refusals, func(r refusal) bool { return r.notifier == id }) {
			gaps = append(gaps, r.span)
		}
		last := map[string]message{}
		for _, m := range in {
			before, known := last[m.Incident.ID]
			last[m.Incident.ID] = m
			switch isOpen := known && !before.resolves(); {
			case m.at < before.at:
				complain(fmt.Sprintf("notifier %d got %q after %q", id, m, before))
			case !isOpen && m.Event != alerting.Opened:
				complain(fmt.Sprintf("notifier %d got %q of an incident that it did not know to be open", id, m))
			case m.arrived > afterClear(m.at, deliveryTime+usualLatency*time.Duration(len(in)), gaps):
				complain(fmt.Sprintf("notifier %d got %q only at %s", id, m, clock(m.arrived)))
			}
		}
	}
}
