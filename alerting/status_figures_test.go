package alerting

import (
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

func TestTheLastRunIsTheLastAtWhateverAddress(t *testing.T) {
	r := newAddressRig(t, 3, 10*time.Second)
	var doubts int
	for range 30 {
		r.playFor(r.every, func(result *checks.Result) {
			if result.Address == r.addresses[1] {
				failAs(result, checks.ClassStatus)
			}
		})
		status, last := r.Services(r.now)[0].Journeys[0], r.last["pay"]
		if !status.Last.StartedAt.Equal(last.StartedAt) || status.Last.Outcome != last.Outcome {
			t.Fatalf("the last run is given as %+v, and was %+v", status.Last, last)
		}
		if status.InDoubt.Failure != nil {
			doubts++
		}
	}
	if doubts == 0 {
		t.Error("a pass at another address hid the failure")
	}
}

func TestTheBudgetShowsAFailureAtOnce(t *testing.T) {
	checkout := service("checkout", "pay")
	checkout.SLO = &SLO{Target: 0.99, Window: 30 * 24 * time.Hour}
	r := newRig(t, Options{Services: []Service{checkout}})
	r.wait(0)
	result := checks.Result{Journey: "pay", StartedAt: r.now, Trigger: checks.Scheduled}
	failAs(&result, checks.ClassStatus)
	r.Observe(result, false, r.now)
	if budget := r.Services(r.now)[0].Budget; budget.Failed != 1 || budget.Left >= 1 {
		t.Errorf("the budget is %+v", budget)
	}
}
