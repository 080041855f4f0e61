package simulation

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
)

var fleetSeeds = flag.Uint64("fleet-seeds", 0, "how many fleets to play, in place of a share of -seeds")

func TestPromisesHoldInAFleet(t *testing.T) {
	const share = 15 // of the seeds
	count := *fleetSeeds
	switch {
	case count > 0:
	case isGiven("seeds"):
		count = *seeds / share
	default:
		count = 2
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { playAndJudgeFleet(t, seed) })
	}
}

func isGiven(name string) (found bool) {
	flag.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}

func playAndJudgeFleet(t *testing.T, seed uint64) {
	t.Parallel()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("To repeat: go test ./internal/testkit/simulation -run InAFleet -first-seed %d -fleet-seeds 1 -count 20 -failfast", seed)
		}
	})
	folder := scratchFolder(t)
	var f *fleetWorld
	synctest.Test(t, func(t *testing.T) { f = playFleet(t, drawFleet(seed), folder) })
	told := map[string]bool{} // one fault breaks a promise at many moments
	for _, v := range f.judge() {
		if !told[v.promise] {
			t.Errorf("seed %d: %s: %s", seed, v.promise, v.detail)
		}
		told[v.promise] = true
	}
	if t.Failed() || *showAll {
		t.Log(f.report())
	}
}

func (f *fleetWorld) judge() []violation {
	return apply([]oracle{
		{"pages", f.checkQuorumsPage},
		{"pages", f.checkOutagesReachSomebody},
		{"pages", f.checkOrdersReachSomebody},
		{"false page", f.checkPagesHaveQuorum},
		{"false warning", f.checkWarningsHaveCause},
		{"false recovery", f.checkRecoveries},
		{"one page", f.checkOneIncident},
		{"one thread", f.checkThreads},
		{"resolves", f.checkAllEnds},
		{"orders", f.checkOneOrder},
		{"turns", f.checkOneDryRunInFlight},
		{"writes", f.checkCarts},
		{"plans", f.checkPlansAreShared},
		{"runs", f.checkRunsArrive},
		{"uptime", f.checkHubsCountAlike},
		{"status page", f.checkStatusPages},
		{"secrets", f.checkSecrets},
		{"no delay", f.checkBusDelaysNothing},
	})
}

func (f *fleetWorld) report() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nConfig of the first hub:\n%s\nStory:\n%s\nAs it came about:\n", f.configOf(f.probes[0].role), f.fleet.story())
	for _, m := range f.befell {
		fmt.Fprintln(&text, m)
	}
	fmt.Fprintln(&text, "\nThe webhook:")
	for _, m := range f.inboxes[0] {
		fmt.Fprintf(&text, "%s (from %s at %s)\n", m, m.by, clock(m.arrived))
	}
	fmt.Fprintln(&text, "\nThe story ended at", clock(f.ended))
	if !*showAll {
		return text.String()
	}
	fmt.Fprintln(&text, "\nThe pager:")
	for _, e := range f.pager {
		fmt.Fprintln(&text, e)
	}
	fmt.Fprintln(&text, "\nSlack:")
	for _, m := range f.slack.Messages() {
		fmt.Fprintf(&text, "%s %s in %q: %s %s\n", clock(f.momentOf(m.PostedAt)), m.TS, m.ThreadTS, m.FirstText, m.Metadata)
	}
	fmt.Fprintln(&text, "\nRuns:")
	for _, v := range f.visits {
		fmt.Fprintf(&text, "%s: %s, %v: %s; took its step: %t\n", v.span, v.by, v.who(), v.symptom, v.tookStep)
	}
	fmt.Fprintf(&text, "\nThe probes' logs:\n%s", &f.log)
	return text.String()
}
