package alerting

import (
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

func TestReadinessThatChangesAfterTheLastFailureChangesNoVerdict(t *testing.T) {
	for _, c := range []struct {
		during, after ReadinessState
		verdict       Verdict
	}{{Unknown, Ready, Failing}, {Unready, Ready, Down}, {Ready, Unready, ReadyButFailing}} {
		r := newRig(t, Options{})
		r.pods("checkout", c.during)
		r.play("pay=FFFFFFFFF")
		title := r.Open()[0].Title
		r.pods("checkout", c.after)
		r.play("pay=..")
		r.restart()
		r.pods("checkout", c.after)
		r.play("pay=..")
		r.pods("checkout", Ready)
		r.play("pay=" + recovery)
		sent := r.expect("slack opened checkout "+string(c.verdict), "slack resolved checkout "+string(c.verdict))
		if got := sent[1].Incident.Title; got != title {
			t.Errorf("%q became %q", title, got)
		}
	}
}

func TestPodsThatAreBackWhileItStillFailsAreToldAfterAWholeRun(t *testing.T) {
	r := newRig(t, Options{})
	r.pods("checkout", Unknown)
	r.play("pay=FFF")
	r.expect("slack opened checkout failing")

	hanging := checks.Result{Journey: "pay", StartedAt: r.now, Outcome: checks.Fail, Failure: &checks.Failure{}}
	r.wait(2 * time.Second)
	r.pods("checkout", Ready)
	r.wait(time.Second)
	if run, _ := r.Observe(hanging, false, r.now); run.Readiness.State != Unknown {
		t.Errorf("the run is stored with %s", run.Readiness)
	}
	r.wait(time.Second)
	r.expect()

	r.play("pay=F")
	r.expect("slack escalated checkout ready_but_failing")
}

func TestRunHasTheLowestReadinessOfItsTime(t *testing.T) {
	r := newRig(t, Options{})
	began := r.now
	for _, ready := range []int{1, 3, 2, 4, 5} {
		r.now = r.now.Add(time.Second)
		r.SetReadiness("checkout", Readiness{State: Ready, Ready: ready, Total: 5}, r.now)
	}
	for second, want := range []int{1, 1, 2, 2, 4, 5} {
		result := checks.Result{Journey: "pay", StartedAt: began.Add(time.Duration(second) * time.Second), Outcome: checks.Pass}
		if run, _ := r.Observe(result, false, r.now); run.Readiness.Ready != want {
			t.Errorf("a run from second %d has %s, want %d", second, run.Readiness, want)
		}
	}
}

func TestRareJourneyThatFailsLooksAgainWhenReadinessChanges(t *testing.T) {
	s := service("checkout", "hourly", "pay")
	s.Journeys[0].Interval = time.Hour
	r := newRig(t, Options{Services: []Service{s}})
	r.play("hourly=FFF", "pay=FFF")
	r.ExtraRuns()
	r.pods("checkout", Unready)
	if runs := r.ExtraRuns(); len(runs) != 1 || runs[0].Journey != "hourly" {
		t.Errorf("extra runs: %v", runs)
	}
}
