package subscribers

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/mail"
	"github.com/probe/probe/internal/subscribers/journal"
	"github.com/probe/probe/internal/testkit/probetest"
)

// disk is a store in memory. While it is stuck, it takes no write.
type disk struct {
	mu      sync.Mutex
	entries map[string]journal.Entry
	stuck   bool
}

func (d *disk) Subscriptions(context.Context) ([]journal.Entry, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.entries)), nil
}

func (d *disk) SaveSubscriptions(entries ...journal.Entry) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	stored := make(chan struct{})
	if d.stuck {
		return stored
	}
	for _, e := range entries {
		d.entries[e.Kind+e.ID] = e
		if e.Document == nil {
			delete(d.entries, e.Kind+e.ID)
		}
	}
	close(stored)
	return stored
}

func (d *disk) setStuck(stuck bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stuck = stuck
}

func (d *disk) has(text string) bool {
	entries, _ := d.Subscriptions(context.Background())
	return slices.ContainsFunc(entries, func(e journal.Entry) bool { return strings.Contains(e.ID+string(e.Document), text) })
}

// rig is a list in virtual time, with a relay that takes a tenth of a second for each mail.
type rig struct {
	*List
	t       *testing.T
	disk    *disk
	log     probetest.Output
	stop    func()
	clients int

	mu       sync.Mutex
	accepted []envelope
	// refuse is asked with "" when a connection is made. It may block.
	refuse func(ctx context.Context, to string) *mail.Error
}

func inRig(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, disk: &disk{entries: map[string]journal.Entry{}}}
		r.start()
		defer func() { r.stop() }()
		test(t, r)
	})
}

func (r *rig) start() {
	list, err := Load(r.t.Context(), r.disk, Settings{Title: "Shop"}, slog.New(slog.NewTextHandler(&r.log, nil)))
	probetest.Must(r.t, err)
	list.connect = func(ctx context.Context, _ Settings) (session, error) { return r, r.answer(ctx, "") }
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { list.Run(ctx) })
	r.List = list
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

// crash stores nothing more of what is in flight.
func (r *rig) crash() {
	r.disk.setStuck(true)
	r.stop()
	r.disk.setStuck(false)
	r.start()
}

func (r *rig) setRefuse(refuse func(ctx context.Context, to string) *mail.Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refuse = refuse
}

func (r *rig) answer(ctx context.Context, to string) error {
	r.mu.Lock()
	refuse := r.refuse
	r.mu.Unlock()
	if refuse != nil {
		if failure := refuse(ctx, to); failure != nil {
			return failure
		}
	}
	return nil
}

func (r *rig) send(ctx context.Context, e envelope) error {
	time.Sleep(100 * time.Millisecond)
	if err := r.answer(ctx, e.to); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.accepted = append(r.accepted, e)
	return nil
}

func (r *rig) close() {}

func (r *rig) mails() []envelope {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.accepted)
}

// got lists the titles of the notices that an address was sent.
func (r *rig) got(address string) string {
	var titles []string
	for _, e := range r.mails() {
		if e.to == address && e.token != "" {
			titles = append(titles, e.letter.Title)
		}
	}
	return strings.Join(titles, "; ")
}

func (r *rig) expect(address, titles string) {
	r.t.Helper()
	if got := r.got(address); got != titles {
		r.t.Errorf("%s got %q, want %q", address, got, titles)
	}
}

func (r *rig) newClient() netip.Addr {
	r.clients++
	return netip.AddrFrom4([4]byte{198, 18, byte(r.clients >> 8), byte(r.clients)})
}

// ask uses the form, and returns the token in the latest mail.
func (r *rig) ask(address string, components ...string) string {
	r.t.Helper()
	probetest.Must(r.t, r.SignUp(address, components, r.newClient()))
	time.Sleep(time.Second)
	mails := r.mails()
	_, token, _ := strings.Cut(mails[len(mails)-1].letter.Page, "token=")
	return token
}

// subscribe returns the token that manages the subscription.
func (r *rig) subscribe(address string, components ...string) string {
	r.t.Helper()
	s, err := r.Confirm(r.t.Context(), r.ask(address, components...))
	probetest.Must(r.t, err)
	return s.Token
}

func numbered(n int) string { return fmt.Sprintf("user%d@example.com", n) }

func (r *rig) subscribeMany(count int) {
	for n := range count {
		r.subscribe(numbered(n))
	}
}

func (r *rig) topic(id string) Topic {
	for _, t := range r.Topics() {
		if t.ID == id {
			t.Notices = slices.Clone(t.Notices)
			return t
		}
	}
	return Topic{ID: id}
}

func (r *rig) add(topic string, n Notice) {
	t := r.topic(topic)
	n.At = time.Now()
	n.About = topic
	t.Notices = append(t.Notices, n)
	r.Announce(t)
}

func (r *rig) tell(topic, title string, components ...string) {
	r.add(topic, Notice{ToFollowers: true, Components: components, Letter: Letter{Title: title}})
}

var (
	noSuchUser = &mail.Error{Fault: mail.Recipient, Permanent: true, Status: "5.1.1"}
	greylisted = &mail.Error{Fault: mail.Recipient, Status: "4.2.0"}
)

func only(address string, failure *mail.Error) func(context.Context, string) *mail.Error {
	return func(_ context.Context, to string) *mail.Error { return map[string]*mail.Error{address: failure}[to] }
}
