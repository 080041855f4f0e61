package alerting

import (
	"testing"
	"time"
)

func TestPostponedJourneyKeepsItsVerdictUntilItsRunIsOverdue(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=FFF")
	r.expect(opened)
	r.Postpone("pay", r.now.Add(time.Hour))
	r.play("pay=F") // an operator's run does not end the postponement
	r.options.Services[0].Journeys[0].Interval = 5 * time.Second
	r.Configure(r.options, r.now)
	for range 59 {
		r.wait(time.Minute)
		r.expectVerdict(ReadyButFailing)
	}
	r.expect()
	r.wait(5 * time.Minute)
	r.expectVerdict(NoData)
	r.expect("slack opened no-data")
}

func TestPostponementHoldsAfterARestartThatFindsNoRecentRun(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=FFF")
	r.now = r.now.Add(10 * time.Minute)
	r.restart()
	r.pods("checkout", Ready)
	if !r.IsFailing("pay") {
		t.Fatal("the outage was forgotten")
	}
	r.Postpone("pay", r.now.Add(time.Hour))
	r.wait(30 * time.Minute)
	r.expectVerdict(ReadyButFailing)
	r.expect(opened)
}

func TestOnlyAJourneyInTroubleIsPostponed(t *testing.T) {
	for _, runs := range []string{".F", "FFF" + recovery} {
		r := newRig(t, Options{})
		r.play("pay=" + runs[:min(3, len(runs))])
		r.Postpone("pay", r.now.Add(time.Hour))
		r.Postpone("no such journey", r.now.Add(time.Hour))
		r.play("pay=" + runs[min(3, len(runs)):])
		r.wait(time.Minute)
		r.expectVerdict(NoData)
		if r.IsFailing("pay") || r.IsFailing("no such journey") {
			t.Errorf("failing after %s", runs)
		}
	}
}
