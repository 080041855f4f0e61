package alerting

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

// retract retracts the latest episode of the one open incident, and returns the retraction as it would be stored.
func (r *rig) retract() Retraction {
	r.t.Helper()
	incident := r.Open()[0]
	retraction := incident.RetractionOf(incident.LatestEpisode())
	retraction.At, retraction.By = r.now, "ada"
	r.Retract(retraction, r.now)
	r.wait(time.Second)
	return r.retractions[retraction.ID()]
}

func (r *rig) expectImpact(want Impact) {
	r.t.Helper()
	if status, _ := r.Service("checkout", r.now); status.Impact != want || status.Withheld {
		r.t.Fatalf("customers meet %q (withheld: %t), want %q", status.Impact, status.Withheld, want)
	}
}

func (r *rig) lastExcuse() Excuse { return r.runs[len(r.runs)-1].Excuse }

func TestARetractedOutageLeavesCustomersAloneButNotOnCall(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=..FFFFFFFFFF")
	r.expect("slack opened checkout ready_but_failing")
	retraction := r.retract()
	if !retraction.From.Equal(r.runs[2].StartedAt) || !retraction.Until.IsZero() {
		t.Fatalf("it covers %s to %s, want from the first bad run on", retraction.From, retraction.Until)
	}

	r.restart()
	r.pods("checkout", Ready)
	r.play("pay=FFFRFFFF") // one stray failure of another kind changes nothing
	r.expectImpact("")
	r.expectVerdict(ReadyButFailing)
	if r.lastExcuse() != Retracted {
		t.Fatalf("a later failure has the excuse %q", r.lastExcuse())
	}

	r.play("pay=" + recovery)
	r.expect("slack resolved checkout ready_but_failing")
	if until := r.retractions[retraction.ID()].Until; !until.Equal(r.stored[retraction.Incident].ResolvedAt) {
		t.Fatalf("the retraction ends at %s, not with its incident", until)
	}

	r.play("pay=FFFFFFFFFF")
	r.expectImpact(MajorOutage)
	if r.lastExcuse() != "" {
		t.Fatalf("the outage has returned, but its run has the excuse %q", r.lastExcuse())
	}
}

func TestUndoingARetractionPublishesTheOutageAgain(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=..FFFFFFFFFF")
	retraction := r.retract()
	r.play("pay=FF")
	retraction.Undone = true
	r.Retract(retraction, r.now)
	r.play("pay=F")
	r.expectImpact(MajorOutage)
	if r.lastExcuse() != "" || len(r.retractions) != 0 {
		t.Fatalf("the run has the excuse %q, and the retractions are %v", r.lastExcuse(), r.retractions)
	}
}

func TestAFalseAlarmThatTurnsRealIsPublishedAndPagesAgain(t *testing.T) {
	for name, turn := range map[string]func(r *rig){
		"another journey fails": func(r *rig) { r.play("pay=FFFFFF", "browse=FFFFFF") },
		"it fails in another way": func(r *rig) {
			for range 6 {
				failure := &checks.Failure{Step: "pay", Class: checks.ClassStatus, Message: "503"}
				result := checks.Result{Journey: "pay", StartedAt: r.now, Trigger: checks.Scheduled, Outcome: checks.Fail, Failure: failure}
				r.Observe(result, false, r.now)
				r.play("browse=.")
			}
		},
		"the pods go": func(r *rig) {
			r.pods("checkout", Unready)
			r.play("pay=FFFFFF", "browse=......")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Options{Services: []Service{service("checkout", "pay", "browse")}})
			r.play("pay=..FFFFFFFFFF", "browse=............")
			retraction := r.retract()
			r.Acknowledge(retraction.Incident, "ada", r.now)
			r.play("pay=FFF", "browse=.F.")
			r.play("pay="+strings.Repeat("F", 30), "browse="+recovery)
			r.expectImpact("")
			r.sent = nil

			turned := r.now
			turn(r)
			incident := r.Open()[0]
			episode := incident.LatestEpisode()
			if episode.Number != 2 || episode.Impact == "" || !episode.ImpactSince.Equal(turned) || incident.AcknowledgedBy != "" {
				t.Fatalf("the latest episode is %+v, acknowledged by %q; want a second from %s", episode, incident.AcknowledgedBy, turned)
			}
			if until := r.retractions[retraction.ID()].Until; !until.Equal(turned) {
				t.Errorf("the retraction ends at %s, want %s", until, turned)
			}
			if !slices.ContainsFunc(r.sent, func(n Notification) bool { return n.Event == Escalated }) {
				t.Errorf("nobody was paged again: %v", r.sent)
			}
		})
	}
}

func TestARetractionMadeDuringAPauseHoldsAfterIt(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=..FFFFFFFFFF")
	r.SetPauses(map[string]time.Time{"pay": r.now.Add(time.Hour)}, r.now)
	r.wait(time.Minute)
	r.retract()
	r.wait(time.Hour)
	r.play("pay=FFFFFFFFFF")
	r.expectImpact("")
	if r.lastExcuse() != Retracted {
		t.Fatalf("the run has the excuse %q", r.lastExcuse())
	}
}

func TestRetractingAWithheldOutageEndsTheWait(t *testing.T) {
	checkout := service("checkout", "pay")
	checkout.OnStatusPage = true
	r := newRig(t, Options{Services: []Service{checkout}})
	r.play("pay=..RRRRRR")
	r.retract()
	r.play("pay=RR")
	r.expectImpact("")
	if withheld := r.Open()[0].Withheld; withheld != "" {
		t.Fatalf("%q still waits for an operator", withheld)
	}
}

func TestAmendingABudgetEndsItsBurnAndCanBeUndoneExactly(t *testing.T) {
	checkout := service("checkout", "pay")
	checkout.SLO = &SLO{Target: 0.999, Window: 30 * 24 * time.Hour}
	r := newRig(t, Options{Services: []Service{checkout}})
	seeded := r.now.Add(-time.Hour)
	r.SeedBudget("checkout", seeded, Counts{Runs: 60, Failed: 60, Leaked: 60})
	for range 10 {
		r.Observe(checks.Result{Journey: "pay", StartedAt: r.now, Trigger: checks.Scheduled, Outcome: checks.Fail}, false, r.now)
	}
	r.journeys["pay"].forgetEvidence() // only the budget is to see them
	began := r.now
	r.wait(0)
	before := *r.byName["checkout"].budget
	before.minutes.buckets = slices.Clone(before.minutes.buckets)
	if !r.IsOpen(BudgetBurn, "checkout") {
		t.Fatal("the budget does not burn")
	}

	amend := func(sign int64) Budget {
		r.AmendBudget("checkout", seeded.Add(20*time.Minute), Counts{sign * 60, sign * 60, sign * 60})
		r.AmendBudget("checkout", began, Counts{sign * 10, sign * 10, sign * 10})
		r.wait(0)
		status, _ := r.Service("checkout", r.now)
		return *status.Budget
	}
	if budget := amend(-1); budget.Left != 1 || budget.Failed != 0 || r.IsOpen(BudgetBurn, "checkout") {
		t.Fatalf("the budget is %+v, and burns: %t", budget, r.IsOpen(BudgetBurn, "checkout"))
	}
	if budget := amend(1); budget != before.status || !slices.Equal(r.byName["checkout"].budget.minutes.buckets, before.minutes.buckets) {
		t.Fatalf("the budget is %+v, want %+v", budget, before.status)
	}
}
