package alerting

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func leadingTo(name, fingerprint string, to Notifier) Destination {
	d := place(name, fingerprint)
	d.Notifier = to
	return d
}

func notes(to Destination, incident string, events ...Event) []Notification {
	var all []Notification
	for _, event := range events {
		n := note(to.Name, incident, event)
		n.Fingerprint = to.Fingerprint
		all = append(all, n)
	}
	return all
}

func refusing() *recorder {
	r := &recorder{}
	r.fail(errors.New("503"))
	return r
}

// receiptBook keeps the latest receipt of each notification, as the store does.
type receiptBook struct {
	mu     sync.Mutex
	latest map[string]Receipt
}

func (b *receiptBook) save(r Receipt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.latest == nil {
		b.latest = map[string]Receipt{}
	}
	b.latest[r.NotificationID] = r
}

func (b *receiptBook) of(id string) Receipt {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.latest[id]
}

func TestQueuesFollowDestinationsThatSwapNames(t *testing.T) {
	one := &recorder{}
	two := refusing()
	a, b := leadingTo("a", "1", one), leadingTo("b", "2", two)
	withOutbox(t, OutboxOptions{}, []Destination{a, b}, func(t *testing.T, o *Outbox) {
		o.Add(slices.Concat(notes(a, "x", Opened), notes(b, "y", Opened)), nil)
		time.Sleep(time.Second)
		one.fail(errors.New("503"))
		o.Add(notes(a, "x", Resolved), nil)
		time.Sleep(time.Second)
		o.Configure([]Destination{leadingTo("b", "1", one), leadingTo("a", "2", two)})
		one.fail(nil)
		two.fail(nil)
		time.Sleep(time.Minute)
		if one.String() != "x:opened x:resolved" || two.String() != "y:opened" || one.accepted[1][0].Ref != "ref-x" {
			t.Errorf("got %+v and %+v", one.accepted, two.accepted)
		}
	})
}

func TestRemovedDestinationIsGivenUpLoudlyAndCaughtUpIfItComesBack(t *testing.T) {
	var log bytes.Buffer
	var book receiptBook
	to := refusing()
	d := leadingTo("pager", "1", to)
	options := OutboxOptions{OnReceipt: book.save, Logger: slog.New(slog.NewTextHandler(&log, nil))}
	withOutbox(t, options, []Destination{d}, func(t *testing.T, o *Outbox) {
		o.Add(slices.Concat(notes(d, "open", Opened), notes(d, "old", Opened), notes(d, "recent", Opened)), nil)
		time.Sleep(time.Second)
		o.Configure(nil)
		o.Add(notes(d, "old", Resolved), nil)
		synctest.Wait()
		status := o.Status()[0]
		receipt := book.of("open:opened")
		if !status.Removed || status.GivenUp != 4 || receipt.Error == "" || !strings.Contains(log.String(), "level=ERROR") {
			t.Errorf("status %+v, receipt %+v, log %s", status, receipt, &log)
		}

		time.Sleep(24 * time.Hour)
		o.Add(notes(d, "recent", Resolved), nil)
		to.fail(nil)
		time.Sleep(time.Minute)
		o.Configure([]Destination{leadingTo("back", "1", to)})
		time.Sleep(time.Second)
		const want = "open:opened recent:opened recent:resolved"
		if to.String() != want || book.of("open:opened").Error != "" || len(o.Status()) != 1 {
			t.Errorf("got %s, receipt %+v, status %+v", to, book.of("open:opened"), o.Status())
		}
	})
}

func TestRemovedDestinationIsForgottenOnceItIsOwedNothing(t *testing.T) {
	d := leadingTo("pager", "1", refusing())
	withOutbox(t, OutboxOptions{}, []Destination{d}, func(t *testing.T, o *Outbox) {
		o.Add(notes(d, "x", Opened, Resolved), nil)
		o.Configure(nil)
		time.Sleep(DeliveryMemory + time.Minute)
		if status := o.Status(); len(status) != 0 || len(o.queues) != 0 {
			t.Errorf("status %+v, %d queues", status, len(o.queues))
		}
	})
}

func TestDestinationThatTakesOverANameDoesNotTakeOverItsQueue(t *testing.T) {
	other := &recorder{}
	gone := leadingTo("am/1", "1", refusing())
	withOutbox(t, OutboxOptions{}, []Destination{gone, leadingTo("am/2", "2", other)}, func(t *testing.T, o *Outbox) {
		o.Add(notes(gone, "x", Opened), nil)
		for range 2 {
			o.Configure([]Destination{leadingTo("am/1", "2", other)})
		}
		o.Add(notes(gone, "x", Resolved), nil)
		time.Sleep(time.Minute)
		if status := o.Status(); other.String() != "" || len(status) != 1 || status[0].GivenUp != 2 {
			t.Errorf("got %q, status %+v", other, status)
		}
	})
}

func TestQueueJoinsAnotherThatLeadsToTheSamePlace(t *testing.T) {
	to := refusing()
	a, b := leadingTo("a", "1", to), leadingTo("b", "1", to)
	withOutbox(t, OutboxOptions{}, []Destination{a, b}, func(t *testing.T, o *Outbox) {
		o.Add(notes(a, "x", Opened, Resolved), nil)
		time.Sleep(time.Second)
		o.Configure([]Destination{b})
		to.fail(nil)
		time.Sleep(time.Minute)
		if to.String() != "x:opened x:resolved" {
			t.Errorf("got %q", to)
		}
	})
}

func TestQueuedReminderIsDroppedOnceTheIncidentIsAcknowledgedOrSilenced(t *testing.T) {
	hang := func(ctx context.Context, _ []Notification) error { <-ctx.Done(); return ctx.Err() }
	to := &recorder{answer: hang}
	withOutbox(t, OutboxOptions{}, []Destination{{Name: "d", Notifier: to}}, func(t *testing.T, o *Outbox) {
		for _, incident := range []string{"in flight", "acknowledged", "silenced", "held", "untouched"} {
			o.Add([]Notification{note("d", incident, Reminder)}, nil)
		}
		time.Sleep(time.Second)
		now := time.Now()
		o.Withdraw([]Incident{
			{ID: "in flight", AcknowledgedAt: now}, {ID: "acknowledged", AcknowledgedAt: now},
			{ID: "silenced", SuppressedBy: "silence:1"}, {ID: "held", HeldUntil: now.Add(time.Hour)}, {ID: "untouched"},
		})
		to.fail(nil)
		time.Sleep(time.Minute)
		if to.String() != "untouched:reminder" || o.Status()[0].GivenUp != 0 {
			t.Errorf("got %q, status %+v", to, o.Status()[0])
		}
	})
}

func TestRefIsRememberedForAnHourAfterTheResolution(t *testing.T) {
	for gap, want := range map[time.Duration]string{DeliveryMemory - time.Minute: "ref-x", DeliveryMemory + time.Minute: ""} {
		to := &recorder{}
		d := leadingTo("d", "1", to)
		withOutbox(t, OutboxOptions{}, []Destination{d}, func(t *testing.T, o *Outbox) {
			o.Add(notes(d, "x", Opened, Resolved), nil)
			time.Sleep(gap)
			o.Status()
			o.Add(notes(d, "x", Opened), nil)
			synctest.Wait()
			if to.String() != "x:opened x:resolved x:opened" || to.accepted[2][0].Ref != want {
				t.Errorf("after %s: %+v", gap, to.accepted)
			}
		})
	}
}

func TestRecurrenceKeepsItsPlaceInTheQueueAndRefreshesItsFirstMessage(t *testing.T) {
	to := refusing()
	d := leadingTo("d", "1", to)
	d.Events = []Event{Updated}
	d.Batch = 10
	withOutbox(t, OutboxOptions{}, []Destination{d}, func(t *testing.T, o *Outbox) {
		o.Add(notes(d, "x", Opened, Resolved, Updated, Opened), nil)
		time.Sleep(2 * DeliveryMemory)
		to.fail(nil)
		time.Sleep(time.Minute)
		if to.String() != "x:opened x:resolved x:opened x:opened-refresh" || to.accepted[3][0].Event != Updated {
			t.Errorf("got %s", to)
		}
	})
}
