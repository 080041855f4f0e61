package app

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/testkit/membus"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/smtptest"
)

// testFleet is hubs and agents in virtual time, on a bus in memory, with one pager.
type testFleet struct {
	t *testing.T
	// nats knows each member by its name.
	nats    *membus.Fleet
	members []*member

	mu   sync.Mutex
	told []toldBy
}

// toldBy is a notification, and the member that sent it.
type toldBy struct {
	alerting.Notification
	by string
	at time.Time
}

// String is as in "hub opened critical shop: shop is failing".
func (n toldBy) String() string {
	return fmt.Sprintf("%s %s %s %s: %s", n.by, n.Event, n.Incident.Severity, n.Incident.Subject, n.Incident.Title)
}

// member is a probe of the fleet. It sees a shop of its own, so that one location can fail alone.
// Its fields may be changed before it starts.
type member struct {
	*storefront
	fleet *testFleet
	name  string
	// head has the keys location and fleet, and body the rest of the config.
	head, body string
	shard      shard.Shard
	// network is what its journeys reach.
	network http.Handler
	// relay, if set, takes its mail.
	relay  *smtptest.Relay
	open   bus.Opener
	log    probetest.Output
	isDead atomic.Bool
}

func withFleet(t *testing.T, test func(*testing.T, *testFleet)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &testFleet{t: t, nats: membus.New()}
		defer func() {
			for _, m := range slices.Backward(f.members) {
				m.stop()
			}
		}()
		test(t, f)
	})
}

// The fleet key of each role, without its closing brace. A hub with a url may have other hubs beside it.
const (
	agentKey     = `fleet: {role: agent, url: "nats://127.0.0.1:4222", token: a-token-for-the-tests-of-a-fleet`
	onlyHubKey   = `fleet: {role: hub, listen: "127.0.0.1:4222", token: a-token-for-the-tests-of-a-fleet`
	pairedHubKey = `fleet: {role: hub, url: "nats://127.0.0.1:4222", token: a-token-for-the-tests-of-a-fleet`
)

// add returns a member that has not started.
func (f *testFleet) add(name, head string) *member {
	m := &member{storefront: newStorefront(f.t), fleet: f, name: name, head: head + "\n", open: f.nats.Opener(name)}
	m.network = m.storefront
	m.adjust = func(c *config.Config) *config.Config {
		if len(c.Destinations) == 0 {
			c.Destinations = []alerting.Destination{{Name: "pager", Notifier: m, Events: []alerting.Event{alerting.Escalated}}}
		}
		return c.ForShard(m.shard)
	}
	f.members = append(f.members, m)
	return m
}

// hub starts the fleet's only hub, whose name is "hub".
func (f *testFleet) hub(yaml string) *member { return f.add("hub", onlyHubKey+"}").start(yaml) }

// pairedHub starts a hub that needs the lease to notify.
func (f *testFleet) pairedHub(name, yaml string) *member {
	return f.add(name, pairedHubKey+"}").start(yaml)
}

func (f *testFleet) newAgent(name, location string) *member {
	return f.add(name, "location: "+location+"\n"+agentKey+"}")
}

// agents starts an agent at each location, under that location's name.
func (f *testFleet) agents(yaml string, locations ...string) (agents []*member) {
	for _, location := range locations {
		agents = append(agents, f.newAgent(location, location).start(yaml))
	}
	return agents
}

// setEverywhere changes how a path answers at every location, and lets some time pass.
func (f *testFleet) setEverywhere(path, trouble string, lasting time.Duration) {
	for _, m := range f.members {
		m.set(path, trouble, 0)
	}
	time.Sleep(lasting)
}

// news returns what the pager has been told since the last call.
func (f *testFleet) news() []toldBy {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	told := f.told
	f.told = nil
	return told
}

// wantNews checks how each notification since the last call begins, and returns them.
func (f *testFleet) wantNews(want ...string) []toldBy {
	f.t.Helper()
	news := f.news()
	if !slices.EqualFunc(news, want, func(n toldBy, want string) bool { return strings.HasPrefix(n.String(), want) }) {
		f.t.Fatalf("at %s the pager had been told %q, want %q", time.Now().UTC().Format(time.TimeOnly), news, want)
	}
	return news
}

func (m *member) start(yaml string) *member {
	m.t.Helper()
	if m.isDead.Swap(false) {
		m.fleet.nats.Mend(m.name)
	}
	m.body = yaml
	ctx := bus.WithOpener(host.With(m.t.Context(), host.New(host.Machine{Descriptors: 1024, Dial: m.dial})), m.open)
	ctx = WithHubName(ctx, m.name)
	var err error
	m.Monitor, err = Start(ctx, m.load(m.head+yaml), slog.New(slog.NewTextHandler(&m.log, nil)))
	probetest.Must(m.t, err)
	return m
}

func (m *member) dial(_ context.Context, _, address string) (net.Conn, error) {
	if m.relay != nil && strings.HasSuffix(address, ":587") {
		return m.relay.Dial(m.t.Context()), nil
	}
	return memnet.Connect(m.network), nil
}

// restart stops the member if it runs, and starts it with the same config after a while.
func (m *member) restart(after time.Duration) {
	m.t.Helper()
	m.stop()
	time.Sleep(after)
	m.start(m.body)
}

// kill stops the member without a word to the fleet or the pager. Unlike a real crash, it loses nothing of its database.
func (m *member) kill() {
	m.isDead.Store(true)
	m.fleet.nats.Cut(m.name)
	m.stop()
}

func (m *member) reload(yaml string) {
	m.t.Helper()
	m.body = yaml
	m.storefront.reload(m.head + yaml)
}

func (m *member) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	if m.isDead.Load() {
		return nil, context.Canceled
	}
	m.fleet.mu.Lock()
	defer m.fleet.mu.Unlock()
	for _, n := range batch {
		m.fleet.told = append(m.fleet.told, toldBy{n, m.name, time.Now()})
	}
	return make([]string, len(batch)), nil
}
