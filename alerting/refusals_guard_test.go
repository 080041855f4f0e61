package alerting

import (
	"strings"
	"testing"

	"github.com/probe/probe/checks"
)

func TestARequestThatProbeBlocksWaitsForAnOperatorUntilTheServerFails(t *testing.T) {
	r := newRig(t, Options{Services: []Service{publicService("checkout", "pay", "browse")}})
	r.play("pay=..G.GGG", "browse=.......")
	page := r.expect("slack opened checkout ready_but_failing")[0].Incident
	if !strings.Contains(page.Title, "a new request that probe blocks, so it may be only probe") || !strings.Contains(page.Detail, "declare") {
		t.Errorf("the page says %q and %q", page.Title, page.Detail)
	}
	r.expectPublic("", true)
	failWithoutAPass := func(events ...checks.PageEvent) {
		for range 5 {
			r.Observe(checks.Result{
				Journey: "pay", StartedAt: r.now, Trigger: checks.Scheduled, Outcome: checks.Fail,
				Failure: &checks.Failure{Class: checks.ClassExpect}, Browser: &checks.BrowserLog{Events: events},
			}, false, r.now)
			r.play("browse=.")
		}
	}
	r.restartAfter("pay=G")

	failWithoutAPass(checks.PageEvent{Kind: "blocked"})
	r.expectPublic("", true)

	failWithoutAPass(checks.PageEvent{Kind: "blocked"}, checks.PageEvent{Kind: "failed", Status: 502})
	r.expectPublic(PartialOutage, false)
}
