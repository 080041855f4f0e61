package alerting

import (
	"strings"
	"testing"
	"time"
)

// windowRig has a public checkout, and a window that covers the runs of the first minute.
func windowRig(t *testing.T, journeys ...string) *rig {
	r := newRig(t, Options{Services: []Service{publicService("checkout", journeys...)}})
	r.options.Maintenance = []Maintenance{{Name: "upgrade", Start: r.now, Duration: 55 * time.Second}}
	r.Configure(r.options, r.now)
	return r
}

func (r *rig) expectNothingPublished() {
	r.t.Helper()
	r.expect()
	status, _ := r.Service("checkout", r.now)
	for _, i := range r.stored {
		if i.Impact != "" || status.Impact != "" && !status.InMaintenance {
			r.t.Fatalf("the incident has the impact %q, and its service %q", i.Impact, status.Impact)
		}
	}
}

func TestMaintenanceThatEndsOnTimePublishesNothingAndPagesNobody(t *testing.T) {
	for name, inWindow := range map[string]string{"well before its end": ".FFFF.", "at its end": ".FFFFF", "slow": ".SSSSS"} {
		for _, restarts := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				r := windowRig(t, "pay")
				r.play("pay=" + inWindow)
				if restarts {
					r.restart()
				}
				for _, run := range "    " + recovery { // the first run after the window is late
					r.play("pay=" + string(run))
					r.expectNothingPublished()
				}
				if len(r.Open()) > 0 {
					t.Errorf("still open: %+v", r.Open())
				}
			})
		}
	}
}

func TestARunThatBeganInAWindowOpensNoOutageAfterIt(t *testing.T) {
	r := windowRig(t, "pay")
	r.play("pay=...FF")
	r.observe("pay", 'F')
	r.wait(6 * time.Second)
	r.expectNothingPublished()
	if status, _ := r.Service("checkout", r.now); !status.Withheld || status.IncidentID == "" {
		t.Errorf("the service passes for well, although nothing has been seen of it since the window: %+v", status)
	}
}

func TestMaintenanceThatOverrunsIsPublishedFromItsFirstBadRun(t *testing.T) {
	r := windowRig(t, "pay")
	r.play("pay=FFFFFF")
	after := r.now
	r.play("pay=FF")
	r.expect("slack opened checkout ready_but_failing")
	r.expectPublic(PartialOutage, false) // the failures in the window do not make it total
	if since := r.Open()[0].ImpactSince; !since.Equal(after) {
		t.Errorf("it is published from %s, want %s", since, after)
	}
	r.play("pay=FFFFFF")
	r.expectPublic(MajorOutage, false)
}

func TestAnOutageDoesNotEscalateForWhatHappenedInAWindow(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=.SSSS")
	r.expect("slack opened checkout degraded")
	r.SetMaintenance([]Maintenance{{Name: "upgrade", Start: r.now, Duration: 95 * time.Second}})
	r.play("pay=FFFFFFFFF...")
	r.expect()
	r.expectPublic(Slowness, false)
}

func TestAnOutageIsPartialUntilItIsKnownToBeTotal(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=.FFFFFFF")
	r.expectPublic(PartialOutage, false)
	r.play("pay=F")
	r.expectPublic(MajorOutage, false)

	r = newRig(t, Options{Services: []Service{service("checkout", "pay", "browse", "search")}})
	r.play("pay=.FFF", "browse=.FFF", "search=.FFF")
	r.expectPublic(MajorOutage, false) // journeys add up
}

func TestAResolvedIncidentIsTitledByAllItsJourneys(t *testing.T) {
	for want, scripts := range map[string][]string{
		"checkout: 3/3 pods ready, but pay and browse are failing": {"pay=.FFFF" + recovery, "browse=.FFFFFFFFFFFFFFFFFFFF" + recovery},
		"checkout: pay and browse are slow":                        {"pay=.SSSS" + recovery, "browse=.SSSSSSSSSSSSSSSSSSSS" + recovery},
		"checkout: pay is failing":                                 {"pay=.FFFF" + recovery, "browse=.SSSSSSSSSSSSSSSSSSSS" + recovery},
	} {
		r := newRig(t, Options{Services: []Service{service("checkout", "pay", "browse")}})
		r.play(scripts[0]+strings.Repeat(".", 16), scripts[1])
		if last := r.sent[len(r.sent)-1]; last.Event != Resolved || last.Incident.Title != want {
			t.Errorf("%s: %q, want %q", last.Event, last.Incident.Title, want)
		}
	}
}
