package alerting

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// recorder is a notifier whose answers the test decides.
type recorder struct {
	mu       sync.Mutex
	answer   func(ctx context.Context, batch []Notification) error
	calls    []time.Time
	accepted [][]Notification
}

func (r *recorder) Notify(ctx context.Context, batch []Notification) ([]string, error) {
	r.mu.Lock()
	r.calls = append(r.calls, time.Now())
	answer := r.answer
	r.mu.Unlock()
	if answer != nil {
		if err := answer(ctx, batch); err != nil {
			return nil, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.accepted = append(r.accepted, batch)
	return []string{"ref-" + batch[0].Incident.ID}, nil
}

func (r *recorder) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = func(context.Context, []Notification) error { return err }
}

func (r *recorder) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var calls []string
	for _, batch := range r.accepted {
		calls = append(calls, strings.TrimSuffix(fmt.Sprintf("%s×%d", batch[0].ID, len(batch)), "×1"))
	}
	return strings.Join(calls, " ")
}

func note(destination, incident string, event Event) Notification {
	n := Notification{
		ID: incident + ":" + string(event), Destination: destination, Event: event, At: time.Now(),
		Incident: Incident{ID: incident, Kind: Availability, Subject: incident},
	}
	if event == Resolved {
		n.Incident.ResolvedAt = n.At
	}
	return n
}

func withOutbox(t *testing.T, options OutboxOptions, destinations []Destination, test func(*testing.T, *Outbox)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		o := NewOutbox(destinations, options)
		defer func() {
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			o.Close(ctx)
		}()
		test(t, o)
	})
}

func TestDestinationDownForTheWholeOutageGetsEverythingInOrder(t *testing.T) {
	down, hung, fine := &recorder{}, &recorder{}, &recorder{}
	down.fail(errors.New("500"))
	hung.answer = func(ctx context.Context, _ []Notification) error { <-ctx.Done(); return ctx.Err() }
	destinations := []Destination{{Name: "down", Notifier: down}, {Name: "hung", Notifier: hung}, {Name: "fine", Notifier: fine}}
	withOutbox(t, OutboxOptions{}, destinations, func(t *testing.T, o *Outbox) {
		began := time.Now()
		for _, event := range []Event{Opened, Reminder, Reminder, Resolved} {
			o.Add([]Notification{note("hung", "a", event), note("down", "a", event), note("fine", "a", event)}, nil)
			time.Sleep(10 * time.Minute)
		}
		if status := o.Status()[0]; !status.BreakerOpen || status.Queued != 2 || status.Errors > 40*8 || status.Permanent {
			t.Errorf("status: %+v", status)
		}
		if fine.String() != "a:opened a:reminder a:reminder a:resolved" || !fine.calls[0].Equal(began) {
			t.Errorf("the working destination got %s, first at %s", fine, fine.calls[0])
		}

		down.fail(nil)
		time.Sleep(16 * time.Second)
		if down.String() != "a:opened a:resolved" || o.Status()[0].LastError != "" {
			t.Fatalf("got %s, status %+v", down, o.Status()[0])
		}
		first, second := down.accepted[0][0], down.accepted[1][0]
		if !first.At.Equal(began) || !first.MaybeSent || second.Ref != "ref-a" || second.MaybeSent {
			t.Errorf("got %+v, then %+v", first, second)
		}
	})
}

func TestRetryAfterIsHonouredAndJittered(t *testing.T) {
	limited := &recorder{}
	limited.fail(&DeliveryError{Err: errors.New("429"), RetryAfter: time.Minute})
	withOutbox(t, OutboxOptions{}, []Destination{{Name: "d", Notifier: limited}}, func(t *testing.T, o *Outbox) {
		o.Add([]Notification{note("d", "a", Opened), note("d", "b", Opened)}, nil)
		time.Sleep(time.Hour)
		limited.mu.Lock()
		defer limited.mu.Unlock()
		gaps := map[time.Duration]bool{}
		for i := range limited.calls[1:] {
			gap := limited.calls[i+1].Sub(limited.calls[i])
			gaps[gap] = true
			if gap < time.Minute || gap > 70*time.Second {
				t.Fatalf("a gap of %s", gap)
			}
		}
		if len(gaps) < 40 {
			t.Errorf("only %d different gaps", len(gaps))
		}
	})
}

func TestPermanentErrorKeepsThePageAndARejectedOneLetsOthersPass(t *testing.T) {
	d := &recorder{}
	d.fail(&DeliveryError{Err: errors.New("invalid_auth"), Permanent: true})
	receipts := make(chan Receipt, 10)
	options := OutboxOptions{OnReceipt: func(r Receipt) { receipts <- r }}
	withOutbox(t, options, []Destination{{Name: "d", Notifier: d, Batch: 10}}, func(t *testing.T, o *Outbox) {
		o.Add([]Notification{note("d", "poison", Opened), note("d", "b", Opened)}, nil)
		time.Sleep(time.Hour)
		if !o.Status()[0].Permanent || o.Status()[0].Queued != 2 {
			t.Errorf("status: %+v", o.Status()[0])
		}
		d.mu.Lock()
		d.answer = func(_ context.Context, batch []Notification) error {
			if slices.ContainsFunc(batch, func(n Notification) bool { return n.Incident.ID == "poison" }) {
				return &DeliveryError{Err: errors.New("400"), Rejected: true}
			}
			return nil
		}
		d.mu.Unlock()
		time.Sleep(time.Minute)
		if status := o.Status()[0]; d.String() != "b:opened" || status.GivenUp != 1 || status.Queued != 0 || len(receipts) != 2 {
			t.Errorf("got %s, status %+v", d, status)
		}
	})
}

func TestFiftyFailuresAreAFewPingsAndDigests(t *testing.T) {
	d := &recorder{}
	chat := Destination{Name: "d", Notifier: d, Pace: time.Second, Batch: 50, Digest: true}
	withOutbox(t, OutboxOptions{}, []Destination{chat}, func(t *testing.T, o *Outbox) {
		for i := range 50 {
			o.Add([]Notification{note("d", fmt.Sprint(i), Opened)}, nil)
			time.Sleep(200 * time.Millisecond)
		}
		safety := note("d", "safety", Opened)
		safety.Incident.Kind = Safety
		o.Add([]Notification{safety}, nil)
		time.Sleep(11 * time.Second)
		d.mu.Lock()
		defer d.mu.Unlock()
		total := len(slices.Concat(d.accepted...))
		alone := slices.ContainsFunc(d.accepted, func(batch []Notification) bool {
			return len(batch) == 1 && batch[0].Incident.Kind == Safety
		})
		if total != 51 || len(d.accepted) > 6 || len(d.accepted[0]) != 1 || !alone {
			t.Errorf("%d notifications in %d calls", total, len(d.accepted))
		}
	})
}

func TestPageWaitsOnlyBrieflyForTheDiskAndNotAtAllForUpdates(t *testing.T) {
	d := &recorder{answer: func(_ context.Context, batch []Notification) error {
		if batch[0].Event == Updated {
			return &DeliveryError{Err: errors.New("429"), RetryAfter: time.Hour}
		}
		return nil
	}}
	withOutbox(t, OutboxOptions{}, []Destination{{Name: "d", Notifier: d}}, func(t *testing.T, o *Outbox) {
		o.Add([]Notification{note("d", "a", Updated)}, nil)
		time.Sleep(time.Second)
		o.Add([]Notification{note("d", "b", Opened)}, make(chan struct{}))
		time.Sleep(longestDiskWait - time.Millisecond)
		if d.String() != "" {
			t.Error("it did not wait for the disk")
		}
		time.Sleep(2 * time.Millisecond)
		if d.String() != "b:opened" {
			t.Errorf("got %q", d)
		}
	})
}

func TestOutboxCarriesOnAfterARestartAndSurvivesAPanic(t *testing.T) {
	d := &recorder{}
	panicked := false
	d.answer = func(context.Context, []Notification) error {
		if !panicked {
			panicked = true
			panic("oops")
		}
		return nil
	}
	receipts := make(chan Receipt, 10)
	withOutbox(t, OutboxOptions{
		Unsent:   []Notification{note("gone", "a", Resolved), note("d", "a", Resolved)},
		Receipts: []Receipt{{Destination: "d", IncidentID: "a", Ref: "stored"}}, OnReceipt: func(r Receipt) { receipts <- r },
	}, []Destination{{Name: "d", Notifier: d}}, func(t *testing.T, _ *Outbox) {
		time.Sleep(time.Second)
		if d.String() != "a:resolved" || d.accepted[0][0].Ref != "stored" {
			t.Fatalf("got %+v", d.accepted)
		}
		if gone, sent := <-receipts, <-receipts; gone.Error == "" || sent.Error != "" || sent.Attempts != 2 {
			t.Errorf("receipts: %+v, %+v", gone, sent)
		}
	})
}

func TestRefreshThatFailsInFlightDoesNotFollowTheResolution(t *testing.T) {
	d := &recorder{answer: func(ctx context.Context, _ []Notification) error { <-ctx.Done(); return ctx.Err() }}
	withOutbox(t, OutboxOptions{}, []Destination{{Name: "d", Notifier: d}}, func(t *testing.T, o *Outbox) {
		o.Add([]Notification{note("d", "a", Updated)}, nil)
		time.Sleep(time.Second)
		d.fail(nil)
		o.Add([]Notification{note("d", "a", Resolved)}, nil)
		time.Sleep(time.Minute)
		if d.String() != "a:resolved" {
			t.Errorf("got %s", d)
		}
	})
}

func TestOneRejectedMessageIsNotAFaultForEver(t *testing.T) {
	d := &recorder{}
	d.fail(&DeliveryError{Err: errors.New("400"), Rejected: true})
	withOutbox(t, OutboxOptions{}, []Destination{{Name: "d", Notifier: d}}, func(t *testing.T, o *Outbox) {
		o.Add([]Notification{note("d", "a", Opened)}, nil)
		time.Sleep(time.Minute)
		soon := o.Status()[0]
		time.Sleep(faultMemory)
		if !soon.Permanent || o.Status()[0].Permanent {
			t.Errorf("at first %+v, later %+v", soon, o.Status()[0])
		}
	})
}
