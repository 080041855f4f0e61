package safety

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
)

func (s *shop) wantCart(t *testing.T, items, adds int) {
	t.Helper()
	s.with(func() {
		if s.items != items || s.adds != adds || s.mostItems > 1 {
			t.Errorf("%d items after %d writes, and %d at most; want %d after %d", s.items, s.adds, s.mostItems, items, adds)
		}
	})
}

func wantDebts(t *testing.T, p *probe, count int) []checks.Debt {
	t.Helper()
	debts, _ := p.Debts()
	if len(debts) != count {
		t.Fatalf("%s knows of the debts %+v, want %d", p.location, debts, count)
	}
	return debts
}

func dieWhileWriting(p *probe) {
	time.AfterFunc(100*time.Millisecond, p.kill)
	_, _ = p.runOnce()
	time.Sleep(time.Minute)
}

func TestLocationsShareACartInTurnAndNoSecret(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		probes := monitorAll(r.startAll(cart("SHOP_PASSWORD")))
		time.Sleep(25 * time.Second)
		r.shop.wantCart(t, 0, 9)
		wantDebts(t, probes[0], 0)
		crossed := r.nats.Crossed()
		if !bytes.Contains(crossed, []byte("/cart")) {
			t.Error("no debt has crossed the bus")
		}
		for _, secret := range []string{"a-configured-secret", "a-captured-token", "a-session-cookie"} {
			if bytes.Contains(crossed, []byte(secret)) {
				t.Errorf("%s has crossed the bus", secret)
			}
		}
	})
}

func TestDeadLocationsDebtIsPaidByTheSameAccount(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		probes := r.startAll(cart("SHOP_PASSWORD"))
		dieWhileWriting(probes[0])
		r.shop.wantCart(t, 1, 1)
		wantDebts(t, probes[2], 1)
		probes[1].mustPass()
		r.shop.wantCart(t, 0, 2)
		back := probes[0].restart()
		time.Sleep(time.Second)
		wantDebts(t, probes[2], 0)
		if own := back.ledger.Debts(); len(own) > 0 {
			t.Errorf("the location that was away still has %+v", own)
		}
	})
}

func TestDebtOfWhatMayBeAnotherAccountStopsWritesUntilAPersonEndsIt(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		probes := r.startAll(cart("SHOP_TOKEN"))
		us := probes[1]
		dieWhileWriting(probes[0])
		wantHeld(t, us, "a write from location eu")
		if wantDebts(t, us, 1)[0].IsOverdue() {
			t.Error("the debt needs a person at once")
		}
		time.Sleep(untendedFor)
		d := wantDebts(t, us, 1)[0]
		if !d.IsOverdue() || !strings.HasPrefix(d.Reason, "at location eu, ") {
			t.Errorf("the debt is %+v", d)
		}
		r.shop.wantCart(t, 1, 1)
		r.shop.with(func() { r.shop.items = 0 })
		probetest.Must(t, us.Release(us.ctx, nil, []string{d.ID}))
		time.Sleep(time.Second)
		probes[2].mustPass()
	})
}

func TestProbeThatIsCutOffPaysItsDebtAndWritesNothing(t *testing.T) {
	withFleet(t, func(t *testing.T, r *rig) {
		probes := r.startAll(cart("SHOP_TOKEN"))
		eu, us := probes[0], probes[1]
		r.shop.with(func() { r.shop.cleanupRefused = true })
		eu.mustPass()
		r.nats.Wipe()
		time.Sleep(2 * time.Minute)
		wantHeld(t, us, "a write from location eu")
		r.nats.Cut(eu.name)
		r.shop.with(func() { r.shop.cleanupRefused = false })
		wantHeld(t, eu, "cannot take turns")
		r.shop.wantCart(t, 0, 1)
		r.nats.Mend(eu.name)
		time.Sleep(time.Second)
		us.mustPass()
	})
}
