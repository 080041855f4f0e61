//go:build e2e

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func (f *fleet) wantWithinHalfAMinute(of time.Time, m slacktest.Message, what string) {
	f.t.Helper()
	f.t.Logf("%s came %s after the kill", what, between(of, m))
	if between(of, m) > 30*time.Second {
		f.t.Errorf("%s took over 30 s", what)
	}
}

func testHubsAreKilledAroundThePage(t *testing.T) {
	f := newCluster(t, shopServices("checkout")).start()

	// The first dies with the page in its hand.
	first, second := f.notifyingHub()
	stopWatching := second.watchStatusPage()
	first.losesPosts.Store(true)
	f.setEverywhere(probetest.Broken, "/checkout")
	probetest.Eventually(t, "the hub to post", func() bool { return len(first.posted(paged, "checkout")) > 0 })
	killedAt := time.Now()
	first.Kill()
	page := f.awaitMessage(paged, "checkout")
	f.wantWithinHalfAMinute(killedAt, page, "the page")
	f.awaitStatusPages(false, second)

	// The second dies after the page is out, and the outage ends while no hub notifies.
	first.losesPosts.Store(false)
	first.start()
	f.awaitStatusPages(false, first)
	first.AwaitRuns("checkout", 6)
	stopWatching()
	first.watchStatusPage()
	second.Kill()
	killedAt = f.setEverywhere(probetest.Up, "/checkout")
	t.Logf("the resolution came %s after the kill", between(killedAt, f.awaitEnd("checkout", page)))
	f.awaitStatusPages(true, first)

	second.start()
	f.awaitAllClear()
	f.wantRunsCountedOnce("checkout")
	f.awaitEnd("checkout", page)
	f.wantOnlyHubsToHavePosted()
}

func testHubIsKilledAsAnOutageBegins(t *testing.T) {
	f := newCluster(t, shopServices("checkout", "search")).start()
	first, second := f.notifyingHub()
	stopWatching := second.watchStatusPage()
	killedAt := f.setEverywhere(probetest.Broken, "/checkout")
	first.Kill()
	page := f.awaitMessage(paged, "checkout")
	f.wantWithinHalfAMinute(killedAt, page, "the page")
	first.start()
	f.setEverywhere(probetest.Up, "/checkout")
	f.awaitEnd("checkout", page)
	f.awaitCalm()
	stopWatching()

	// The other dies when Slack has its page, and has not said so.
	first.watchStatusPage()
	second.losesAnswers.Store(true)
	f.setEverywhere(probetest.Broken, "/search")
	page = f.awaitMessage(paged, "search")
	second.Kill()
	f.awaitStatusPages(false, first)
	f.await("the first hub to take over", first.isNotifying)
	f.setEverywhere(probetest.Up, "/search")
	f.awaitEnd("search", page)
	f.wantOnlyHubsToHavePosted()
}

func testNATSServerIsKilled(t *testing.T) {
	f := newCluster(t, shopServices("checkout")).start()
	for _, hub := range f.hubs {
		hub.watchStatusPage()
	}

	// The leader of the runs' stream dies as the outage begins.
	leader := f.leaderOf("probe-fresh")
	killedAt := f.setEverywhere(probetest.Broken, "/checkout")
	leader.kill()
	page := f.awaitMessage(paged, "checkout")
	f.wantWithinHalfAMinute(killedAt, page, "the page")
	f.awaitStatusPages(false, f.hubs...)

	// The leader of the hubs' lease and incidents dies after the page is out.
	leader.start()
	f.leaderOf("probe-fresh")
	f.leaderOf("KV_probe-hubs").kill()
	killedAt = f.setEverywhere(probetest.Up, "/checkout")
	t.Logf("the resolution came %s after the kill", between(killedAt, f.awaitEnd("checkout", page)))
	f.awaitStatusPages(true, f.hubs...)
	f.wantRunsCountedOnce("checkout")
	f.awaitEnd("checkout", page)
	f.wantOnlyHubsToHavePosted()
}

// During the cut, two of three locations fail for a while. The hubs hear of one at once, and of the other when it is over.
func testAgentIsCutOff(t *testing.T) {
	f := newCluster(t, shopServices("checkout")).start()
	cutOff, connected := f.agents[0], f.agents[1]
	f.cut(cutOff.host)
	mendAt := time.Now().Add(2 * time.Minute)

	silence := f.awaitMessage(warned, cutOff.host.name, "is silent")
	cutOff.shop.Set(probetest.Broken, "/checkout")
	connected.shop.Set(probetest.Broken, "/checkout")
	cutOff.AwaitVerdict("checkout", alerting.Failing)
	connected.AwaitVerdict("checkout", alerting.Failing)
	f.setEverywhere(probetest.Up, "/checkout")
	cutOff.AwaitVerdict("checkout", alerting.Healthy)
	connected.AwaitVerdict("checkout", alerting.Healthy)
	time.Sleep(time.Until(mendAt))
	for _, hub := range f.hubs {
		if slices.ContainsFunc(runsAt(hub, "checkout", cutOff.host.name), func(r apijson.Run) bool { return r.Outcome == checks.Fail }) {
			t.Fatalf("%s has heard through the cut", hub.host.name)
		}
	}

	f.mend(cutOff.host)
	f.wantRunsCountedOnce("checkout")
	t.Logf("both hubs had all runs %s after the cut", time.Since(mendAt).Round(100*time.Millisecond))
	f.awaitResolution(silence)
	f.awaitAllClear()
	f.wantRunsCountedOnce("checkout")
	f.wantNoPageFromAHub()
}

func (f *fleet) wantNoPageFromAHub() {
	f.t.Helper()
	for _, hub := range f.hubs {
		if pages := hub.posted(paged); len(pages) > 0 {
			f.t.Errorf("%s has paged: %q", hub.host.name, pages)
		}
	}
}

func testAllOfNATSIsDown(t *testing.T) {
	f := newCluster(t, shopServices("checkout")).start()
	for _, hub := range f.hubs {
		hub.watchStatusPage()
	}
	for _, n := range f.nats {
		n.kill()
	}
	killedAt := f.setEverywhere(probetest.Broken, "/checkout")
	time.Sleep(100 * time.Second)
	f.wantOnlyHubsToHavePosted()
	var pages []slacktest.Message
	for _, agent := range f.agents {
		page := f.awaitMessage(paged, "checkout", "seen by "+agent.host.name+" alone")
		pages = append(pages, page)
		t.Logf("%s paged %s after the kill", agent.host.name, between(killedAt, page))
	}

	// What an agent has paged, it follows to the end.
	f.setEverywhere(probetest.Up, "/checkout")
	for _, n := range f.nats {
		n.start()
	}
	for _, page := range pages {
		f.awaitResolution(page)
	}
	f.awaitAllClear()
	f.wantRunsCountedOnce("checkout")
}
