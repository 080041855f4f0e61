package subscribers

import (
	"context"
	"errors"
	netmail "net/mail"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/mail"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/smtptest"
)

func TestEachGetsWhatTheyChoseFromWhenTheyConfirmed(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.tell("old", "history")
		r.subscribe(ann)
		token := r.subscribe(bo, "cart")
		r.tell("a", "cart is down", "cart")
		r.tell("b", "search is down", "search")
		r.tell("c", "for everybody")
		time.Sleep(time.Second)
		probetest.Must(t, r.Choose(t.Context(), token, []string{"search"}))
		r.tell("a", "more on cart", "cart")
		r.add("a", Notice{ToFollowers: true, Components: []string{"cart"}, ToTold: []string{"a"}, Letter: Letter{Title: "cart is back"}})
		time.Sleep(time.Second)
		r.expect(ann, "cart is down; search is down; for everybody; more on cart; cart is back")
		r.expect(bo, "cart is down; for everybody; cart is back")
	})
}

func TestCrashesLoseNothingKeepTheOrderAndRepeatOnlyWhatWasInFlight(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		const people, crashes = 60, 5
		r.subscribeMany(people)
		for _, title := range []string{"1", "2", "3"} {
			r.tell("outage", title)
		}
		for range crashes {
			time.Sleep(750 * time.Millisecond)
			r.crash()
		}
		time.Sleep(time.Minute)
		ids := map[string]bool{}
		for _, e := range r.mails() {
			ids[e.id] = true
		}
		if repeats := len(r.mails()) - len(ids); len(ids) != 4*people || repeats == 0 || repeats > crashes*noticeCouriers {
			t.Errorf("%d different mails, and %d repeats", len(ids), repeats)
		}
		for n := range people {
			if got := strings.Split(r.got(numbered(n)), "; "); strings.Join(slices.Compact(got), "") != "123" {
				t.Errorf("%s got %v", numbered(n), got)
			}
		}
	})
}

func TestAnOrderlyStopRepeatsNothing(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.subscribeMany(10)
		r.tell("outage", "down")
		time.Sleep(150 * time.Millisecond)
		r.stop()
		r.start()
		time.Sleep(time.Minute)
		if got := len(r.mails()); got != 20 {
			t.Errorf("%d mails", got)
		}
	})
}

func TestASlowOrGreylistedAddressHoldsUpNoOther(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.subscribe(ann)
		r.subscribe(bo)
		r.subscribeMany(10)
		began := time.Now()
		r.setRefuse(func(ctx context.Context, to string) *mail.Error {
			switch {
			case time.Since(began) > 5*time.Minute:
			case to == ann:
				<-ctx.Done()
				return &mail.Error{Fault: mail.Relay}
			case to == bo:
				return greylisted
			}
			return nil
		})
		r.tell("outage", "down")
		r.tell("outage", "up")
		time.Sleep(2 * time.Second)
		r.expect(numbered(9), "down; up")
		time.Sleep(time.Minute)
		if d := r.Delivery(); d.Waiting != 2 || !d.StuckSince.IsZero() {
			t.Errorf("two addresses make it %+v", d)
		}
		time.Sleep(10 * time.Minute)
		r.expect(ann, "down; up")
		r.expect(bo, "down; up")
	})
}

func TestAFloodOfSignUpsDelaysNoNotice(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.subscribe(ann)
		for n := range mostPerHour - 1 {
			probetest.Must(t, r.SignUp(numbered(n), nil, r.newClient()))
		}
		r.tell("outage", "down")
		time.Sleep(100 * time.Millisecond)
		r.expect(ann, "down")
	})
}

func TestARelayThatRefusesEverythingCostsNoSubscriberAndNoMail(t *testing.T) {
	for name, c := range map[string]struct {
		failure   *mail.Error
		atConnect bool
	}{
		"a wrong password":      {&mail.Error{Fault: mail.Relay, Permanent: true}, true},
		"the sender":            {&mail.Error{Fault: mail.Relay, Permanent: true, Status: "5.7.1"}, false},
		"no relaying":           {&mail.Error{Fault: mail.Recipient, Permanent: true, Status: "5.7.1"}, false},
		"every user is unknown": {noSuchUser, false},
		"the content":           {&mail.Error{Fault: mail.Content, Permanent: true, Status: "5.4.5"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(t *testing.T, r *rig) {
				const people = 3
				r.subscribeMany(people)
				r.setRefuse(func(_ context.Context, to string) *mail.Error {
					return map[bool]*mail.Error{c.atConnect: c.failure}[to == ""]
				})
				time.Sleep(idleTimeout)
				r.tell("outage", "down")
				time.Sleep(time.Hour)
				s := r.Status()
				if s.Active != people || s.Waiting != people || time.Since(s.StuckSince) < 59*time.Minute || s.StuckSince.IsZero() {
					t.Errorf("the status is %+v", s)
				}
				r.setRefuse(nil)
				time.Sleep(longestRetry)
				for n := range people {
					r.expect(numbered(n), "down")
				}
				if d := r.Delivery(); d.Waiting != 0 || !d.StuckSince.IsZero() {
					t.Errorf("afterwards it is %+v", d)
				}
			})
		})
	}
}

func TestARelayThatBreaksHalfWayCostsNoSubscriber(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.subscribeMany(40)
		r.tell("outage", "down")
		time.Sleep(250 * time.Millisecond)
		r.setRefuse(func(_ context.Context, to string) *mail.Error {
			return map[bool]*mail.Error{true: noSuchUser}[to != ""]
		})
		time.Sleep(time.Hour)
		if s := r.Status(); s.SetAside != 0 || s.StuckSince.IsZero() {
			t.Errorf("the status is %+v", s)
		}
	})
}

func TestNewSettingsAreTriedAtOnce(t *testing.T) {
	inRig(t, func(_ *testing.T, r *rig) {
		r.subscribe(ann)
		time.Sleep(idleTimeout)
		r.setRefuse(only("", &mail.Error{Fault: mail.Relay, Permanent: true}))
		r.tell("outage", "down")
		time.Sleep(10 * time.Minute)
		r.setRefuse(nil)
		r.Configure(Settings{Server: mail.Server{Password: "right"}})
		time.Sleep(time.Second)
		r.expect(ann, "down")
	})
}

func TestAnAddressThatIsRefusedForGoodIsSetAsideUntilItsOwnerReturns(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.subscribe(ann)
		token := r.subscribe(bo)
		r.setRefuse(only(bo, noSuchUser))
		r.tell("outage", "down")
		time.Sleep(2 * time.Minute)
		r.crash()
		r.setRefuse(nil)
		r.tell("outage", "up")
		time.Sleep(time.Minute)
		if s := r.Status(); s.Active != 1 || s.SetAside != 1 || s.Waiting != 0 || strings.Contains(r.log.String(), "bo@") {
			t.Errorf("the status is %+v, and the log %s", s, r.log.String())
		}
		probetest.Must(t, r.Choose(t.Context(), token, nil))
		r.tell("next", "down again")
		time.Sleep(time.Second)
		r.expect(bo, "down again")
	})
}

func TestAMailThatTheRelayWillNotTakeBlocksNoLaterOne(t *testing.T) {
	inRig(t, func(_ *testing.T, r *rig) {
		r.subscribe(ann)
		r.setRefuse(func(_ context.Context, to string) *mail.Error {
			refused := to == ann && r.List.Status().GivenUp == 0
			return map[bool]*mail.Error{true: {Fault: mail.Content, Permanent: true}}[refused]
		})
		r.tell("a", "looks like spam")
		r.tell("b", "down")
		time.Sleep(5 * time.Minute)
		r.expect(ann, "down")
	})
}

func TestABacklogReportsOnlyHowThingsStand(t *testing.T) {
	inRig(t, func(_ *testing.T, r *rig) {
		r.subscribe(ann)
		r.setRefuse(only(ann, greylisted))
		r.tell("a", "a is down")
		r.tell("b", "b is down")
		r.tell("a", "a is back")
		time.Sleep(time.Hour)
		r.setRefuse(nil)
		time.Sleep(longestRetry)
		r.expect(ann, "b is down; a is back")
	})
}

func TestARetractionReachesJustThoseWhoWereToldEvenInFlight(t *testing.T) {
	inRig(t, func(_ *testing.T, r *rig) {
		r.subscribeMany(12)
		r.tell("outage", "down")
		time.Sleep(150 * time.Millisecond)
		topic := r.topic("outage")
		topic.Notices[0].Withdrawn = true
		r.Announce(topic)
		r.add("outage", Notice{ToTold: []string{"outage"}, Letter: Letter{Title: "false alarm"}})
		time.Sleep(time.Minute)
		for n := range 12 {
			r.expect(numbered(n), map[bool]string{true: "down; false alarm"}[n < 2*noticeCouriers])
		}
	})
}

func TestUnsubscribingStopsMailThatIsQueued(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		token := r.subscribe(ann)
		r.tell("outage", "down")
		r.tell("outage", "up")
		time.Sleep(50 * time.Millisecond)
		probetest.Must(t, r.Unsubscribe(t.Context(), token))
		time.Sleep(time.Minute)
		r.expect(ann, "down")
		if r.disk.has(ann) {
			t.Error("the mail in flight has stored the address again")
		}
	})
}

func TestGatheredNoticesGoAsOneMailAtTheirTime(t *testing.T) {
	inRig(t, func(_ *testing.T, r *rig) {
		r.subscribe(ann)
		r.subscribe(cy, "cart")
		at := time.Now().Add(30 * time.Second)
		for _, name := range []string{"cart", "search", "prices"} {
			r.add(name, Notice{GatheredAt: at, ToFollowers: true, Components: []string{name}, Letter: Letter{Title: name + " is down"}})
			time.Sleep(5 * time.Second)
		}
		r.expect(ann, "")
		time.Sleep(20 * time.Second)
		r.expect(ann, "prices is down, and 2 more updates")
		r.expect(cy, "cart is down")
	})
}

func TestOnlyARefusalOfTheMailboxBlamesTheAddress(t *testing.T) {
	for reply, want := range map[string]bool{
		"550 5.1.1 Recipient address rejected: User unknown in relay recipient table": true,
		"550 No such user here":             true,
		"554 5.7.1 Relay access denied":     false,
		"550 relay not permitted":           false,
		"553 5.1.8 Sender address rejected": false,
		"530 Authentication required":       false,
		"552 5.2.2 Mailbox full":            false,
		"450 4.1.1 unverified address":      false,
	} {
		refuse := func(command, _ string) string { return map[string]string{"RCPT": reply}[command] }
		relay := smtptest.Start(t, smtptest.Options{Refuse: refuse})
		err := relay.Server.Send(t.Context(), relay.Server.Compose(mail.Message{To: netmail.Address{Address: ann}, Text: "Hello."}))
		if failure, _ := errors.AsType[*mail.Error](err); blamesAddress(failure) != want {
			t.Errorf("%s: want %t", reply, want)
		}
	}
}
