package alerting

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

func TestRecoveryRunsAreNotCountedInAnOutage(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=FFFFFF...")
	open := r.Open()[0].Journeys[0]
	r.restart()
	r.pods("checkout", Ready)
	r.play("pay=" + recovery)
	for _, trouble := range []Trouble{open, r.expect(opened, resolved)[1].Incident.Journeys[0]} {
		if trouble.Bad != 6 || trouble.Runs != 6 {
			t.Errorf("%d of %d runs failed, want 6 of 6", trouble.Bad, trouble.Runs)
		}
	}
}

func TestUnconfirmedDryRunsAreCountedOverRestartsAndEpisodes(t *testing.T) {
	r := newRig(t, Options{Services: []Service{merging("checkout", "pay")}})
	r.play("pay=U" + recovery + "UFU")
	if got := r.expect(opened)[0].Incident.Journeys[0].Unconfirmed; got != 2 {
		t.Errorf("the page counts %d, want 2", got)
	}
	for range 3 {
		r.play("pay=U")
		r.restart()
		r.pods("checkout", Ready)
	}
	atPod := checks.Result{Journey: "pay", Target: "pod", Outcome: checks.Fail, Failure: &checks.Failure{Unconfirmed: true}}
	r.Observe(atPod, false, r.now)
	r.play("pay=" + recovery + "UUU")
	sent := r.expect(resolved, opened)
	first := sent[0].Incident.Journeys[0].Unconfirmed
	second := sent[1].Incident.Journeys[0].Unconfirmed
	if first != 6 || second != 9 {
		t.Errorf("counted %d and %d, want 6 and 9", first, second)
	}
}

func TestRunThatOverlapsAnyMaintenanceWindowIsExcusedInAnyOrder(t *testing.T) {
	r := newRig(t, Options{})
	hour := r.now
	hourly := func(after time.Time) time.Time { return after.Truncate(time.Hour).Add(time.Hour) }
	r.options.Maintenance = []Maintenance{{Name: "patching", Next: hourly, Duration: time.Minute}}
	r.Configure(r.options, r.now)
	r.wait(3*time.Hour + 30*time.Second)
	for _, c := range []struct {
		start, length time.Duration
		want          Excuse
	}{
		{2*time.Hour + 5*time.Minute, time.Second, ""},
		{50 * time.Second, 20 * time.Second, InMaintenance},
		{time.Hour - time.Second, 2 * time.Minute, InMaintenance},
		{time.Minute, time.Second, ""},
		{3 * time.Hour, time.Second, InMaintenance},
		{2*time.Hour - 2*time.Second, time.Second, ""},
	} {
		r.Service("checkout", r.now)
		result := checks.Result{Journey: "pay", StartedAt: hour.Add(c.start), Duration: c.length, Outcome: checks.Pass}
		if run, _ := r.Observe(result, false, r.now); run.Excuse != c.want {
			t.Errorf("a run of %s from %s has the excuse %q, want %q", c.length, c.start, run.Excuse, c.want)
		}
	}
}

func TestTrickleOfFailuresIsOneIncidentUnlessItIsTolerated(t *testing.T) {
	for rule, want := range map[Rule][]string{{Tolerate: 0.01}: {opened, resolved}, {Tolerate: 0.05}: nil, {Consecutive: 3}: nil} {
		s := service("checkout", "pay")
		s.Journeys[0].Rule = rule
		r := newRig(t, Options{Services: []Service{s}})
		r.play("pay=" + oneIn(20, 6) + passes(40*time.Minute))
		r.expect(want...)
	}
}

func TestOutageAfterAStraySlowRunDoesNotEndAsSlowness(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=S....FFFFFF" + strings.Repeat(recovery, 2))
	if last := r.sent[len(r.sent)-1]; last.Event != Resolved || last.Incident.Verdict != ReadyButFailing {
		t.Errorf("it ended with %s, as %s", last.Event, last.Incident.Verdict)
	}
}

func TestRareJourneyRecoversFromAPatchyOutageWithinAFewDozenRuns(t *testing.T) {
	s := service("checkout", "pay")
	s.Journeys[0].Interval = time.Hour
	r := newRig(t, Options{Services: []Service{s}})
	r.play("pay=FF..........FFFF" + strings.Repeat(".", mostRarePasses))
	r.expect(opened, resolved)
}

func TestRareJourneyWithoutExtraRunsRecoversAfterThreePassesOverHalfAnHour(t *testing.T) {
	s := service("checkout", "pay")
	s.Journeys[0].Interval = time.Hour
	r := newRig(t, Options{Services: []Service{s}})
	r.play("pay=FFF.")
	r.wait(time.Hour)
	r.play("pay=.")
	r.expect(opened)
	r.wait(time.Hour)
	r.play("pay=.")
	r.expect(resolved)
}

func TestQuarantineIsNotShownAsTheFailureOfAnOutage(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=UUU")
	found := &checks.Failure{Class: checks.ClassProof, Message: "verify found a write"}
	r.last["pay"] = checks.Result{Journey: "pay", StartedAt: r.now, Outcome: checks.Fail, Failure: found}
	r.Observe(r.last["pay"], false, r.now)
	r.wait(time.Second)
	if trouble := r.Open()[0].Journeys[0]; trouble.Failure.Message != "504" || trouble.Bad != 3 {
		t.Errorf("%d runs failed with %q", trouble.Bad, trouble.Failure.Message)
	}
}

// The scheduler gives a journey 20 extra runs, and then only one for each interval.
func TestHourlyJourneyRecoversFromAShortOutageWithinItsExtraRuns(t *testing.T) {
	const toConfirm, looksAgain, allowed = 2, 6, 20
	s := service("checkout", "pay")
	s.Journeys[0].Interval = time.Hour
	r := newRig(t, Options{Services: []Service{s}})
	r.play("pay=FFF" + strings.Repeat(".", allowed-toConfirm-looksAgain))
	r.expect(opened, resolved)
}
