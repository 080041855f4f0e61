package standby

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
)

func TestAPageThatWaitedGoesOutSoonAfterItsHubIsKilled(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.adjust = func(o *alerting.Options) {
			o.Routes = []alerting.Route{{Destinations: []string{"chat"}, Remind: time.Minute}}
		}
		a, _ := w.pair()
		a.chatIsAway.Store(true)
		w.set("shop", true, 8*time.Second)
		id, killedAt := a.evaluator.Snapshot().OpenIncidents()[0].ID, time.Now()
		a.kill()
		time.Sleep(time.Minute)
		w.set("shop", false, 10*time.Second)

		messages := w.want("shop", "b opened shop", "b reminder shop", "b resolved shop")
		w.wantOneThread(messages)
		if took := messages[0].at.Sub(killedAt); took > 23*time.Second || messages[0].Incident.ID != id {
			t.Errorf("incident %s paged %s after the kill, want %s", messages[0].Incident.ID, took, id)
		}
		w.want("hub:", "b opened hub:a:silent")

		a.chatIsAway.Store(false)
		a.start()
		time.Sleep(40 * time.Second)
		w.want("shop", "b opened shop", "b reminder shop", "b resolved shop")
		if about := w.about("hub:"); about[len(about)-1].String() != "b resolved hub:a:silent" {
			t.Errorf("after the hub's return the chat has %q", about)
		}
		w.wantSameHistory()
	})
}

func TestAHubThatStopsHandsOverAtOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		w.set("shop", true, 8*time.Second)
		a.stop()
		time.Sleep(200 * time.Millisecond)
		if !b.IsNotifying() {
			t.Fatal("the other hub has not taken over")
		}
		w.set("shop", false, time.Minute)
		w.wantOneThread(w.want("", "a opened shop", "b resolved shop"))
	})
}

func TestAFailoverOfNATSDoesNotMoveTheLease(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.pair()
		w.set("shop", true, 8*time.Second)
		w.nats.Down()
		time.Sleep(15 * time.Second)
		w.nats.Up()
		w.set("shop", false, time.Minute)
		w.wantOneThread(w.want("", "a opened shop", "a resolved shop"))
	})
}

func TestAHubThatHasJustStartedResolvesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.adjust = func(o *alerting.Options) { o.Services[0].Journeys[0].Rule = alerting.Rule{Tolerate: 0.01} }
		a := w.add("a")
		a.evaluator.SetQuarantines([]checks.Quarantine{{ID: "q", Journey: "shop"}}, nil)
		w.set("shop", true, 15*time.Second)
		a.stop()
		b := w.add("b")
		b.isDeaf.Store(true)
		time.Sleep(30 * time.Second)
		b.evaluator.SetQuarantines([]checks.Quarantine{{ID: "q", Journey: "shop"}}, nil)
		// One pass from each location is no recovery.
		b.isDeaf.Store(false)
		w.set("shop", false, runEvery+time.Second/2)
		w.set("shop", true, time.Minute)
		w.want("", "a opened shop", "a opened shop")
		if open := b.evaluator.Snapshot().OpenIncidents(); !b.IsNotifying() || len(open) != 2 {
			t.Errorf("the new hub has %+v", open)
		}
	})
}

func TestAHubThatMissedARecoveryDoesNotPageForIt(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		a, b := w.pair()
		w.set("shop", true, 8*time.Second)
		b.isDeaf.Store(true)
		w.set("shop", false, 5*time.Second)
		a.stop()
		b.isDeaf.Store(false)
		time.Sleep(20 * time.Second)
		w.want("", "a opened shop", "a resolved shop")
	})
}

func TestAnIncidentThatOnlyADeadHubKnewIsBroughtToAnEnd(t *testing.T) {
	for name, lasts := range map[string]bool{"goes on as incident": true, "shop has recovered": false} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				a, _ := w.pair()
				w.nats.Cut("a")
				w.set("shop", true, 8*time.Second)
				a.kill()
				w.set("shop", true, 20*time.Second)
				w.set("shop", lasts, 20*time.Second)
				a.start()
				time.Sleep(30 * time.Second)
				messages := w.about("shop")
				first, last := messages[0], messages[len(messages)-1]
				w.wantOneThread([]message{first, last})
				if first.String() != "a opened shop" || !strings.Contains(last.Incident.Resolution, name) || last.Incident.Impact != "" {
					t.Errorf("the chat has %q, the last with %+v", messages, last.Incident)
				}
				w.wantSameHistory()
			})
		})
	}
}

func TestAHubThatWasAwayCatchesUpAndSendsNothingStale(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.services = []string{"shop", "mail"}
		a, b := w.pair()
		a.chatIsAway.Store(true)
		w.set("shop", true, 8*time.Second)
		a.stop()
		w.set("mail", true, 10*time.Second)
		w.set("shop", false, 10*time.Second)
		w.set("mail", false, 10*time.Second)
		w.set("shop", false, 0)
		b.stop()
		time.Sleep(24 * time.Hour)
		a.chatIsAway.Store(false)
		a.start()
		time.Sleep(10 * time.Second)
		b.start()
		time.Sleep(10 * time.Second)
		w.want("", "b opened shop", "b opened mail", "b resolved shop", "b resolved mail")
		w.wantSameHistory()
	})
}

func TestAWipedBucketIsFilledAgain(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		a, b := w.pair()
		w.set("shop", true, 8*time.Second)
		w.nats.Wipe()
		time.Sleep(10 * time.Second)
		a.kill()
		b.kill()
		w.add("c")
		time.Sleep(30 * time.Second)
		w.set("shop", false, 10*time.Second)
		w.wantOneThread(w.want("shop", "a opened shop", "c resolved shop"))
	})
}

func TestWhatAnOperatorDoesOnAStandbyIsNotLost(t *testing.T) {
	meanwhile := map[string]func(a, b *testHub){
		"nothing":   func(_, _ *testHub) {},
		"a kill":    func(a, _ *testHub) { a.kill() },
		"a restart": func(_, b *testHub) { b.kill(); b.start() },
	}
	for name, happen := range meanwhile {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.adjust = func(o *alerting.Options) { o.Review = true }
				a, b := w.pair()
				w.set("shop", true, 8*time.Second)
				w.nats.Down()
				id := b.evaluator.Snapshot().OpenIncidents()[0].ID
				b.evaluator.Acknowledge(id, "ann")
				b.evaluator.Publish(id, "ann")
				check := func(h *testHub) {
					t.Helper()
					if i := h.evaluator.Snapshot().OpenIncidents()[0]; i.AcknowledgedBy != "ann" || i.Withheld != "" || i.Impact == "" {
						t.Errorf("%s has %+v", h.name, i)
					}
				}
				check(b)
				happen(a, b)
				time.Sleep(5 * time.Second)
				w.nats.Up()
				time.Sleep(25 * time.Second)
				holder := a
				if b.IsNotifying() {
					holder = b
				}
				check(holder)
				check(b)
				w.wantOneThread(w.want("shop", "a opened shop", holder.name+" acknowledged shop"))
			})
		})
	}
}

func TestAHubWithoutNATSFinishesItsPageAndReportsOnlyItself(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		b.stop()
		w.setChat(true)
		w.set("shop", true, 8*time.Second)
		a.cut()
		time.Sleep(12 * time.Second)
		w.setChat(false)
		w.set("shop", false, 100*time.Second)
		w.want("", "a opened shop")
		if status := a.Status(); status.CutOffSince.IsZero() || status.Hubs[0].IsNotifying {
			t.Errorf("the hub says %+v", status)
		}
		time.Sleep(time.Minute)
		w.want("", "a opened shop", "a opened hub:a:nats")

		b.start()
		time.Sleep(25 * time.Second)
		a.mend()
		time.Sleep(time.Minute)
		w.wantOneThread(w.want("hub:a:nats", "a opened hub:a:nats", "b resolved hub:a:nats"))
		w.wantOneThread(w.want("shop", "a opened shop", "b resolved shop"))
		w.wantSameHistory()
	})
}

func TestAStandbysTroubleIsOneIncidentWhoeverNotifies(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		b.hasFullDisk.Store(true)
		time.Sleep(5 * time.Second)
		a.stop()
		time.Sleep(time.Minute)
		b.hasFullDisk.Store(false)
		time.Sleep(5 * time.Second)
		messages := w.want("", "a opened hub:b:storage", "b resolved hub:b:storage")
		if title := messages[0].Incident.Title; title != "probe: hub b: cannot write to its database" {
			t.Errorf("the title is %q", title)
		}
	})
}

func TestAnUnfitHubLeavesTheLeaseOnlyToAFitterOne(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		a.chatIsAway.Store(true)
		w.set("shop", true, 34*time.Second)
		w.want("", "b opened shop", "b opened hub:a:unfit")
		b.isStuck.Store(true)
		time.Sleep(6 * time.Second)
		if !a.IsNotifying() {
			t.Error("a stuck hub has kept the lease")
		}
		a.isStuck.Store(true)
		time.Sleep(30 * time.Second)
		if !a.IsNotifying() {
			t.Error("the lease has left a hub that is no worse than the other")
		}
	})
}

func TestTheLeaseIsNotLeftToAHubThatCannotTakeIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		w.nats.LoseAnswers(b.name)
		a.chatIsAway.Store(true)
		w.set("shop", true, time.Minute)
		if !a.IsNotifying() {
			t.Error("no hub notifies")
		}
	})
}

func TestAHubIsNotBlamedForANotifierThatIsDown(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.pair()
		w.setChat(true)
		w.set("shop", true, 35*time.Second)
		w.setChat(false)
		time.Sleep(time.Minute)
		w.want("hub:a:unfit")
		w.want("hub:b:unfit")
	})
}

func TestManyServicesFailingAtOnceAreWrittenAFewTimesEach(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.services = nil
		for n := range 60 {
			w.services = append(w.services, fmt.Sprint("service", n))
		}
		a, b := w.add("a"), w.add("b")
		time.Sleep(4 * time.Second)
		for _, service := range w.services {
			w.set(service, true, 0)
		}
		time.Sleep(8 * time.Second)
		writes := a.writes.Load() + b.writes.Load()
		open := min(len(a.evaluator.Snapshot().OpenIncidents()), len(b.evaluator.Snapshot().OpenIncidents()))
		if open != 60 || writes > 90 || slices.ContainsFunc(w.about(""), func(m message) bool { return !m.wasShared }) {
			t.Errorf("%d writes for %d incidents, or a page went out before it was shared", writes, open)
		}
	})
}

func TestADocketStaysWithinItsBounds(t *testing.T) {
	noise := func(words int) (text string) {
		for range words {
			text += rand.Text()
		}
		return text
	}
	d := docket{Incident: alerting.Incident{ID: "i", Told: []alerting.Told{{Destination: "chat"}}}}
	d.noteReceipt(alerting.Receipt{NotificationID: "page", Destination: "chat", Event: alerting.Opened, Ref: "thread", At: time.Now()})
	for n := range 300 {
		d.noteReceipt(alerting.Receipt{NotificationID: fmt.Sprint(n), Destination: "mail", Event: alerting.Reminder, At: time.Now()})
	}
	for n := range 50 {
		evidence := &alerting.Evidence{Gaps: []string{noise(400)}}
		d.noteNotification(alerting.Notification{ID: fmt.Sprint("waiting", n), Incident: alerting.Incident{Evidence: evidence}})
	}
	data, err := d.encode()
	must(t, err)
	shared, err := decode(data)
	must(t, err)
	waiting, receipts := split(shared.Deliveries)
	if len(data) > bus.LargestMessage/3 || len(waiting) != 50 || len(receipts) != mostReceipts+1 || receipts[0].Ref != "thread" {
		t.Errorf("%d bytes have %d notifications and %d receipts, the first %+v", len(data), len(waiting), len(receipts), receipts[0])
	}
}

func TestOldDocketsLeaveTheBucket(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a := w.add("a")
		w.set("shop", true, 15*time.Second)
		w.set("shop", false, 10*time.Second)
		key := docketPrefix + w.about("shop")[0].Incident.ID
		a.stop()
		time.Sleep(keepResolvedFor)
		a.start()
		time.Sleep(70 * time.Second)
		if _, err := w.nats.Hub("test").Bucket(bus.Hubs).Get(t.Context(), key); err == nil {
			t.Error("the docket is still there")
		}
	})
}

func TestASharedPageOutlastsItsLeaderAndItsHub(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.services = []string{"shop1", "shop2", "shop3"}
		w.adjust = func(o *alerting.Options) { o.Destinations[0].Events = []alerting.Event{alerting.Joined} }
		a, _ := w.pair()
		time.Sleep(time.Second / 2)
		for _, service := range w.services {
			w.set(service, true, 0)
		}
		time.Sleep(20 * time.Second)
		w.set("shop1", false, 6*time.Second)
		w.want("shop", "a opened shop1")
		a.kill()
		w.set("shop2", false, 0)
		w.set("shop3", false, 30*time.Second)
		w.wantOneThread(w.want("shop", "a opened shop1", "b resolved shop1"))
	})
}

func TestAHubThatWasAwayLearnsOfAnEndAlthoughTheBucketIsLost(t *testing.T) {
	for name, away := range map[string]time.Duration{"at once": 0, "hours later": 2 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(_ *testing.T, w *world) {
				a, b := w.pair()
				w.set("shop", true, 8*time.Second)
				a.stop()
				w.set("shop", false, 10*time.Second)
				b.stop()
				w.nats.Wipe()
				w.set("shop", true, away) // people have been told that the first outage is over, so this one must page
				a.start()
				time.Sleep(22 * time.Second)
				b.start()
				time.Sleep(10 * time.Second)
				w.want("", "a opened shop", "b resolved shop", "a opened shop")
				w.wantSameHistory()
			})
		})
	}
}

func TestAPageThatArrivesAfterItsResolutionIsEndedAgain(t *testing.T) {
	for name, restarts := range map[string]bool{"mended": false, "restarted": true} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(_ *testing.T, w *world) {
				w.repeats = true
				a, _ := w.pair()
				a.chatIsAway.Store(true)
				w.set("shop", true, 8*time.Second)
				a.cut()
				time.Sleep(25 * time.Second)
				w.set("shop", false, 10*time.Second)
				a.chatIsAway.Store(false)
				time.Sleep(20 * time.Second)
				w.want("shop", "b opened shop", "b resolved shop", "a opened shop")
				if restarts {
					a.stop()
					a.start()
				}
				a.mend()
				time.Sleep(20 * time.Second)
				w.want("shop", "b opened shop", "b resolved shop", "a opened shop", "b resolved shop")
			})
		})
	}
}

func TestSpoiledValuesAreReplacedOrRemoved(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.pair()
		w.set("shop", true, 8*time.Second)
		bucket, open := w.nats.Hub("test").Bucket(bus.Hubs), docketPrefix+w.about("shop")[0].Incident.ID
		for _, key := range []string{open, docketPrefix + "other", offerPrefix + "other", hubPrefix + "other", leaseKey} {
			_, err := bucket.Put(t.Context(), key, []byte("garbage"))
			must(t, err)
		}
		time.Sleep(25 * time.Second)
		for _, key := range []string{docketPrefix + "other", offerPrefix + "other"} {
			if _, err := bucket.Get(t.Context(), key); err == nil {
				t.Errorf("%s is still there", key)
			}
		}
		a.stop()
		b.stop()
		w.add("c")
		w.set("shop", false, 45*time.Second)
		w.wantOneThread(w.want("", "a opened shop", "c resolved shop"))
	})
}

func TestAHubThatIsAloneRenewsAlertsThatWouldExpire(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.adjust = func(o *alerting.Options) {
			o.Destinations[0].Events, o.Destinations[0].Expires = []alerting.Event{alerting.Updated}, true
		}
		w.add("a")
		w.set("shop", true, 10*time.Second)
		w.nats.Down()
		time.Sleep(3*time.Minute + 30*time.Second)
		sent := slices.DeleteFunc(w.about("shop"), func(m message) bool { return time.Since(m.at) > 3*time.Minute })
		if len(sent) != 2 || !sent[0].OnlyRenews || !sent[1].OnlyRenews {
			t.Errorf("without NATS the hub has sent %q, want two that only renew", sent)
		}
	})
}

func TestTwoHubsOnOneMachineTellEachOtherApart(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.host = "laptop"
		a, b := w.pair()
		w.set("shop", true, 8*time.Second)
		a.kill()
		time.Sleep(40 * time.Second)
		w.set("shop", false, 10*time.Second)
		w.wantOneThread(w.want("shop", "a opened shop", "b resolved shop"))

		b.stop()
		b.start() // this is not the other one's return
		time.Sleep(45 * time.Second)
		w.want("hub:", "b opened hub:laptop:silent")
		a.start()
		time.Sleep(15 * time.Second)
		w.want("hub:", "b opened hub:laptop:silent", "b resolved hub:laptop:silent")
	})
}
