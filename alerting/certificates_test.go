package alerting

import (
	"strings"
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
		Certificates: []checks.Certificate{{Address: "shop.test:443", Subject: "shop.test", NotBefore: end.Add(-life), NotAfter: end}},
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
		r.meet("pay", c.left, c.life)
		if r.IsOpen(Certificate, "shop.test:443") != c.warns {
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
	i := r.expect("slack opened shop.test:443")[0].Incident
	if i.Severity != Warning || i.Title != "The certificate of shop.test:443 expires in 9 days" || i.Service != "checkout" {
		t.Errorf("the incident is %+v", i)
	}
	for i := range 40 { // one server in ten still has the old one
		round(89 * day)
		if i%10 == 9 {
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

func TestTwoExpiringCertificatesAtOneAddressDoNotTakeTurnsInTheTitle(t *testing.T) {
	r := newRig(t, Options{})
	sooner, later := r.now.Add(3*day+12*time.Hour), r.now.Add(9*day+12*time.Hour)
	for range 40 {
		r.meet("pay", sooner.Sub(r.now), 90*day)
		r.meet("pay", later.Sub(r.now), 90*day)
	}
	if i := r.Open()[0]; len(i.Timeline) != 1 || !strings.HasSuffix(i.Title, "in 3 days") {
		t.Errorf("the title is %q, after %d entries in the timeline", i.Title, len(i.Timeline))
	}
	for range 31 {
		r.meet("pay", later.Sub(r.now), 90*day)
	}
	if i := r.Open()[0]; !strings.HasSuffix(i.Title, "in 9 days") {
		t.Errorf("with the sooner one gone, the title is %q", i.Title)
	}
}

func TestCertificateIsFollowedByWhicheverServiceStillMeetsIt(t *testing.T) {
	r := newRig(t, Options{Services: []Service{service("checkout", "pay"), service("search", "find")}})
	end := r.now.Add(9*day + time.Hour)
	r.meet("pay", end.Sub(r.now), 90*day)
	first := r.Open()[0]
	for range 3 { // find runs once an hour, and its server was not renewed
		r.meet("find", end.Sub(r.now), 90*day)
		for range 59 {
			r.meet("pay", 89*day, 90*day)
		}
	}
	if i := r.Open()[0]; i.ID != first.ID || i.Service != "checkout" || !strings.HasSuffix(i.Title, "in 8 days") {
		t.Errorf("the incident was %s, and is now %+v", first.ID, i)
	}
}

func TestShortLivedCertificateHidesNoOther(t *testing.T) {
	r := newRig(t, Options{})
	result := checks.Result{Journey: "pay", StartedAt: r.now, Trigger: checks.Scheduled, Outcome: checks.Pass}
	result.Certificates = []checks.Certificate{
		{Address: "mesh.test:443", NotBefore: r.now, NotAfter: r.now.Add(day)},
		{Address: "shop.test:443", NotBefore: r.now.Add(-81 * day), NotAfter: r.now.Add(9 * day)},
	}
	r.Observe(result, false, r.now)
	r.wait(time.Second)
	r.expect("slack opened shop.test:443")
}

func TestSilencingACertificateLeavesItsServiceToPage(t *testing.T) {
	r := newRig(t, Options{})
	r.meet("pay", 9*day, 90*day)
	warning := r.expect("slack opened shop.test:443")[0].Incident
	r.Silence(Silence{Service: warning.SilenceName(), Until: r.now.Add(7 * day)}, r.now)
	r.play("pay=FFFF")
	r.expect("slack opened checkout ready_but_failing")
	if r.Open()[0].SuppressedBy == "" {
		t.Error("the warning is not silenced")
	}
}
