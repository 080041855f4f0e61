package alerting

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

// addressRig plays a journey that takes its host's addresses in turn, with the extra runs that the engine asks for.
type addressRig struct {
	*rig
	every     time.Duration
	addresses []string
	turns     int
	extraLeft int
}

func newAddressRig(t *testing.T, size int, every time.Duration) *addressRig {
	checkout := service("checkout", "pay")
	checkout.Journeys[0].Interval = every
	r := &addressRig{rig: newRig(t, Options{Services: []Service{checkout}}), every: every, extraLeft: mostExtra}
	for n := range size {
		r.addresses = append(r.addresses, fmt.Sprint("192.0.2.", n+1))
	}
	return r
}

// mostExtra is the scheduler's budget of extra runs, which gains one in each interval.
const mostExtra = 20

// playFor lets spoil change each result, which otherwise is a pass.
func (r *addressRig) playFor(span time.Duration, spoil func(*checks.Result)) {
	for end := r.now.Add(span); r.now.Before(end); {
		due := r.now.Add(r.every)
		r.extraLeft = min(r.extraLeft+1, mostExtra)
		extra := r.runOnce(checks.Scheduled, spoil)
		for len(extra) > 0 && r.extraLeft > 0 && r.now.Add(extra[0].Pause).Before(due) {
			r.extraLeft--
			r.wait(extra[0].Pause)
			extra = r.runOnce(checks.Confirm, spoil)
		}
		r.wait(due.Sub(r.now))
	}
}

func (r *addressRig) runOnce(trigger checks.Trigger, spoil func(*checks.Result)) []ExtraRun {
	wanted := r.NextAddress("pay", trigger, r.now)
	result := checks.Result{Journey: "pay", StartedAt: r.now, Trigger: trigger, Outcome: checks.Pass, Addresses: r.addresses}
	result.Address = cmp.Or(wanted, r.addresses[r.turns%len(r.addresses)])
	if wanted == "" {
		r.turns++
	}
	spoil(&result)
	r.Observe(result, false, r.now)
	result.Addresses = nil // it is not stored
	r.last["pay"] = result
	r.wait(0)
	return r.ExtraRuns()
}

func failAs(result *checks.Result, class checks.Class) {
	result.Outcome = checks.Fail
	result.Failure = &checks.Failure{Step: "pay", Class: class, Message: "404"}
}

func failShare(random *rand.Rand, share float64) func(*checks.Result) {
	return func(result *checks.Result) {
		if random.Float64() < share {
			failAs(result, checks.ClassStatus)
		}
	}
}

func TestAPartialOutageBehindEveryAddressIsNotCalledTotalOrOver(t *testing.T) {
	for _, size := range []int{2, 8} {
		for _, share := range []float64{0.3, 0.5} {
			const seeds = 10
			var ended, major, bad, runs int
			for seed := range uint64(seeds) {
				r := newAddressRig(t, size, 10*time.Second)
				r.playFor(time.Hour, failShare(rand.New(rand.NewPCG(seed, 1)), share))
				for _, i := range r.stored {
					bad += i.Journeys[0].Bad
					runs += i.Journeys[0].Runs
					if i.Resolved() {
						ended++
					}
					if i.Impact == MajorOutage {
						major++
					}
				}
			}
			told := float64(bad) / float64(runs)
			// An early end is rare, but cannot be ruled out: a burst at one address and then its passes look like a recovery.
			if ended > 1 || major > 0 || told > share+0.05 {
				t.Errorf("%d addresses that fail %.2f of runs: %d ends, %d major outages, and %.2f is told", size, share, ended, major, told)
			}
		}
	}
}

func TestAnOutageThatComesAndGoesAtEveryAddressIsNotTitledAfterOne(t *testing.T) {
	named, looks := 0, 0
	for seed := range uint64(10) {
		r := newAddressRig(t, 2, 10*time.Second)
		spoil := failShare(rand.New(rand.NewPCG(seed, 1)), 0.5)
		r.playFor(5*time.Minute, spoil)
		for range 50 {
			r.playFor(20*time.Second, spoil)
			for _, i := range r.stored {
				looks++
				if strings.Contains(i.Title, " at 192.") {
					named++
				}
			}
		}
	}
	if looks == 0 || named > looks/50 {
		t.Errorf("the title names an address at %d of %d looks", named, looks)
	}
}

func TestStrayFailuresElsewhereDoNotDrawOutTheRecoveryOfADeadAddress(t *testing.T) {
	for seed := range uint64(3) {
		r := newAddressRig(t, 8, 10*time.Second)
		strays := failShare(rand.New(rand.NewPCG(seed, 1)), 0.005)
		r.playFor(6*time.Hour, func(result *checks.Result) {
			strays(result)
			if result.Address == r.addresses[2] {
				failAs(result, checks.ClassConnect)
			}
		})
		r.playFor(2*time.Minute, func(*checks.Result) {})
		r.expect("slack opened checkout ready_but_failing", "slack resolved checkout ready_but_failing")
	}
}

func TestPassesAfterAStrayFailureElsewhereDoNotEndTheOutageOfAFlakyAddress(t *testing.T) {
	for seed := range uint64(3) {
		r := newAddressRig(t, 8, 10*time.Second)
		r.playFor(time.Hour, func(*checks.Result) {})
		random := rand.New(rand.NewPCG(seed, 1))
		r.playFor(6*time.Hour, func(result *checks.Result) {
			share := 0.003
			if result.Address == r.addresses[2] {
				share = 0.6
			}
			failShare(random, share)(result)
		})
		r.expect("slack opened checkout ready_but_failing")
	}
}

func TestADebtThatOneAddressRefusesIsTakenToTheNext(t *testing.T) {
	r := newAddressRig(t, 4, 10*time.Second)
	owes := false
	r.playFor(10*time.Minute, func(result *checks.Result) {
		isBroken := result.Address == r.addresses[1]
		switch {
		case isBroken && owes:
			failAs(result, checks.ClassCleanup)
		case isBroken:
			failAs(result, checks.ClassStatus)
		}
		owes = isBroken
	})
	if title := r.expect("slack opened checkout ready_but_failing")[0].Incident.Title; !strings.HasSuffix(title, "at 192.0.2.2") {
		t.Errorf("the title is %q", title)
	}
}

func TestACertificateAtOneAddressIsNotCalledRenewedBetweenItsTurns(t *testing.T) {
	r := newAddressRig(t, 4, time.Hour)
	end := r.now.Add(10 * day)
	oldAtOne := func(result *checks.Result) {
		if result.Address == r.addresses[1] {
			result.Certificates = []checks.Certificate{{Address: "shop.test:443", NotBefore: end.Add(-90 * day), NotAfter: end}}
		}
	}
	r.playFor(10*time.Hour, oldAtOne)
	r.restart()
	r.playFor(10*time.Hour, oldAtOne)
	r.expect("slack opened shop.test:443")
	r.playFor(5*time.Hour, func(*checks.Result) {})
	r.expect("slack resolved shop.test:443")
}

func deadAt(address string) func(*checks.Result) {
	return func(result *checks.Result) {
		if result.Address == address {
			failAs(result, checks.ClassConnect)
		}
	}
}

func TestAResolutionSaysWhetherTheAddressLeftDNS(t *testing.T) {
	for first, want := range []string{"checkout has recovered", "checkout has recovered; 192.0.2.1 is no longer in DNS"} {
		r := newAddressRig(t, 3, 10*time.Second)
		r.playFor(5*time.Minute, deadAt("192.0.2.1"))
		r.addresses = r.addresses[first:]
		r.playFor(10*time.Minute, func(result *checks.Result) {
			if !slices.Contains(r.addresses, result.Address) {
				result.Address = r.addresses[0] // as a run does when the lookup lacks the address that it is asked for
			}
		})
		i := r.expect("slack opened checkout ready_but_failing", "slack resolved checkout ready_but_failing")[1].Incident
		if i.Resolution != want || i.Detail != "pay failed at 192.0.2.1." {
			t.Errorf("%q, %q", i.Resolution, i.Detail)
		}
	}
}

func TestAnAddressThatHasPassedIsNeverCalledUntried(t *testing.T) {
	r := newAddressRig(t, 3, 10*time.Second)
	expectDetail := func(want string) {
		t.Helper()
		if got := r.Open()[0].Detail; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	r.playFor(5*time.Minute, deadAt("192.0.2.1"))
	r.restart()
	r.playFor(time.Minute, deadAt("192.0.2.1"))
	expectDetail("pay fails at 192.0.2.1, but passes at 192.0.2.2, 192.0.2.3.")
	r.playFor(40*time.Second, func(result *checks.Result) {
		result.Address, result.Addresses = "", nil
		failAs(result, checks.ClassConnect)
	})
	expectDetail("pay fails at 192.0.2.1; how it does at 192.0.2.2, 192.0.2.3 is not known.")
}
