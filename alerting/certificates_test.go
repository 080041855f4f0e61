package alerting

import (
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

const day = 24 * time.Hour

// meet has a journey pass, over a certificate with so much of its life left.
func (r *rig) meet(journey string, left, life time.Duration) {
	end := r.now.Add(left)
	r.Observe(checks.Result{
		Journey: journey, StartedAt: r.now, Trigger: checks.Scheduled, Outcome: checks.Pass,
		Certificate: &checks.Certificate{Address: "shop.test:443", Subject: "shop.test", NotBefore: end.Add(-life), NotAfter: end},
	}, false, r.now)
	r.wait(time.Minute)
}

func TestCertificateNoticeFitsItsLife(t *testing.T) {
	for _, c := range []struct {
		notice, left, life time.Duration
		warns              bool
	}{
		{0, 15 * day, 90 * day, false}, {0, 13 * day, 90 * day, true}, {0, 8 * time.Hour, day, false}, {0, 4 * time.Hour, day, true},
		{30 * day, 29 * day, 90 * day, true}, {-1, -day, 90 * day, false},
	} {
		checkout := service("checkout", "pay")
		checkout.Journeys[0].CertificateNotice = c.notice
		r := newRig(t, Options{Services: []Service{checkout}})
		if r.meet("pay", c.left, c.life); r.IsOpen(Certificate, "shop.test:443") != c.warns {
			t.Errorf("%+v: the opposite happened", c)
		}
	}
}

func TestExpiringCertificateWarnsOnceThroughARolloutAndARestart(t *testing.T) {
	r := newRig(t, Options{Services: []Service{service("checkout", "pay"), service("search", "find")}})
	round := func(left time.Duration) {
		r.meet("pay", left, 90*day)
		r.meet("find", left, 90*day)
	}
	round(9*day + time.Hour)
	if i := r.expect("slack opened shop.test:443")[0].Incident; i.Severity != Warning || i.Title != "The certificate of shop.test:443 expires in 9 days" || i.Service != "checkout" {
		t.Errorf("the incident is %+v", i)
	}
	for i := range 40 { // one server in ten still has the old one
		if round(89 * day); i%10 == 9 {
			round(9 * day)
		}
	}
	r.restart()
	for range 14 {
		round(89 * day)
	}
	r.expect()
	round(89 * day)
	round(89 * day)
	r.expect("slack resolved shop.test:443")
}

func TestCertificateIsNotCalledRenewedWhileRunsFail(t *testing.T) {
	r := newRig(t, Options{})
	r.meet("pay", time.Minute, 90*day)
	for range 200 {
		r.play("pay=F")
	}
	if !r.IsOpen(Certificate, "shop.test:443") {
		t.Error("the incident was resolved")
	}
}
