package app

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/testkit/probetest"
)

var withVerify = strings.Replace(rolloutConfig, "proof:", `verify: {url: "http://192.0.2.1/orders", expect: [json.count == 0]}, proof:`, 1)

func TestACanaryThatLeavesADryRunUnconfirmedGetsNoOtherUntilTheNextRelease(t *testing.T) {
	for name, checkout := range map[string]http.HandlerFunc{"an error": failing, "no answer": slowBy(40 * time.Second)} {
		t.Run(name, func(t *testing.T) {
			watchRollout(t, rolloutConfig, func(t *testing.T, r *rollout) {
				r.expect(atCanary, "pass", "passed") // the release before, at the same address
				r.set(canaryPod, except("/checkout", checkout))
				r.expect(atCanary, "fail", "step pay")
				for range 3 {
					time.Sleep(time.Minute)
					r.expect(atCanary, "unknown", "an earlier dry run there got no proof")
				}
				if sent := len(r.sent(canaryPod+"/checkout")) - 3; sent != 1 {
					t.Errorf("the canary had %d dry runs", sent)
				}
				r.set(canaryPod, soundShop)
				r.MarkRollout("checkout", "mended", "mended")
				r.expect(atCanary, "pass", "passed")
			})
		})
	}
}

func TestAnOverloadedCanaryHoldsBackOnlyItsOwnGate(t *testing.T) {
	watchRollout(t, rolloutConfig, func(t *testing.T, r *rollout) {
		r.set(canaryPod, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "300")
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		began := time.Now()
		r.expect(atCanary, "fail", "failed 1 of 1 run")
		r.expect(apijson.GateRequest{Service: "checkout", Runs: 8}, "pass", "passed")
		if took := time.Since(began); took > time.Second {
			t.Errorf("the origin's budget was lowered: the runs took %s", took)
		}
	})
}

func TestGateTimesBothSidesWithTheSameSteps(t *testing.T) {
	watchRollout(t, strings.Replace(withVerify, "every: 1h", "every: 30s\n    slow: 1500ms", 1), func(_ *testing.T, r *rollout) {
		r.set(ingress, except("/orders", slowBy(time.Second)))
		r.expect(atCanary, "unknown", "the stable side is no better")
	})
}

func TestGatesLeaveTheScheduleItsRoomForUnconfirmedDryRuns(t *testing.T) {
	watchRollout(t, withVerify, func(t *testing.T, r *rollout) {
		r.set(ingress, except("/checkout", failing))
		for range 5 {
			r.expect(apijson.GateRequest{Service: "checkout", Address: canaryPod, Timeout: "1s"}, "unknown", "")
		}
		if sent := len(r.sent(ingress + "/checkout")); sent != 1 {
			t.Errorf("the stable side had %d dry runs", sent)
		}
	})
}

func TestGateDoesNotBlameACanaryThatLetsInOnlyTheIngress(t *testing.T) {
	yaml := strings.Replace(rolloutConfig, "every: 1h", "every: 1h\n    auth: {bearer: open-sesame}", 1)
	watchRollout(t, yaml, func(_ *testing.T, r *rollout) {
		r.set(canaryPod, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
		r.expect(atCanary, "unknown", "turned away")
	})
}

func TestGateHasNoVerdictWithoutItsOwnNetwork(t *testing.T) {
	watchRollout(t, "controls: ['http://192.0.2.50/']"+rolloutConfig, func(_ *testing.T, r *rollout) {
		r.set(ingress, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		r.set(otherHost, failing)
		r.expect(apijson.GateRequest{Service: "checkout"}, "unknown", "own network")
	})
}

func (f *follower) wantGate(request apijson.GateRequest, want string) {
	f.teams.t.Helper()
	answer, err := f.AskGate(f.teams.t.Context(), request, "a test")
	if got := fmt.Sprint(answer.Verdict, ": ", answer.Reason, err); !strings.Contains(got, want) {
		f.teams.t.Errorf("%+v: want %q, got %s", request, want, got)
	}
}

func (c *teams) selectPod(service, uid, ip string) {
	c.api.Put("endpointslices", "shop", service, map[string]string{"kubernetes.io/service-name": service},
		fmt.Sprintf(`"ports":[{"port":8080}],"endpoints":[{"addresses":[%q],"targetRef":{"uid":%q,"name":%[2]q}}]`, ip, uid))
}

func TestGateJudgesATenantsCanary(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		c.selectPod("web", "old", "192.0.2.1")
		c.selectPod("web-canary", "new", "192.0.2.9")
		c.apply("shop/web", gets("/a", ""))
		f := c.follow(followsJourneys)
		time.Sleep(time.Minute)
		f.wantGate(apijson.GateRequest{Service: "shop/web"}, "pass: ")
		f.wantGate(apijson.GateRequest{Service: "shop/web", Canary: "web-canary"}, "pass: ")
		f.wantGate(apijson.GateRequest{Service: "shop/web", Address: "192.0.2.50:8080"}, "sends nothing there")
	})
}

func TestOnlyPodsThatHaveProvenADryRunGetAnotherAfterAnError(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		c.selectPod("checkout", "old", "192.0.2.1")
		c.selectPod("checkout-canary", "first", "192.0.2.9")
		var isBroken atomic.Bool
		f := c.followAs(shard.Shard{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if isBroken.Load() && r.URL.Path == "/checkout" {
				failing(w, r)
			}
			soundShop(w, r)
		}), strings.Replace(rolloutConfig, "public: true", "readiness: {kubernetes: {namespace: shop}}", 1))
		time.Sleep(time.Minute)
		request := apijson.GateRequest{Service: "checkout", Canary: "checkout-canary", Runs: 1}
		afterAnError := func(want string) {
			isBroken.Store(true)
			f.wantGate(request, "failed 1 of 1 run at the canary")
			isBroken.Store(false)
			f.wantGate(request, want)
		}
		afterAnError("got no proof")
		c.selectPod("checkout-canary", "second", "192.0.2.9")
		f.wantGate(request, "pass: ")
		afterAnError("pass: ")
	})
}

func TestGateNamesTheShardThatHasTheService(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		c.apply("shop/web", gets("/a", ""))
		yaml := followsJourneys + `journeys: [{name: home, steps: [{url: "http://192.0.2.1/"}]}]`
		shards := []*follower{c.followAs(shard.Shard{Index: 0, Count: 2}, c, yaml), c.followAs(shard.Shard{Index: 1, Count: 2}, c, yaml)}
		time.Sleep(time.Minute)
		for _, request := range []apijson.GateRequest{{Service: "home"}, {Service: "shop/web"}, {Journeys: []string{"shop/web"}}} {
			said := ""
			for _, f := range shards {
				answer, err := f.AskGate(t.Context(), request, "a test")
				probetest.Must(t, err)
				said += fmt.Sprintln(answer.Verdict, answer.Reason)
			}
			if strings.Count(said, "pass ") != 1 || strings.Count(said, "ask that one") != 1 {
				t.Errorf("%+v: the shards said %s", request, said)
			}
		}
	})
}
