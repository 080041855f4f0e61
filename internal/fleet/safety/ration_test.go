package safety

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

// quorumAfter is how long it took until one journey had failed three times at two locations.
func quorumAfter(probes []*probe, since time.Time) time.Duration {
	thirds := map[string][]time.Duration{}
	for _, p := range probes {
		for journey, ends := range p.ends(checks.Fail, since) {
			if len(ends) >= 3 {
				thirds[journey] = append(thirds[journey], ends[2].Sub(since))
			}
		}
	}
	soonest := time.Hour
	for _, each := range thirds {
		if slices.Sort(each); len(each) >= 2 {
			soonest = min(soonest, each[1])
		}
	}
	return soonest
}

func TestOutageReachesAQuorumAndEnds(t *testing.T) {
	for name, c := range map[string]struct {
		size             int
		hasVerify, isNew bool
		takes, within    time.Duration
		mostSent         int
	}{
		"errors":                     {size: 1, takes: 200 * time.Millisecond, within: 4 * time.Second, mostSent: 30},
		"timeouts":                   {size: 1, takes: time.Minute, within: 41 * time.Second, mostSent: 30},
		"timeouts of a matrix":       {size: 6, takes: time.Minute, within: 55 * time.Second, mostSent: 37},
		"errors with verify":         {size: 1, hasVerify: true, takes: 200 * time.Millisecond, within: 50 * time.Second, mostSent: 20},
		"errors of a verified batch": {size: 6, hasVerify: true, takes: 200 * time.Millisecond, within: 90 * time.Second, mostSent: 24},
		"never proven":               {size: 1, isNew: true, takes: 200 * time.Millisecond, within: 21 * time.Second, mostSent: 9},
	} {
		t.Run(name, func(t *testing.T) {
			withFleet(t, func(t *testing.T, r *rig) {
				probes := r.startAll(checkouts(c.size, c.hasVerify)...)
				if !c.isNew {
					monitorAll(probes)
					time.Sleep(10*time.Second - time.Millisecond)
				}
				r.shop.with(func() { r.shop.status, r.shop.takes = http.StatusInternalServerError, c.takes })
				since, before := time.Now(), r.shop.sent()
				if c.isNew {
					monitorAll(probes)
				}
				time.Sleep(3 * time.Minute)
				took, sent := quorumAfter(probes, since), r.shop.sent()-before
				t.Logf("a quorum after %s, and %d dry runs in three minutes", took, sent)
				if took > c.within || sent > c.mostSent {
					t.Errorf("want a quorum within %s, and at most %d dry runs", c.within, c.mostSent)
				}

				r.shop.with(func() { r.shop.status, r.shop.takes = 0, 200*time.Millisecond })
				since = time.Now()
				time.Sleep(3 * time.Minute)
				for _, p := range probes {
					if passed := p.ends(checks.Pass, since); len(passed) != c.size {
						t.Errorf("%d journeys have recovered at %s", len(passed), p.location)
					}
				}
			})
		})
	}
}

func TestOneBrokenLocationHoldsNoOtherBack(t *testing.T) {
	for _, hasVerify := range []bool{false, true} {
		withFleet(t, func(t *testing.T, r *rig) {
			probes := monitorAll(r.startAll(checkouts(2, hasVerify)...))
			time.Sleep(9 * time.Second)
			r.shop.with(func() { r.shop.brokenAt = "eu" })
			since := time.Now()
			time.Sleep(100 * time.Second)
			for _, p := range probes[1:] {
				if passes := p.ends(checks.Pass, since); len(passes["pay0"]) != 10 || len(passes["pay1"]) != 10 {
					t.Errorf("with verify %t, %s passed %d and %d of ten rounds",
						hasVerify, p.location, len(passes["pay0"]), len(passes["pay1"]))
				}
			}
		})
	}
}

func TestLocationThatStaysBrokenDoesNotHideTheRecoveryOfOthers(t *testing.T) {
	for _, hasVerify := range []bool{false, true} {
		withFleet(t, func(t *testing.T, r *rig) {
			probes := monitorAll(r.startAll(checkouts(1, hasVerify)...))
			time.Sleep(9 * time.Second)
			r.shop.with(func() { r.shop.status = http.StatusInternalServerError })
			time.Sleep(150 * time.Second)
			r.shop.with(func() { r.shop.status, r.shop.brokenAt = 0, "eu" })
			since := time.Now()
			time.Sleep(45 * time.Second)
			for _, p := range probes[1:] {
				if len(p.ends(checks.Pass, since)) == 0 {
					t.Errorf("with verify %t, %s has not recovered", hasVerify, p.location)
				}
			}
		})
	}
}

func TestWritesThatLandLateGetFourOrdersFromTheFleet(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		probes := monitorAll(r.startAll(checkouts(3, true)...))
		time.Sleep(9 * time.Second)
		r.shop.with(func() {
			r.shop.ignoresMarker, r.shop.status, r.shop.landsAfter = true, http.StatusGatewayTimeout, 29*time.Second
		})
		time.Sleep(2 * time.Minute)
		if orders := r.shop.orderCount(); orders > 4 {
			t.Errorf("%d orders", orders)
		}
		wantQuarantined(t, probes...)
	})
}
