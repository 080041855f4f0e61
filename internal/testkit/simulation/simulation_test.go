package simulation

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
)

var (
	seeds      = flag.Uint64("seeds", defaultSeeds, "how many seeds to play")
	firstSeed  = flag.Uint64("first-seed", 1, "the seed to begin with")
	onlyWrites = flag.Bool("only-writes", false, "leave out the seeds in which no journey writes")
	showAll    = flag.Bool("show-all", false, "print every run and probe's log too, and with -v also for a seed that passes")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // the heap is small, and the collector would take a tenth of the time
	os.Exit(m.Run())
}

func TestPromisesHoldWhenFaultsMeet(t *testing.T) {
	var played totals
	t.Cleanup(func() { t.Log(&played) })
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if *onlyWrites && !hasWrites(seed) {
			continue
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { played.add(playAndJudge(t, seed)) })
	}
}

// Each of these seeds has found a fault in probe. A change to how stories are drawn gives them other stories.
func TestSeedsThatFoundFaults(t *testing.T) {
	for name, seed := range map[string]uint64{
		"dry runs that were held back start together":       164,
		"a pause lengthens the phases of a failed run":      374,
		"a pause looks like a deadline upstream":            184,
		"a pod turns unready while another cannot be asked": 8545,
		"a renamed matrix has unconfirmed dry runs":         2448,
		"a pause takes a part of a failing run's time":      3406,
		"first runs that were put off start together":       1046,
		"a queue for one cart starts together":              8263,
		"a recheck fails while another debt stands":         1391,
	} {
		t.Run(name, func(t *testing.T) { playAndJudge(t, seed) })
	}
}

func playAndJudge(t *testing.T, seed uint64) *world { return playPlan(t, draw(seed)) }

func playPlan(t *testing.T, p *plan) *world {
	t.Parallel()
	seed := p.seed
	// A seed fixes the story. probe's own jitter and the order of its goroutines differ each time, hence the count.
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("To repeat: go test ./internal/testkit/simulation -run Promises -first-seed %d -seeds 1 -count 20 -failfast", seed)
		}
	})
	folder := scratchFolder(t)
	var w *world
	synctest.Test(t, func(t *testing.T) { w = play(t, p, folder) })
	broken := w.judge()
	for _, v := range broken[:min(len(broken), 10)] {
		t.Errorf("seed %d: %s: %s", seed, v.promise, v.detail)
	}
	if t.Failed() || *showAll {
		t.Log(w.report())
	}
	return w
}

func TestSeedAlwaysDrawsTheSameStory(t *testing.T) {
	story := func(seed uint64) string {
		p := draw(seed)
		return p.config(names{}) + p.faults()
	}
	for seed := range uint64(100) {
		if first, second := story(seed), story(seed); first != second {
			t.Fatalf("seed %d drew\n%s\nand then\n%s", seed, first, second)
		}
	}
}

// totals is how much has been played.
type totals struct {
	mu                         sync.Mutex
	time                       time.Duration
	seeds, runs, orders, pages int
	writes, escaped, debtPages int
	alerts, sharedAlerts       int
}

func (all *totals) add(w *world) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.seeds++
	all.time += w.ended
	all.runs += len(w.visits)
	all.orders += len(w.orders)
	all.writes += len(w.writes)
	all.escaped += len(where(w.writes, func(wr *write) bool { return wr.escaped }))
	all.debtPages += len(where(w.inboxes[0], func(m message) bool { return m.Event == alerting.Opened && m.isOfDebt() }))
	for _, a := range w.alerts() {
		all.alerts++
		if slices.ContainsFunc(a.events, func(e pagerEvent) bool { return len(e.members()) > 0 }) {
			all.sharedAlerts++
		}
	}
	all.pages += len(where(w.inboxes[0], func(m message) bool { return m.Event == alerting.Opened }))
}

func (all *totals) String() string {
	return fmt.Sprintf("played %d seeds: %.0f hours, with %d runs, %d orders, %d writes (%d missed) and %d pages (%d for debts); "+
		"the pager had %d alerts (%d shared)",
		all.seeds, all.time.Hours(), all.runs, all.orders, all.writes, all.escaped, all.pages, all.debtPages, all.alerts, all.sharedAlerts)
}

// scratchFolder is in memory where that can be had, since the store syncs every incident to disk.
func scratchFolder(t *testing.T) string {
	folder, err := os.MkdirTemp("/dev/shm", "probe-simulation-")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}
