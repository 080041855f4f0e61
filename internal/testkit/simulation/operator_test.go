package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/planned"
)

const (
	pauseJourneys action = "pause the journeys of"
	maintain      action = "begin maintenance of"
)

func TestPromisesHoldThroughPausesAndMaintenance(t *testing.T) {
	const share = 10 // of the seeds
	for seed := *firstSeed; seed < *firstSeed+max(*seeds/share, 1); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { playPlan(t, withOperator(draw(seed))) })
	}
}

// withOperator adds a pause or a maintenance window to a story. It takes renames out, since both go by name.
func withOperator(p *plan) *plan {
	d := dice{p, rand.New(rand.NewPCG(p.seed, 2))}
	d.events = slices.DeleteFunc(d.events, func(e event) bool { return e.action == renameJourneys || e.action == renameServices })
	d.events = append(d.events, event{
		at: d.tenseMoment(), action: oneOf(d, pauseJourneys, maintain), endpoint: d.victim(), length: d.between(5*second, 200*second),
	})
	slices.SortStableFunc(d.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	return p
}

// operate begins a pause or a window, which then ends by itself.
func (w *world) operate(e event) {
	until := time.Now().Add(e.length)
	var services []string
	for _, sku := range e.endpoint.skus() {
		services = append(services, w.names.service(e.endpoint, sku))
		if e.action == pauseJourneys {
			_, err := w.process.Pause(planned.Pause{Journey: w.names.journey(e.endpoint, sku), Until: until, By: "operator"})
			w.must(err)
		}
	}
	if e.action == maintain {
		_, err := w.process.ScheduleMaintenance(planned.Window{Name: "work", Services: services, End: until, By: "operator"})
		w.must(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	e.length = w.momentOf(until) - w.now()
	e.at = w.now()
	w.operated = append(w.operated, e)
}

func (w *world) isMaintained(e *endpoint, during span) bool {
	return slices.ContainsFunc(w.operated, func(o event) bool {
		return o.action == maintain && o.endpoint == e && during.overlaps(span{o.at, o.at + o.length + settling})
	})
}

// mutedTimes is when an incident needs no alert: from the start of a pause or a window, until its service is seen to fail again.
func (w *world) mutedTimes(opened message) (times []span) {
	subject := w.named(opened.Incident.Service)
	for _, o := range w.operated {
		if o.endpoint == subject.endpoint && opened.at <= o.at+settling {
			times = append(times, span{o.at, w.failsInARow(subject, o.at+o.length+settling)})
		}
	}
	return times
}

// checkPlansHold wants no run in a pause but for a cleanup, and no page for an outage in a pause or a window.
func (w *world) checkPlansHold(complain complaint) {
	for _, o := range w.operated {
		during := span{o.at + settling, o.at + o.length}
		for _, v := range w.visits {
			isForCleanup := o.endpoint.writes && !v.tookStep
			if o.action == pauseJourneys && v.subject.endpoint == o.endpoint && during.has(v.from) && !isForCleanup {
				complain(fmt.Sprintf("%s ran at %s (%s)", v.who(), clock(v.from), o))
			}
		}
		for _, m := range w.inboxes[0] {
			pages := m.Event == alerting.Opened || m.Event == alerting.Escalated || m.Event == alerting.Reminder
			isOfEndpoint := m.Incident.Kind == alerting.Availability && w.named(m.Incident.Service).endpoint == o.endpoint
			isOfPods := m.Incident.Verdict == alerting.AtRisk && o.action == pauseJourneys
			if pages && isOfEndpoint && !isOfPods && during.has(m.at) {
				complain(fmt.Sprintf("%q came regardless (%s)", m, o))
			}
			// An incident that was held between episodes had been seen to recover before the pause.
			recovers := m.claimsRecovery() && m.Incident.Recurrences == 0
			if o.action == pauseJourneys && isOfEndpoint && during.has(m.at) && recovers {
				complain(fmt.Sprintf("%q calls a paused journey recovered (%s)", m, o))
			}
		}
	}
}
