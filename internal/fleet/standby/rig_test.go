package standby

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/testkit/membus"
	"github.com/probe/probe/store"
)

const runEvery = 2 * time.Second

var locations = []string{"ap", "eu", "us"}

// world is hubs with real evaluators, outboxes and databases, the services that they judge, and one chat that they notify.
type world struct {
	t        *testing.T
	nats     *membus.Fleet
	services []string
	hubs     []*testHub
	// adjust changes the engine's options.
	adjust func(*alerting.Options)
	// repeats makes the chat take a notification again, as a pager does.
	repeats bool
	// host, if set, is the name that every hub goes by.
	host string

	mu         sync.Mutex
	isDown     map[string]bool
	chatIsDown bool
	messages   []message
}

// message is a notification that has arrived.
type message struct {
	alerting.Notification
	by     *testHub
	at     time.Time
	thread string
	// wasShared says that the bucket had its incident, and wasCut that its sender had lost NATS.
	wasShared, wasCut bool
}

func (m message) String() string {
	return fmt.Sprintf("%s %s %s", m.by.name, m.Event, m.Incident.Subject)
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, nats: membus.New(), services: []string{"shop"}, isDown: map[string]bool{}, adjust: func(*alerting.Options) {}}
		defer func() {
			for _, h := range w.hubs {
				h.thaw()
				h.stop()
			}
		}()
		test(t, w)
	})
}

// pair starts a hub that notifies, and one that stands by.
func (w *world) pair() (a, b *testHub) {
	a = w.add("a")
	time.Sleep(5 * time.Second)
	b = w.add("b")
	time.Sleep(15 * time.Second)
	if !a.IsNotifying() || b.IsNotifying() {
		w.t.Fatal("the first hub does not notify alone")
	}
	return a, b
}

func (w *world) add(name string) *testHub {
	h := &testHub{world: w, name: name, path: filepath.Join(w.t.TempDir(), "probe.db")}
	must(w.t, os.WriteFile(h.path, emptyDatabase(w.t), 0o600))
	w.hubs = append(w.hubs, h)
	h.start()
	return h
}

var migrated struct {
	sync.Mutex
	file []byte
}

// emptyDatabase spares each hub the migrations, which are slow under the race detector.
func emptyDatabase(t *testing.T) []byte {
	migrated.Lock()
	defer migrated.Unlock()
	if migrated.file == nil {
		path := filepath.Join(t.TempDir(), "probe.db")
		db, err := store.Open(t.Context(), store.Options{Path: path})
		must(t, err)
		must(t, db.Close(t.Context()))
		migrated.file, err = os.ReadFile(path)
		must(t, err)
	}
	return migrated.file
}

func (w *world) set(service string, isDown bool, lasting time.Duration) {
	w.mu.Lock()
	w.isDown[service] = isDown
	w.mu.Unlock()
	time.Sleep(lasting)
}

func (w *world) setChat(isDown bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chatIsDown = isDown
}

// about lists the messages whose subject has a prefix.
func (w *world) about(subject string) []message {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.messages), func(m message) bool { return !strings.HasPrefix(m.Incident.Subject, subject) })
}

// want checks all that has been said about a subject.
func (w *world) want(subject string, want ...string) []message {
	w.t.Helper()
	got := w.about(subject)
	if !slices.EqualFunc(got, want, func(m message, want string) bool { return m.String() == want }) {
		w.t.Fatalf("the chat has %q, want %q", got, want)
	}
	return got
}

func (w *world) wantOneThread(messages []message) {
	w.t.Helper()
	for _, m := range messages {
		if m.thread != messages[0].thread || m.Incident.ID != messages[0].Incident.ID {
			w.t.Fatalf("%s is about %s in thread %s, but the page is about %s in %s",
				m, m.Incident.ID, m.thread, messages[0].Incident.ID, messages[0].thread)
		}
	}
}

// history is what a hub's pages would show of the incidents and their deliveries.
func (h *testHub) history() (lines []string) {
	h.t.Helper()
	time.Sleep(time.Second)
	incidents, err := h.store.Incidents(h.t.Context(), alerting.IncidentQuery{Limit: 1000})
	must(h.t, err)
	for _, i := range incidents {
		lines = append(lines, fmt.Sprintf("%s %s resolved=%t by=%s", i.ID, i.Subject, i.Resolved(), i.AcknowledgedBy))
		receipts, err := h.store.Deliveries(h.t.Context(), i.ID)
		must(h.t, err)
		for _, r := range receipts {
			if r.Error == "" {
				lines = append(lines, fmt.Sprintf("%s %s %s waits=%t", i.ID, r.Event, r.NotificationID, r.At.IsZero()))
			}
		}
	}
	for _, i := range h.evaluator.Snapshot().OpenIncidents() {
		lines = append(lines, "open "+i.ID)
	}
	slices.Sort(lines)
	return lines
}

func (w *world) wantSameHistory() {
	w.t.Helper()
	first := w.hubs[0].history()
	for _, h := range w.hubs[1:] {
		if other := h.history(); !slices.Equal(first, other) {
			w.t.Fatalf("%s shows\n%s\nbut %s shows\n%s", w.hubs[0].name, strings.Join(first, "\n"), h.name, strings.Join(other, "\n"))
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type testHub struct {
	*Hub
	*world
	name, path string
	store      *store.Store
	outbox     *alerting.Outbox
	evaluator  *evaluator.Evaluator
	stopParts  func()

	// thawed is closed unless the hub is frozen. A frozen hub stops at its next step that another could notice.
	thawed                      atomic.Pointer[chan struct{}]
	isDead, isDeaf, chatIsAway  atomic.Bool
	hasFullDisk, isStuck, isCut atomic.Bool
	writes                      atomic.Int64
}

func (h *testHub) start() {
	ctx := h.t.Context()
	h.isDead.Store(false)
	h.mend()
	var err error
	h.store, err = store.Open(ctx, store.Options{Path: h.path})
	must(h.t, err)
	stored, err := h.store.Load(ctx)
	must(h.t, err)
	logger, connection := slog.New(slog.DiscardHandler), h.nats.Hub(h.name)
	bucket := freezing{connection.Bucket(bus.Hubs), h}
	hub := New(Options{Bucket: bucket, Name: cmp.Or(h.host, h.name), Path: h.path, Stored: stored, Store: h.store, Logger: logger})
	h.Hub = hub

	options := alerting.Options{ByLocation: true, Destinations: []alerting.Destination{{
		Name: "chat", Fingerprint: "chat", Notifier: h,
		Events: []alerting.Event{alerting.Escalated, alerting.Reminder, alerting.Acknowledged},
	}}}
	for _, name := range h.services {
		journey := alerting.Journey{Name: name, Interval: runEvery, Timeout: time.Second, Rule: alerting.Rule{Consecutive: 2}}
		options.Services = append(options.Services, alerting.Service{Name: name, OnStatusPage: true, Journeys: []alerting.Journey{journey}})
	}
	h.adjust(&options)
	h.outbox = alerting.NewOutbox(options.Destinations, alerting.OutboxOptions{
		OnReceipt: hub.NoteReceipt, MaySend: hub.MaySend, Shared: hub.Shared,
	})
	h.evaluator = evaluator.New(evaluator.Options{
		Settings: evaluator.Settings{Engine: options}, Memory: stored.Memory, Store: h.store, Outbox: h.outbox, Logger: logger,
		Peers: hub, Conditions: h.conditions,
	})
	hub.Connect(Parts{Outbox: h.outbox, Hurry: h.evaluator.Hurry, Fitness: h.fitness})

	judging, stopJudging := context.WithCancel(ctx)
	sharing, stopSharing := context.WithCancel(ctx)
	var judges, sharers sync.WaitGroup
	judges.Go(func() { h.evaluator.Run(judging) })
	judges.Go(func() { h.hearRuns(judging) })
	sharers.Go(func() { hub.Run(sharing) })
	h.stopParts = func() {
		stopJudging()
		judges.Wait()
		grace, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		h.outbox.Close(grace)
		stopSharing()
		sharers.Wait()
		connection.Close()
		must(h.t, h.store.Close(ctx))
	}
}

func (h *testHub) stop() {
	if h.stopParts != nil {
		h.stopParts()
		h.stopParts = nil
	}
}

func (h *testHub) kill() {
	h.isDead.Store(true)
	h.cut()
	h.thaw()
	h.stop()
}

func (h *testHub) cut() {
	h.isCut.Store(true)
	h.nats.Cut(h.name)
}

func (h *testHub) mend() {
	h.isCut.Store(false)
	h.nats.Mend(h.name)
}

func (h *testHub) freeze() {
	thawed := make(chan struct{})
	h.thawed.CompareAndSwap(nil, &thawed)
}

func (h *testHub) thaw() {
	if thawed := h.thawed.Swap(nil); thawed != nil {
		close(*thawed)
	}
}

func (h *testHub) awaitThaw() {
	if thawed := h.thawed.Load(); thawed != nil {
		<-*thawed
	}
}

func (h *testHub) fitness() Fitness {
	if h.isStuck.Load() {
		return Stuck
	}
	return Fit
}

func (h *testHub) conditions(latest *evaluator.Snapshot) map[string]alerting.Condition {
	h.awaitThaw()
	own := map[string]alerting.Condition{}
	if h.hasFullDisk.Load() {
		own["storage"] = alerting.Condition{Severity: alerting.Warning, Title: "probe: cannot write to its database"}
	}
	return h.Conditions(own, nil, nil, func(subject string) bool { return latest.IsOpen(alerting.Monitor, subject) })
}

func (h *testHub) hearRuns(ctx context.Context) {
	time.Sleep(time.Millisecond) // or an evaluation would see some of a round's runs, by chance
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(runEvery):
		}
		if h.isCut.Load() || h.isDeaf.Load() || h.thawed.Load() != nil {
			continue
		}
		for _, service := range h.services {
			r := checks.Result{Journey: service, StartedAt: time.Now(), Outcome: checks.Pass, Trigger: checks.Scheduled}
			h.world.mu.Lock()
			if h.isDown[service] {
				r.Outcome, r.Failure = checks.Fail, &checks.Failure{Class: checks.ClassConnect, Message: "connection refused"}
				r.Steps = []checks.StepResult{{URL: "http://shop.test/"}}
			}
			h.world.mu.Unlock()
			for _, r.Location = range locations {
				h.evaluator.ObserveFrom(alerting.Run{Result: r}, func(alerting.Run) {})
			}
		}
	}
}

// Notify is a chat with threads. As in Slack, a message that may have been sent is looked for first.
func (h *testHub) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	n := batch[0]
	_, err := h.nats.Hub("chat").Bucket(bus.Hubs).Get(context.Background(), docketPrefix+n.Incident.ID)
	m := message{Notification: n, by: h, at: time.Now(), thread: n.Ref, wasShared: err == nil, wasCut: h.lease.CutFor() > 0}
	if m.thread == "" {
		m.thread = n.ID
	}
	w := h.world
	w.mu.Lock()
	if w.chatIsDown || h.chatIsAway.Load() || h.isDead.Load() {
		w.mu.Unlock()
		return nil, errors.New("no route to the chat")
	}
	if at := slices.IndexFunc(w.messages, func(sent message) bool { return sent.ID == n.ID }); at >= 0 && n.MaybeSent && !w.repeats {
		m = w.messages[at]
	} else {
		w.messages = append(w.messages, m)
	}
	w.mu.Unlock()

	time.Sleep(300 * time.Millisecond)
	h.awaitThaw()
	if h.isDead.Load() {
		return nil, context.Canceled
	}
	return []string{m.thread}, nil
}

// freezing holds up a frozen hub's calls before they are made, and their answers afterwards.
type freezing struct {
	bus.Bucket
	hub *testHub
}

func (b freezing) Get(ctx context.Context, key string) (bus.Entry, error) {
	b.hub.awaitThaw()
	defer b.hub.awaitThaw()
	return b.Bucket.Get(ctx, key)
}

func (b freezing) Put(ctx context.Context, key string, value []byte) (uint64, error) {
	b.hub.awaitThaw()
	defer b.hub.awaitThaw()
	return b.Bucket.Put(ctx, key, value)
}

func (b freezing) Swap(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	if b.hub.thawed.Load() != nil {
		ctx = context.Background() // it had been sent, and arrives late
	}
	b.hub.awaitThaw()
	defer b.hub.awaitThaw()
	if strings.HasPrefix(key, docketPrefix) {
		b.hub.writes.Add(1)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return b.Bucket.Swap(ctx, key, value, revision)
}

func (b freezing) Watch(ctx context.Context, prefix string, w bus.Watcher) {
	b.Bucket.Watch(ctx, prefix, bus.Watcher{
		All:     func(bucket string, entries []bus.Entry) { b.hub.awaitThaw(); w.All(bucket, entries) },
		Changed: func(entry bus.Entry) { b.hub.awaitThaw(); w.Changed(entry) },
	})
}
