package simulation

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/internal/testkit/slacktest"
)

// checkOneOrder allows one more order for each probe that died with the turn, or stayed away with it until it was taken over.
func (f *fleetWorld) checkOneOrder(complain complaint) {
	for _, e := range f.endpoints {
		orders := f.ordersAt(e)
		for i, o := range orders[:max(len(orders)-1, 0)] {
			next := orders[i+1]
			wasLost := !f.wasConnected(o.visit.by, span{o.at, o.at + second})
			wasWiped := f.befellIn(span{o.at, next.at}, func(m mishap) bool { return m.action == wipeNATS })
			if !wasLost || next.at-o.at < 5*time.Minute && !wasWiped {
				complain(fmt.Sprintf("%s placed an order at %s, after %s had at %s",
					next.visit.by, clock(next.at), o.visit.by, clock(o.at)))
			}
		}
	}
}

func (f *fleetWorld) checkOneDryRunInFlight(complain complaint) {
	latest := map[*endpoint]flight{}
	for _, next := range f.dryRuns {
		e := next.visit.subject.endpoint
		if former, ok := latest[e]; ok && former.overlaps(next.span) {
			complain(fmt.Sprintf("%s sent a dry run at %s, while that of %s was in flight",
				next.visit.by, clock(next.from), former.visit.by))
		}
		latest[e] = next
	}
}

// checkCarts wants no write to an account that has an item, and no item left.
func (f *fleetWorld) checkCarts(complain complaint) {
	for i, wr := range f.writes {
		if wr.isOwedAt(f.ended) && wr.at < f.ended-15*second {
			complain(fmt.Sprintf("%s by %s was never undone", wr, wr.visit.by))
		}
		for _, earlier := range f.writes[:i] {
			// A lost bucket forgets the debts of a probe that is away.
			wasForgotten := !f.wasConnected(earlier.visit.by, span{earlier.at, wr.at}) &&
				f.befellIn(span{earlier.at, wr.at}, func(m mishap) bool { return m.action == wipeNATS })
			if earlier.account == wr.account && earlier.isOwedAt(wr.at) && !wasForgotten {
				complain(fmt.Sprintf("%s by %s came before %s by %s was undone", wr, wr.visit.by, earlier, earlier.visit.by))
			}
		}
	}
}

// checkPlansAreShared holds a probe to a pause, a window or a silence once it has had the time to hear of it.
func (f *fleetWorld) checkPlansAreShared(complain complaint) {
	for _, plan := range f.befell {
		if plan.action != silence && plan.action != maintain && plan.action != pauseJourneys {
			continue
		}
		// knows reports whether a probe and the operator's hub were both connected for a while, between the plan and a moment.
		knows := func(p *probe, at moment) bool {
			const while = 10 * second
			for end := plan.from + while; end <= at && at < plan.to; end += second {
				if f.wasConnected(p, before(end, while)) && f.wasConnected(f.probeNamed(plan.probe), before(end, while)) {
					return true
				}
			}
			return false
		}
		for _, v := range f.visits {
			if plan.action == pauseJourneys && v.subject.endpoint == plan.endpoint && v.tookStep && knows(v.by, v.from) {
				complain(fmt.Sprintf("%s ran %s at %s (%s)", v.by, v.who(), clock(v.from), plan))
			}
		}
		for _, m := range f.inboxes[0] {
			if m.pages() && m.isCriticalOutage() && f.endpointOf(m) == plan.endpoint && knows(m.by, m.at) {
				complain(fmt.Sprintf("%s sent %q regardless (%s)", m.by, m, plan))
			}
		}
	}
}

func (f *fleetWorld) checkSecrets(complain complaint) {
	crossed := f.nats.Crossed()
	for _, secret := range []string{shopKey, fleetToken, routingKey, slacktest.Token, "session-token-"} {
		if at := bytes.Index(crossed, []byte(secret)); at >= 0 {
			complain(fmt.Sprintf("a secret crossed the bus: %q", crossed[max(at-80, 0):at+len(secret)]))
		}
	}
}

// checkBusDelaysNothing wants prompt shutdowns, and plain journeys that keep their schedules.
func (f *fleetWorld) checkBusDelaysNothing(complain complaint) {
	const longestStop = 20 * second // a run, its cleanup, and notifiers that hang
	for _, p := range f.probes {
		if p.longestStop > longestStop {
			complain(fmt.Sprintf("%s took %s to stop", p, p.longestStop))
		}
		for _, e := range p.runs {
			f.checkSchedule(p, e, complain)
		}
	}
}

// checkSchedule lets unsafe steps wait while the fleet is in trouble, and any journey while its shop sheds load.
func (f *fleetWorld) checkSchedule(p *probe, e *endpoint, complain complaint) {
	for at := warmUp; at <= f.ended; at += 5 * second {
		gap := before(at, 2*e.every+e.timeout)
		isTroubled := slices.ContainsFunc(f.outages, func(o outage) bool {
			return o.hits(e) && (e.isUnsafe() && o.from < at || o.symptom.sheds() && o.overlaps(span{gap.from - time.Minute, at}))
		})
		if gap.from < 0 || isTroubled || !f.wasUp(p, gap) || f.wasMuted(e, gap) || f.mayHaveBeenHeld(e, gap) {
			continue
		}
		if len(f.visitsBy(p, e, gap)) == 0 {
			complain(fmt.Sprintf("%s did not run %s from %s", p, e, gap))
		}
	}
}
