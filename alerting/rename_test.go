package alerting

import (
	"testing"
	"time"
)

func place(name, fingerprint string) Destination {
	return Destination{Name: name, Fingerprint: fingerprint, Events: allEvents}
}

// eachWayToReconfigure runs a test through a reload, and through a restart.
func eachWayToReconfigure(t *testing.T, test func(t *testing.T, change func(*rig, ...Destination))) {
	t.Run("reload", func(t *testing.T) {
		test(t, func(r *rig, destinations ...Destination) {
			r.options.Destinations = destinations
			r.Configure(r.options, r.now)
			r.wait(time.Second)
		})
	})
	t.Run("restart", func(t *testing.T) {
		test(t, func(r *rig, destinations ...Destination) {
			r.options.Destinations = destinations
			r.restart()
			r.pods("checkout", Ready)
		})
	})
}

func TestRenamedDestinationGetsNoSecondPageAndGetsTheResolution(t *testing.T) {
	eachWayToReconfigure(t, func(t *testing.T, change func(*rig, ...Destination)) {
		r := newRig(t, Options{Destinations: []Destination{place("old", "1")}})
		r.play("pay=FFFF")
		r.expect("old opened checkout ready_but_failing")
		change(r, place("new", "1"), place("old", "2"))
		r.expect("old opened checkout ready_but_failing") // a newcomer that took the name
		r.play("pay=" + recovery)
		r.expect("new resolved checkout ready_but_failing", "old resolved checkout ready_but_failing")
	})
}

func TestDestinationsThatSwapNamesKeepWhatTheyWereTold(t *testing.T) {
	eachWayToReconfigure(t, func(t *testing.T, change func(*rig, ...Destination)) {
		r := newRig(t, Options{
			Destinations: []Destination{place("a", "1"), place("b", "2")}, Routes: []Route{{Destinations: []string{"a"}}},
		})
		r.play("pay=FFFF")
		r.expect("a opened checkout ready_but_failing")
		r.options.Routes = []Route{{Destinations: []string{"b"}}}
		change(r, place("b", "1"), place("a", "2"))
		r.play("pay=" + recovery)
		r.expect("b resolved checkout ready_but_failing")
	})
}

func TestDestinationWithANewKeyIsNotPagedAgain(t *testing.T) {
	eachWayToReconfigure(t, func(t *testing.T, change func(*rig, ...Destination)) {
		r := newRig(t, Options{Destinations: []Destination{place("a", "")}}) // as stored by an earlier version
		r.play("pay=FFFF")
		change(r, place("a", "1"))
		change(r, place("a", "2"))
		change(r, place("b", "2"))
		r.play("pay=" + recovery)
		r.expect("a opened checkout ready_but_failing", "b resolved checkout ready_but_failing")
	})
}

func TestRemovedDestinationIsStillOwedTheResolution(t *testing.T) {
	eachWayToReconfigure(t, func(t *testing.T, change func(*rig, ...Destination)) {
		r := newRig(t, Options{Destinations: []Destination{place("a", "1"), place("b", "2")}})
		r.play("pay=FFFF")
		r.sent = nil
		change(r, place("a", "2"))
		r.play("pay=" + recovery)
		sent := r.expect(
			"a resolved checkout ready_but_failing", "a resolved checkout ready_but_failing",
			"a updated checkout ready_but_failing")
		if sent[0].Fingerprint != "2" || sent[1].Fingerprint != "1" {
			t.Errorf("sent to %q and %q", sent[0].Fingerprint, sent[1].Fingerprint)
		}
	})
}

func TestAcknowledgedWarningThatBecomesCriticalPagesAndRemindsAgain(t *testing.T) {
	r := newRig(t, Options{Routes: []Route{{Destinations: []string{"slack"}, Remind: time.Minute}}})
	r.play("pay=SSSSSS")
	id := r.expect("slack opened checkout degraded")[0].Incident.ID
	r.Acknowledge(id, "ana", r.now)
	r.play("pay=SSSSSSSS")
	r.expect("slack acknowledged checkout degraded")
	r.restart()
	r.pods("checkout", Ready)

	r.play("pay=FFFF")
	page := r.expect("slack escalated checkout ready_but_failing")[0]
	if page.Raises != 1 || page.Incident.AcknowledgedBy != "" {
		t.Errorf("%d raises, acknowledged by %q", page.Raises, page.Incident.AcknowledgedBy)
	}
	r.restart()
	r.pods("checkout", Ready)
	r.play("pay=FFFFFF")
	r.expect("slack reminder checkout ready_but_failing")

	r.Acknowledge(id, "ben", r.now)
	r.play("pay=FFFFFFFF" + recovery)
	sent := r.expect("slack acknowledged checkout ready_but_failing", "slack resolved checkout ready_but_failing")
	if sent[1].Raises != 1 {
		t.Error("the resolution does not say that the incident was raised")
	}
}

func TestFailingDestinationThatIsRemovedIsNotCalledMended(t *testing.T) {
	eachWayToReconfigure(t, func(t *testing.T, change func(*rig, ...Destination)) {
		r := newRig(t, Options{Destinations: []Destination{place("chat", "1"), place("pager", "2")}})
		r.SetConditions(failingDestination("pager"))
		r.wait(time.Second)
		r.expect("chat opened notifier:pager")

		r.SetConditions(nil)
		change(r, place("chat", "1"))
		r.wait(conditionGrace)
		const want = "the notifier pager, which was failing, is no longer in the config"
		if got := r.expect("chat resolved notifier:pager")[0].Incident.Resolution; got != want {
			t.Errorf("the resolution is %q", got)
		}
	})
}

func TestIncidentAboutAFailingDestinationFollowsItToItsNewName(t *testing.T) {
	eachWayToReconfigure(t, func(t *testing.T, change func(*rig, ...Destination)) {
		r := newRig(t, Options{Destinations: []Destination{place("chat", "1"), place("pager", "2")}})
		r.SetConditions(failingDestination("pager"))
		r.wait(time.Second)
		r.wait(time.Minute)
		id := r.expect("chat opened notifier:pager")[0].Incident.ID

		r.SetConditions(failingDestination("phone"))
		change(r, place("chat", "1"), place("phone", "2"))
		r.SetConditions(failingDestination("phone"))
		r.wait(conditionGrace)
		r.expect()

		r.SetConditions(nil)
		r.wait(time.Second)
		end := r.expect("chat resolved notifier:phone")[0].Incident
		if end.ID != id || end.Resolution != "alerts are reaching phone again" {
			t.Errorf("the resolution: %+v", end)
		}
	})
}

func failingDestination(name string) map[string]Condition {
	return map[string]Condition{
		"notifier:" + name: {Severity: Critical, Except: name, Title: "probe: alerts are not reaching " + name},
	}
}
