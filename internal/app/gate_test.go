package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestGateComparesTheCanaryWithTheStableSide(t *testing.T) {
	redirect := http.RedirectHandler("http://192.0.2.50/price", http.StatusFound).ServeHTTP
	for name, c := range map[string]struct {
		stable, canary http.HandlerFunc
		verdict        apijson.GateVerdict
		reason         string
	}{
		"sound": {soundShop, soundShop, "pass", "order passed 3 runs"},
		"broken": {soundShop, except("/price", failing), "fail",
			"failed 3 of 3 runs at the canary, and 0 of 3 on the stable side"},
		"broken checkout":  {soundShop, except("/checkout", failing), "fail", "and 0 of 1 on the stable side: step pay"},
		"both broken":      {failing, failing, "unknown", "may not be at fault"},
		"both checkouts":   {except("/checkout", failing), except("/checkout", failing), "unknown", "may not be at fault"},
		"a fix":            {except("/checkout", failing), soundShop, "pass", "while the stable side failed"},
		"far slower":       {soundShop, slowBy(time.Second), "fail", "too slow"},
		"a little slower":  {soundShop, slowBy(50 * time.Millisecond), "pass", "passed"},
		"both slow":        {slowBy(time.Second), slowBy(time.Second), "pass", "passed"},
		"redirects away":   {soundShop, except("/price", redirect), "unknown", "step price followed a redirect"},
		"is out of reach":  {soundShop, nil, "unknown", "did not reach the canary"},
		"ignores the mark": {soundShop, except("/checkout", ordering), "fail", "may have made a real write at the canary"},
	} {
		t.Run(name, func(t *testing.T) {
			watchRollout(t, rolloutConfig, func(_ *testing.T, r *rollout) {
				r.set(ingress, c.stable)
				r.set(canaryPod, c.canary)
				r.expect(atCanary, c.verdict, c.reason)
			})
		})
	}
}

func TestGateDoesNotBlameTheCanaryForAnotherServer(t *testing.T) {
	watchRollout(t, rolloutConfig, func(_ *testing.T, r *rollout) {
		r.set(canaryPod, except("/price", http.RedirectHandler("http://192.0.2.50/price", http.StatusFound).ServeHTTP))
		r.set(otherHost, failing)
		r.expect(atCanary, "unknown", "failed at another server")
	})
}

func TestGateRunsAreStoredButChangeNothingElse(t *testing.T) {
	watchRollout(t, rolloutConfig, func(t *testing.T, r *rollout) {
		r.set(ingress, except("/price", failing))
		answer := r.expect(apijson.GateRequest{Journeys: []string{"order"}, Runs: 5}, "fail", "failed 5 of 5 runs on its usual path")
		time.Sleep(time.Minute)
		ids := map[int64]bool{}
		for _, run := range answer.Runs {
			stored, found, err := r.store.Run(t.Context(), run.ID)
			if !found || stored.Trigger != checks.Gate || stored.Failure == nil || stored.Counts() ||
				run.URL != fmt.Sprint("/run?id=", run.ID) {
				t.Errorf("%+v is stored as %+v (%v)", run, stored, err)
			}
			ids[run.ID] = true
		}
		if len(ids) != 5 || len(r.sent(ingress+"/price")) != 5 {
			t.Errorf("%d runs are linked, and %d were sent", len(ids), len(r.sent(ingress+"/price")))
		}
		if r.evaluator.IsFailing("order") || r.evaluator.Snapshot().IsOpen(alerting.Availability, "checkout") {
			t.Error("the gate's runs made an outage")
		}
	})
}

func TestManyGatesMakeOneOrderAtACanaryThatIgnoresTheMarker(t *testing.T) {
	watchRollout(t, rolloutConfig, func(t *testing.T, r *rollout) {
		r.set(canaryPod, except("/checkout", ordering))
		verdicts := r.askAtOnce(12, func(i int) apijson.GateRequest {
			return apijson.GateRequest{Service: "checkout", Address: canaryPod, Runs: 1 + i}
		})
		if orders := len(r.sent(canaryPod + "/checkout")); orders != 1 || verdicts["fail"] != 1 || verdicts["unknown"] != 11 {
			t.Errorf("%d orders, and the verdicts %v", orders, verdicts)
		}
		r.expect(atCanary, "unknown", "quarantined")
	})
}

func TestGateFindsTheOrderOfACanaryThatOnlyClaimsADryRun(t *testing.T) {
	const verify = `verify: {url: "http://192.0.2.1/orders", expect: [json.count == 0]}, proof:`
	yaml := strings.Replace(rolloutConfig, "proof:", verify, 1)
	watchRollout(t, yaml, func(t *testing.T, r *rollout) {
		r.set(ingress, except("/orders", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"count":%d}`, len(r.sent(canaryPod+"/checkout")))
		}))
		r.expect(apijson.GateRequest{Service: "checkout", Address: canaryPod, Runs: 1}, "fail", "verify found a write")
		if orders := len(r.sent(canaryPod + "/checkout")); orders != 1 {
			t.Errorf("%d orders", orders)
		}
	})
}

func (r *rollout) askAtOnce(callers int, request func(int) apijson.GateRequest) map[apijson.GateVerdict]int {
	var mu sync.Mutex
	verdicts := map[apijson.GateVerdict]int{}
	var asking sync.WaitGroup
	for i := range callers {
		asking.Go(func() {
			answer, _ := r.AskGate(r.t.Context(), request(i), "a test")
			mu.Lock()
			defer mu.Unlock()
			verdicts[answer.Verdict]++
		})
	}
	asking.Wait()
	return verdicts
}

func TestGatesThatAskTheSameShareTheirRuns(t *testing.T) {
	watchRollout(t, rolloutConfig, func(t *testing.T, r *rollout) {
		var first sync.WaitGroup
		first.Go(func() { _, _ = r.AskGate(t.Context(), atCanary, "a test") })
		time.Sleep(time.Millisecond)
		verdicts := r.askAtOnce(100, func(int) apijson.GateRequest { return atCanary })
		first.Wait()
		// The first had begun, so the others get runs of their own.
		if runs := len(r.sent(canaryPod + "/price")); runs != 6 || verdicts["pass"] != 15 || verdicts["unknown"] != 85 {
			t.Errorf("%d runs at the canary, and the verdicts %v", runs, verdicts)
		}
	})
}

func TestGatesKeepToTheLoadBudgetAndLeaveRoomToConfirmAnOutage(t *testing.T) {
	watchRollout(t, rolloutConfig, func(t *testing.T, r *rollout) {
		began := time.Now()
		for time.Since(began) < time.Minute {
			r.askAtOnce(8, func(i int) apijson.GateRequest {
				return apijson.GateRequest{Service: "checkout", Runs: 13 + i, Timeout: "20s"}
			})
		}
		sent := r.sent(ingress + "/price")
		for i := 20; i < len(sent); i++ {
			if gap := sent[i].Sub(sent[i-20]); gap < 10*time.Second {
				t.Fatalf("21 runs in %s", gap)
			}
		}
		r.expect(apijson.GateRequest{Service: "checkout", Runs: 20, Timeout: "5s"}, "unknown", "the time ran out")
		for range 3 {
			probetest.Must(t, r.RunNow("order", "a test"))
			time.Sleep(100 * time.Millisecond)
		}
		runs := r.sent(ingress + "/price")
		if len(runs) < len(sent)+3 || time.Since(runs[len(runs)-3]) > 300*time.Millisecond {
			t.Error("urgent runs had to wait for the budget")
		}
	})
}

func TestGateEndsAtItsTimeoutAndWhenItsCallerHangsUp(t *testing.T) {
	watchRollout(t, rolloutConfig, func(t *testing.T, r *rollout) {
		r.set(canaryPod, except("/price", slowBy(8*time.Second)))
		began := time.Now()
		r.expect(apijson.GateRequest{Service: "checkout", Address: canaryPod, Timeout: "2s"}, "unknown", "had 0 of 3 runs at the canary")
		if took := time.Since(began); took > 2*time.Second+apijson.GateGrace {
			t.Errorf("it took %s", took)
		}
		time.Sleep(time.Minute)

		ctx, hangUp := context.WithTimeout(t.Context(), time.Second)
		defer hangUp()
		if answer, err := r.AskGate(ctx, atCanary, "a test"); err == nil {
			t.Errorf("got %+v", answer)
		}
		time.Sleep(time.Minute)
		if runs := len(r.sent(canaryPod + "/price")); runs != 2 {
			t.Errorf("the canary had %d runs, want one from each gate", runs)
		}
	})
}

func TestGateHasNoVerdictOnWhatItCannotRun(t *testing.T) {
	const more = `
  - {name: backup, service: checkout, every: 24h, check_in: {}}
  - {name: nightly, every: 24h, check_in: {}}
  - name: two-hosts
    service: other
    every: 1h
    steps: [{url: "http://192.0.2.1/a"}, {url: "http://192.0.2.50/b"}]
`
	yaml := strings.Replace(rolloutConfig, "services:", "services:\n  - {name: other, gate: {addresses: ['"+canaryPod+"']}}", 1) + more
	watchRollout(t, yaml, func(t *testing.T, r *rollout) {
		r.expect(apijson.GateRequest{Service: "nightly"}, "unknown", "no journey that probe can run")
		r.expect(apijson.GateRequest{Journeys: []string{"order", "backup"}}, "unknown", "backup had 0 of 3 runs")
		r.expect(apijson.GateRequest{Service: "other", Address: canaryPod}, "unknown", "pods.steps")
		if len(r.sent(canaryPod+"/a"))+len(r.sent(canaryPod+"/b")) > 0 {
			t.Error("the canary got a request that may be another server's")
		}
		r.expect(atCanary, "pass", "left out: backup")
		_, err := r.Pause(planned.Pause{Journey: "order", Until: time.Now().Add(time.Hour), Reason: "a test"})
		probetest.Must(t, err)
		r.expect(atCanary, "unknown", "paused")
	})
}

func TestGateRunsAJourneyThatWritesOnceAMinuteAndNeverAtACanary(t *testing.T) {
	yaml := "safety: {allow_undo: true}" + rolloutConfig + `
  - name: cart
    service: checkout
    every: 1h
    steps: [{name: add, method: POST, url: "http://192.0.2.1/cart", undone_by: empty}]
    cleanup: [{name: empty, method: DELETE, url: "http://192.0.2.1/emptied", proof: status == 200}]
`
	watchRollout(t, yaml, func(t *testing.T, r *rollout) {
		cart := apijson.GateRequest{Journeys: []string{"cart"}}
		r.expect(atCanary, "unknown", "never run at a pod")
		r.expect(cart, "pass", "passed 1 run")
		r.expect(cart, "unknown", "within the last minute")
		if writes, undone := len(r.sent(ingress+"/cart")), len(r.sent(ingress+"/emptied")); writes != 1 || undone != 1 {
			t.Errorf("%d writes, and %d cleanups", writes, undone)
		}
	})
}

func TestGateRefusesABadRequestAndSendsNothing(t *testing.T) {
	watchRollout(t, rolloutConfig, func(t *testing.T, r *rollout) {
		var reached atomic.Bool
		r.set(otherHost, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
		for want, request := range map[string]apijson.GateRequest{
			"name a service":      {},
			"no service named":    {Service: "chekout"},
			"no journey named":    {Journeys: []string{"order", ""}},
			"runs must be":        {Service: "checkout", Runs: 21},
			"timeout must be":     {Service: "checkout", Timeout: "1h"},
			"not both":            {Service: "checkout", Canary: "checkout-canary", Address: canaryPod},
			"sends nothing there": {Service: "checkout", Address: otherHost},
			"gate.addresses":      {Service: "checkout", Address: "192.0.2.9:22"},
			"give an address":     {Service: "checkout", Canary: "checkout-canary"},
		} {
			_, err := r.AskGate(t.Context(), request, "a test")
			if _, isRefusal := errors.AsType[*refusal.Error](err); !isRefusal || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: want %q, got %v", request, want, err)
			}
		}
		if reached.Load() || len(r.sent(ingress+"/price")) > 0 {
			t.Error("something was sent")
		}
	})
}
