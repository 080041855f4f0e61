package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// A run that passed is stored without its trace, so runs are matched with each other, and with visits, by when they began.

// startsOf leaves out the runs that were held back, which no shop saw.
func (f *fleetWorld) startsOf(runs []alerting.Run, location string, e *endpoint) (starts []moment) {
	for _, r := range runs {
		wasHeld := r.Failure != nil && r.Failure.Class == checks.ClassHeld
		if r.Location == location && f.named(r.Journey).endpoint == e && !wasHeld {
			starts = append(starts, f.momentOf(r.StartedAt))
		}
	}
	slices.Sort(starts)
	return starts
}

// firstUnmatched gives each of some moments one of the others, within the error that a hub leaves uncorrected.
func firstUnmatched(some, others []moment) (at moment, found bool) {
	const tolerance = 5 * second / 2
	for _, at := range some {
		for len(others) > 0 && others[0] < at-tolerance {
			others = others[1:]
		}
		if len(others) == 0 || others[0] > at+tolerance {
			return at, true
		}
		others = others[1:]
	}
	return 0, false
}

// checkRunsArrive wants each hub to have once every run that an agent kept, and every one that a shop saw to its end.
func (f *fleetWorld) checkRunsArrive(complain complaint) {
	last := f.ended - 15*second
	for _, e := range f.endpoints {
		for _, p := range f.agentsOf(e) {
			var seen, whole []moment
			for _, v := range f.visitsBy(p, e, span{0, forever}) {
				seen = append(seen, v.from)
				if v.tookStep && v.to < last && f.wasUp(p, span{v.from, v.to + 2*e.timeout + flushTime}) && !f.wasMuted(e, v.span) {
					whole = append(whole, v.from)
				}
			}
			kept := where(f.startsOf(p.made, p.location, e), func(at moment) bool { return at < last })
			for _, hub := range f.hubs() {
				heard := f.startsOf(hub.heard, p.location, e)
				if at, found := firstUnmatched(kept, heard); found {
					complain(fmt.Sprintf("%s lacks the run of %s that %s stored at %s", hub, e, p, clock(at)))
				}
				if at, found := firstUnmatched(whole, heard); found {
					complain(fmt.Sprintf("%s lacks the run of %s that %s made at %s", hub, e, p, clock(at)))
				}
				if at, found := firstUnmatched(heard, seen); found {
					complain(fmt.Sprintf("%s has a run of %s too many, by %s at %s", hub, e, p, clock(at)))
				}
			}
		}
	}
}

func runKey(r alerting.Run) string { return fmt.Sprint(r.Location, r.Journey, r.StartedAt.UnixMilli()) }

// checkHubsCountAlike wants both hubs to count the same runs, but for a few, if neither missed any.
// A hub that was away judges the backlog without the quorum of the time.
func (f *fleetWorld) checkHubsCountAlike(complain complaint) {
	hubs := f.hubs()
	isAway := func(m mishap) bool {
		return m.action == wipeNATS || slices.ContainsFunc(hubs, func(p *probe) bool { return f.parts(m, p) })
	}
	if len(hubs) < 2 || slices.ContainsFunc(f.befell, isAway) {
		return
	}
	theirs := map[string]alerting.Run{}
	for _, r := range hubs[1].heard {
		theirs[runKey(r)] = r
	}
	var differing []string
	for _, r := range hubs[0].heard {
		if other, ok := theirs[runKey(r)]; ok && other.Counts() != r.Counts() {
			at := clock(f.momentOf(r.StartedAt))
			differing = append(differing, fmt.Sprintf("%s at %s, %s: %q and %q", r.Location, at, r.Outcome, r.Excuse, other.Excuse))
		}
	}
	few := len(f.probes)
	if len(differing) > few {
		complain(fmt.Sprintf("the hubs count %d runs differently: %s", len(differing), strings.Join(differing[:few], "; ")))
	}
}

func (f *fleetWorld) checkStatusPages(complain complaint) {
	hubs := f.hubs()
	for _, hub := range hubs {
		if hub.page != hubs[0].page {
			complain(fmt.Sprintf("%s shows\n%s\nand %s\n%s", hubs[0], hubs[0].page, hub, hub.page))
		}
		if strings.Contains(hub.page, "ongoing: true") {
			complain(fmt.Sprintf("%s still shows an outage:\n%s", hub, hub.page))
		}
	}
}
