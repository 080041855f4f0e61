package safety

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/turns"
	"github.com/probe/probe/internal/testkit/probetest"
)

func wantHeld(t *testing.T, p *probe, reason string) {
	t.Helper()
	_, err := p.runOnce()
	if !errors.Is(err, checks.ErrHeld) || !turns.InDoubt.Is(err) || !strings.Contains(err.Error(), reason) {
		t.Fatalf("at %s got %v, want a hold because %s", p.location, err, reason)
	}
}

func wantQuarantined(t *testing.T, probes ...*probe) {
	t.Helper()
	for _, p := range probes {
		if _, err := p.runOnce(); !errors.Is(err, checks.ErrQuarantined) {
			t.Fatalf("at %s got %v, want a quarantine", p.location, err)
		}
	}
}

func TestIgnoredMarkerGetsOneOrderFromTheFleet(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		probes := monitorAll(r.startAll(checkouts(4, false)...))
		time.Sleep(25 * time.Second)
		for _, p := range probes {
			for _, result := range p.ends(checks.Pass, time.Time{}) {
				if len(result) != 3 {
					t.Errorf("%s passed a journey %d times in three rounds", p.location, len(result))
				}
			}
			p.mu.Lock()
			if took := p.results[0].Duration; took != 200*time.Millisecond {
				t.Errorf("a run took %s, which is more than the shop did", took)
			}
			p.mu.Unlock()
		}
		r.shop.with(func() { r.shop.ignoresMarker = true })
		time.Sleep(time.Minute)
		if orders, most := r.shop.orderCount(), r.shop.count(func() int { return r.shop.mostInFlight }); orders != 1 || most != 1 {
			t.Errorf("%d orders, and %d dry runs at once", orders, most)
		}
		wantQuarantined(t, probes...)
	})
}

func TestJourneysThatNeedTheSameEndpointsInAnotherOrderAllRun(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		a, b := "/a/checkout", "/b/checkout"
		probes := monitorAll([]*probe{
			r.start("eu", journey("ab", dryRun(a, "1", false), dryRun(b, "2", false))),
			r.start("us", journey("ba", dryRun(b, "3", false), dryRun(a, "4", false))),
			r.start("ap", journey("b", dryRun(b, "1", false))),
		})
		time.Sleep(25 * time.Second)
		for _, p := range probes {
			if passes := p.ends(checks.Pass, time.Time{})[p.specs[0].Name]; len(passes) != 3 {
				t.Errorf("%s passed %d times in three rounds", p.location, len(passes))
			}
		}
	})
}

func TestProbeThatCannotBeSureTakesOnlyItsSafeSteps(t *testing.T) {
	for name, spoil := range map[string]func(*rig, *probe){
		"cut off":      func(r *rig, p *probe) { r.nats.Cut(p.name) },
		"hanging":      func(r *rig, p *probe) { r.nats.Hang(p.name) },
		"lost answers": func(r *rig, p *probe) { r.nats.LoseAnswers(p.name) },
		"full":         func(r *rig, _ *probe) { r.nats.LimitBucket(bus.Safety, 1) },
		"newer value": func(r *rig, p *probe) {
			p.Share.mu.Lock()
			key := slices.Min(slices.Collect(maps.Keys(p.lanes)))
			p.Share.mu.Unlock()
			_, err := p.bucket.Put(r.t.Context(), lanePrefix+key, []byte(`{"version": 2, "birth": "x"}`))
			probetest.Must(r.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withFleet(t, func(t *testing.T, r *rig) {
				p := r.start("eu", checkouts(1, false)[0], journey("home", checks.Step{URL: "/"}))
				p.mustPass()
				spoil(r, p)
				wantHeld(t, p, "cannot take turns")
				r.shop.with(func() { r.shop.loginDown = true })
				if result, err := p.runOnce(); err != nil || result.Outcome != checks.Fail {
					t.Errorf("a failure before the dry run came to %v, %v", result.Outcome, err)
				}
				before := time.Now()
				if _, err := p.run(1); err != nil || time.Since(before) > 0 || r.shop.sent() != 1 {
					t.Errorf("a safe journey got %v after %s, and %d dry runs were sent", err, time.Since(before), r.shop.sent())
				}
			})
		})
	}
}

func TestHolderThatCannotReportItsFailedProofHoldsTheOthers(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		probes := r.startAll(checkouts(1, false)...)
		eu, us := probes[0], probes[1]
		r.shop.with(func() { r.shop.ignoresMarker = true })
		time.AfterFunc(100*time.Millisecond, func() { r.nats.Cut(eu.name) })
		_, _ = eu.runOnce()
		wantHeld(t, us, "the agent at eu stopped")
		time.Sleep(4 * time.Minute)
		wantHeld(t, us, "the agent at eu stopped")
		r.nats.Mend(eu.name)
		time.Sleep(time.Second)
		wantQuarantined(t, probes...)
		if q := us.ledger.Quarantines(); r.shop.orderCount() != 1 || len(q) != 1 || !strings.HasPrefix(q[0].Reason, "at location eu, ") {
			t.Errorf("%d orders, and the quarantines %+v", r.shop.orderCount(), q)
		}
	})
}

func TestDeadHoldersTurnIsTakenOver(t *testing.T) {
	withFleet(t, func(_ *testing.T, r *rig) {
		probes := r.startAll(checkouts(1, false)...)
		time.AfterFunc(100*time.Millisecond, probes[0].kill)
		_, _ = probes[0].runOnce()
		time.Sleep(missingFor + 20*time.Second)
		probes[1].mustPass()
	})
}

func TestHolderThatRestartsBringsTheQuarantineThatItCouldNotReport(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		probes := r.startAll(checkouts(1, false)...)
		eu, us := probes[0], probes[1]
		r.shop.with(func() { r.shop.ignoresMarker = true })
		time.AfterFunc(100*time.Millisecond, func() { r.nats.Cut(eu.name) })
		_, _ = eu.runOnce()
		r.start("eu", eu.specs...) // another agent there knows nothing of that run
		time.Sleep(2 * time.Minute)
		wantHeld(t, us, "the agent at eu stopped")
		eu.restart()
		time.Sleep(time.Second)
		wantQuarantined(t, us)
	})
}

func TestTurnThatHasRunOutSendsNothing(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		p := r.start("eu")
		given, err := p.Take(p.ctx, turns.Request{Journey: "pay", Timeout: 5 * time.Second, Lanes: []string{"a"}, DryRuns: "d"})
		probetest.Must(t, errors.Join(err, given.Check()))
		time.Sleep(16 * time.Second)
		if !turns.InDoubt.Is(given.Check()) {
			t.Error("a holder that was frozen may still send")
		}
	})
}

func TestQuarantinesAndReleasesOutlastAbsenceAndAWipe(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		specs := checkouts(1, false)
		alone, err := checks.Compile(specs[0])
		probetest.Must(t, err)
		us := r.start("us", specs...)
		before := checks.NewLedger(checks.LedgerOptions{})
		r.shop.with(func() { r.shop.ignoresMarker = true })
		_, err = alone.Run(us.ctx, checks.RunOptions{Ledger: before})
		probetest.Must(t, err)

		eu := r.startFrom("eu", checks.LedgerOptions{Quarantines: before.Quarantines()}, specs)
		synctest.Wait()
		eu.kill()
		r.nats.Wipe()
		time.Sleep(time.Second)
		ap := r.start("ap", specs...)
		wantQuarantined(t, ap, us)

		r.shop.with(func() { r.shop.ignoresMarker = false })
		ids := []string{before.Quarantines()[0].ID}
		r.nats.Cut(us.name)
		if us.Release(us.ctx, ids, nil) == nil {
			t.Error("a probe that is cut off has released")
		}
		wantQuarantined(t, us)
		probetest.Must(t, ap.Release(ap.ctx, ids, nil))
		r.nats.Wipe()
		time.Sleep(time.Second)
		r.nats.Mend(us.name)
		eu = eu.restart()
		time.Sleep(time.Minute)
		for _, p := range []*probe{eu, us, ap} {
			p.mustPass()
		}
	})
}

func TestWipeLetsNoDryRunGoBesideOneInFlight(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		probes := r.startAll(checkouts(1, false)...)
		r.shop.with(func() { r.shop.takes = 3 * time.Second })
		go func() { _, _ = probes[0].runOnce() }()
		time.Sleep(time.Second)
		r.nats.Wipe()
		wantHeld(t, probes[1], "were lost")
		time.Sleep(time.Minute)
		probes[1].mustPass()
	})
}

func TestIdleLanesAreDeleted(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		p := r.start("eu", checkouts(1, false)...)
		p.mustPass()
		p.Share.mu.Lock()
		for _, seen := range p.lanes {
			seen.seenAt = seen.seenAt.Add(-idleLane)
		}
		p.Share.mu.Unlock()
		time.Sleep(5 * time.Second)
		late := r.start("us")
		probetest.Must(t, late.Read(late.ctx))
		synctest.Wait()
		if len(late.lanes) > 0 {
			t.Errorf("%d lanes are left", len(late.lanes))
		}
		p.mustPass()
	})
}
