package simulation

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
)

// These oracles say that nobody is woken in vain.

func (w *world) checkPagesHaveCause(complain complaint) {
	for _, in := range w.inboxes {
		for i, m := range in {
			if (m.Event == alerting.Opened || m.Event == alerting.Escalated) && !w.hasCause(m, in[:i]) {
				complain(fmt.Sprintf("nothing warranted %q", m))
			}
		}
	}
}

func (w *world) hasCause(m message, earlier inbox) bool {
	switch m.Incident.Kind {
	case alerting.Availability:
		return w.wasInTrouble(m, earlier)
	case alerting.Safety:
		if m.isOfDebt() {
			return w.wasOverdue(m, earlier)
		}
		orders := w.ordersAt(w.named(m.Incident.Subject).endpoint)
		return len(orders) > 0 && orders[0].at <= m.at
	case alerting.Monitor:
		return w.hadOwnTrouble(m)
	default:
		return false
	}
}

// wasInTrouble wants a run that met a drawn outage since the service last recovered. A blip is no such outage, and nor
// is an overload that probe caused.
func (w *world) wasInTrouble(m message, earlier inbox) bool {
	s := w.named(m.Incident.Service)
	if m.Incident.Verdict == alerting.AtRisk {
		return w.podsSaid(s.endpoint, false, span{m.at - readinessMemory, m.at})
	}
	var since moment
	for _, before := range earlier {
		// A message of another incident may have overtaken this one.
		if before.at <= m.at && before.claimsRecovery() && w.named(before.Incident.Service) == s {
			since = w.lastPassBefore(s, before.at)
		}
	}
	return slices.ContainsFunc(w.visits, func(v *visit) bool {
		warrants := v.symptom.fails() || m.Incident.Verdict == alerting.Degraded
		return v.mayBe(s) && warrants && v.to >= since && v.from <= m.at && (v.lasting || w.wasRunByHand(v))
	})
}

// wasRunByHand reports whether an operator had just asked for a run that failed. Three such runs can fit in one blip.
func (w *world) wasRunByHand(v *visit) bool {
	return failed(v) && v.symptom != blocked && slices.ContainsFunc(w.happened, func(h event) bool {
		return h.action == runByHand && v.mayBe(subject{h.endpoint, everySKU}) && span{h.at, h.at + time.Second}.has(v.from)
	})
}

// lastPassBefore is the earliest of the times at which each of a service's journeys last passed.
func (w *world) lastPassBefore(s subject, at moment) moment {
	last := map[int]moment{}
	for _, v := range w.visits {
		if v.mayBe(s) && v.symptom == served && v.to <= at {
			last[v.subject.sku] = v.from
		}
	}
	for _, passed := range last {
		at = min(at, passed)
	}
	return at
}

func (m message) claimsRecovery() bool {
	return m.resolves() && m.Incident.Kind == alerting.Availability && strings.Contains(m.Incident.Resolution, "recovered")
}

// How long probe's own trouble must have lasted before anybody is told.
const (
	shortagePatience = 15 * time.Second
	storagePatience  = 15 * time.Second
	stallPatience    = 90 * time.Second
	notifierPatience = 2 * time.Minute
	noDataPatience   = 2 * time.Minute
)

// hadOwnTrouble wants a fault of the kind that a monitor incident names.
func (w *world) hadOwnTrouble(m message) bool {
	name, isNotifier := strings.CutPrefix(m.Incident.Subject, "notifier:")
	switch {
	case isNotifier:
		return w.couldNotReach(name, m.at)
	case name == "network":
		return hasLasted(w.blackouts, 0, m.at)
	case name == "storage":
		return hasLasted(w.timesOf(fullDisk), storagePatience, m.at)
	case name == "no-data":
		return w.lackedRuns(m.at)
	case name == "host":
		short := w.descriptors == fewDescriptors || hasLasted(w.shortageTimes(), shortagePatience, m.at)
		return short || hasLasted(w.pauses(), stallPatience, m.at)
	default:
		return false
	}
}

// hasLasted reports whether one of the faults began at least so long before a moment, and one was there in the last minute.
func hasLasted(faults []span, patience time.Duration, at moment) bool {
	began := slices.ContainsFunc(faults, func(s span) bool { return s.from <= at-patience })
	return began && slices.ContainsFunc(faults, span{at - time.Minute, at + rounding}.overlaps)
}

func (w *world) couldNotReach(notifier string, at moment) bool {
	faults := slices.Concat(w.shortageTimes(), w.blackouts)
	for _, r := range w.refusals {
		if strings.TrimRight(notifier, "x") != (names{}).notifier(r.notifier) {
			continue
		}
		needsPerson := r.status == http.StatusUnauthorized || r.status == http.StatusBadRequest
		if needsPerson && hasLasted([]span{r.span}, 0, at) {
			return true
		}
		faults = append(faults, r.span)
	}
	return hasLasted(faults, notifierPatience, at)
}

// lackedRuns reports whether a journey has gone without a run that counts, while probe was away or others of its kind failed.
func (w *world) lackedRuns(at moment) bool {
	lately := span{at - noDataPatience, at}
	wasAway := slices.ContainsFunc(w.absences(), lately.overlaps)
	for _, e := range w.endpoints {
		runs := w.runsOf(subject{e, everySKU}, lately)
		heldBack := e.dryRun && slices.ContainsFunc(runs, isBad)
		for sku := range e.journeys {
			ran := slices.ContainsFunc(runs, func(v *visit) bool { return v.subject == subject{e, sku} && v.to < at && !w.isDisturbed(v) })
			if !ran && (wasAway || heldBack) {
				return true
			}
		}
	}
	return false
}

// checkOnePage wants one incident at a time for a subject, one page for its opening, and one for all of an endpoint's orders.
func (w *world) checkOnePage(complain complaint) {
	for id, in := range w.inboxes {
		for i, m := range in {
			if m.Event != alerting.Opened {
				continue
			}
			if open, found := find(in[:i].openAt(m.at), m.isAboutTheSameAs); found {
				complain(fmt.Sprintf("notifier %d got %q while it had %q", id, m, open))
			}
			e := w.named(m.Incident.Subject).endpoint
			first, found := find(in[:i], func(earlier message) bool {
				return earlier.isOfOrders() && w.named(earlier.Incident.Subject).endpoint == e
			})
			if found && m.isOfOrders() {
				complain(fmt.Sprintf("notifier %d got %q as well as %q", id, m, first))
			}
		}
	}
}

// checkRecurrences wants an outage that soon returns to continue its incident, and from then on to be held.
func (w *world) checkRecurrences(complain complaint) {
	for _, in := range w.inboxes {
		ended := map[string]message{} // by service
		for _, m := range where(in, message.isOfFailures) {
			former, found := ended[m.Incident.Service]
			returns := found && m.Event == alerting.Opened && m.at-former.at < longestHold-hold(former)
			// An outage in a window stands alone, and ends any hold.
			endpoint := w.named(m.Incident.Service).endpoint
			if returns && m.Incident.ID != former.Incident.ID && !w.isMaintained(endpoint, span{former.at - settling, m.at}) {
				complain(fmt.Sprintf("%q does not continue %q", m, former))
			}
			if !m.claimsRecovery() {
				delete(ended, m.Incident.Service) // it is open, or an edit has ended it for good
				continue
			}
			ended[m.Incident.Service] = m
			if episodes := m.Incident.Episodes; len(episodes) > 0 && !w.wasAtRisk(m) {
				calm := w.momentOf(*episodes[len(episodes)-1].EndedAt)
				due := calm + hold(m)
				if m.at < due-time.Second && !w.isMaintained(endpoint, span{calm, m.at}) {
					complain(fmt.Sprintf("%q was to be held until %s", m, clock(due)))
				}
			}
		}
	}
}

// isOfFailures is true of an outage, and false of slowness and of pods that are unready while the journeys pass.
func (m message) isOfFailures() bool {
	return m.Incident.Kind == alerting.Availability && m.Incident.Verdict.Severity() == alerting.Critical
}

// hold is how long the resolution of an incident must wait, going by the gaps between its episodes.
func hold(resolution message) time.Duration {
	var longestGap time.Duration
	episodes := resolution.Incident.Episodes
	for i := 1; i < len(episodes); i++ {
		longestGap = max(longestGap, episodes[i].Since.Sub(*episodes[i-1].EndedAt))
	}
	return min(holdFactor*longestGap, longestHold)
}

// wasAtRisk reports whether a message's service had unready pods at the time, which ends a hold.
func (w *world) wasAtRisk(m message) bool {
	return w.podsSaid(w.named(m.Incident.Service).endpoint, false, span{m.at - readinessMemory, m.at})
}

func (m message) isAboutTheSameAs(other message) bool {
	return m.Incident.Kind == other.Incident.Kind && m.isOfDebt() == other.isOfDebt() && m.Incident.Subject == other.Incident.Subject
}
