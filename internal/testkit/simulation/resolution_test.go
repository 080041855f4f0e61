package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// This oracle says that every incident ends.

// timeToResolve is how long an endpoint's incident may stay open once every fault is over.
func (w *world) timeToResolve(e *endpoint) time.Duration {
	outages := where(w.outages, func(o outage) bool { return o.hits(e) })
	passes := 25
	if len(outages) > 1 || slices.ContainsFunc(outages, func(o outage) bool { return o.partial }) {
		passes = 100
	}
	// A journey that runs rarely looks again after as long as its trouble has lasted.
	wait := min(e.every, max(time.Minute, w.end())*2) + time.Duration(passes)*min(e.every, 30*time.Second)
	if e.writes {
		// It gets three runs an interval at most.
		wait = max(wait, time.Duration(2+passes/(1+mostExtraRuns))*e.every)
	}
	if e.dryRun && slices.ContainsFunc(outages, func(o outage) bool { return w.hasUnproven(e, o.to) }) {
		// It gets no extra runs until it is proven. Its second run can be an interval and a half after its first.
		wait += e.every*3/2 + e.jitter()
	}
	if e.verify {
		wait += verifyDelay
	}
	backsOff := e.dryRun && !e.verify && slices.ContainsFunc(outages, func(o outage) bool { return w.hasUnproven(e, o.from) })
	if backsOff {
		wait += min(longestBackoff, w.end())
	}
	if w.hasSpentExtraRuns(e, forever) {
		// It is left with its schedule, for three passes that span half an hour.
		wait = max(wait, max(fewestPasses*e.every, 30*time.Minute)+e.every)
	}
	if w.recurred(e) {
		wait += min(longestHold, holdFactor*w.end())
	}
	return wait
}

func (w *world) recurred(e *endpoint) bool {
	return slices.ContainsFunc(w.inboxes[0], func(m message) bool {
		return m.Incident.Recurrences > 0 && w.named(m.Incident.Service).endpoint == e
	})
}

// lastResolution is when everything must be over.
func (w *world) lastResolution() (at moment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range w.endpoints {
		at = max(at, w.resolutionDue(e))
	}
	if slices.ContainsFunc(w.inboxes[0], func(m message) bool { return m.Incident.Subject == "host" }) {
		at += longestHostHold
	}
	return at + deliveryTime + pagerBackoff
}

func (w *world) resolutionDue(e *endpoint) moment {
	calm := w.end()
	for _, h := range slices.Concat(w.happened, w.releases, w.operated) {
		calm = max(calm, h.at+h.length)
	}
	return calm + w.timeToResolve(e)
}

func (w *world) checkEverythingResolves(complain complaint) {
	for id, in := range w.inboxes {
		for _, m := range in.openAt(w.ended) {
			complain(fmt.Sprintf("notifier %d never heard the end of %q", id, m))
		}
		for _, m := range where(in, message.resolves) {
			e := w.named(m.Incident.Service).endpoint
			if m.Incident.Kind == alerting.Availability && m.at > w.resolutionDue(e) {
				complain(fmt.Sprintf("%q was due by %s", m, clock(w.resolutionDue(e))))
			}
		}
	}
}
