package alerting

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

func (r *rig) failOnce(trigger checks.Trigger, after time.Duration) {
	r.now = r.now.Add(after)
	failure := &checks.Failure{Step: "pay", Class: checks.ClassStatus, Message: "503"}
	r.Observe(checks.Result{Journey: "pay", StartedAt: r.now, Trigger: trigger, Outcome: checks.Fail, Failure: failure}, false, r.now)
	r.wait(0)
}

func TestScheduledRunBetweenExtraRunsMakesNoOutageOfABlip(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=....")
	r.failOnce(checks.Confirm, 0)
	r.failOnce(checks.Scheduled, 500*time.Millisecond)
	r.failOnce(checks.Confirm, 2*time.Second)
	r.expect()
	r.failOnce(checks.Confirm, 2*time.Second)
	r.expect(opened)
}

func TestReleasedJourneyWithAnOpenIncidentDoesNotWaitForItsSchedule(t *testing.T) {
	checkout := service("checkout", "pay")
	checkout.Journeys[0].Interval = 24 * time.Hour
	r := newRig(t, Options{Services: []Service{checkout}})
	r.play("pay=FFF")
	r.expect(opened)
	r.SetQuarantines([]checks.Quarantine{{ID: "q", Journey: "pay"}}, []string{"pay"}, r.now)
	r.ExtraRuns()

	r.SetQuarantines(nil, nil, r.now)
	if runs := r.ExtraRuns(); len(runs) != 1 || runs[0].Journey != "pay" {
		t.Errorf("extra runs: %v", runs)
	}
}

func TestIncidentCountsTheUnconfirmedDryRunsOfJourneysThatAreNotInTrouble(t *testing.T) {
	r := newRig(t, Options{Services: []Service{service("checkout", "pay", "gift")}})
	start := r.now
	r.play("gift=U  U", "pay= UUU")
	page := r.expect(opened)[0].Incident
	if want := (UnconfirmedRuns{"gift", 2, start}); len(page.AlsoUnconfirmed) != 1 || page.AlsoUnconfirmed[0] != want {
		t.Errorf("also unconfirmed: %v", page.AlsoUnconfirmed)
	}

	r.restart()
	r.pods("checkout", Ready)
	r.play("gift=UU")
	joined := r.stored[page.ID]
	if len(joined.AlsoUnconfirmed) > 0 || joined.Journeys[1].Unconfirmed != 4 {
		t.Errorf("journeys: %v; also unconfirmed: %v", joined.Journeys, joined.AlsoUnconfirmed)
	}
}

func TestReleaseNoLongerSaysThatTheJourneyStaysStopped(t *testing.T) {
	r := newRig(t, Options{})
	r.SetQuarantines([]checks.Quarantine{{ID: "q", Journey: "pay", Step: "buy", Reason: "no proof"}}, []string{"pay"}, r.now)
	r.wait(time.Second)
	r.SetQuarantines(nil, nil, r.now)
	r.wait(time.Second)
	if detail := r.sent[1].Incident.Detail; !strings.HasSuffix(detail, "and undo it.") {
		t.Errorf("the resolution says %q", detail)
	}
}
