//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// fleetLocations are those of deploy/nats/cluster.conf.
var fleetLocations = []string{"eu-west", "us-east", "ap-south"}

// Every machine has the shop and Slack at this address, so all share one config, and each can meet a fault of its own.
const (
	outsideAddress = "127.0.0.1:9000"
	shopKey        = "key-of-the-shop-4711"
	fleetConfig    = `
notifiers: [{name: oncall, slack: {token: "${SLACK_TOKEN}", channel: "#oncall", api_url: "http://127.0.0.1:9000/api"}}]
defaults: {base_url: "http://127.0.0.1:9000", every: 2s, timeout: 10s}
`
)

// shopServices gives each service a place on the status page and a journey that sends a secret, to the path of its name.
func shopServices(names ...string) string {
	services, journeys := "services:\n", "journeys:\n"
	for _, name := range names {
		services += fmt.Sprintf("  - {name: %[1]s, public: {name: %[1]s}}\n", name)
		journeys += fmt.Sprintf("  - {name: %[1]s, steps: [{url: \"/%[1]s?key=${SHOP_KEY}\"}]}\n", name)
	}
	return services + journeys
}

// fleet is probes and NATS servers, each a process on a machine of its own.
type fleet struct {
	*lan
	t            *testing.T
	config       string
	ca           *identity
	slack        *slacktest.Server
	nats         []*natsNode
	hubs, agents []*member
}

// member is a probe, and the world as it meets it.
type member struct {
	*probetest.Probe
	host          *machine
	shop          *probetest.Target
	admin, public string
	// shopDelay holds up the shop's answers to writes, which delayed counts.
	shopDelay, delayed atomic.Int64
	// Under either of these a post hangs. Only under the second does Slack get it.
	losesPosts, losesAnswers atomic.Bool

	mu    sync.Mutex
	posts []string
}

func newFleet(t *testing.T, services string) *fleet {
	t.Helper()
	f := &fleet{lan: newLAN(t), t: t, config: fleetConfig + services, ca: issue(t, nil, "ca.test"), slack: slacktest.Start(t)}
	t.Cleanup(func() {
		if t.Failed() {
			for _, m := range f.slack.Messages() {
				t.Logf("Slack at %s, %s in thread %q: %s", m.PostedAt.Format(time.TimeOnly), m.TS, m.ThreadTS, m.FirstText)
			}
		}
	})
	return f
}

// newCluster starts three NATS servers, and prepares two hubs and three agents.
func newCluster(t *testing.T, services string) *fleet {
	t.Helper()
	f := newFleet(t, services)
	f.nats = startNATS(t, f.lan, f.ca)
	for _, name := range []string{"hub-a", "hub-b"} {
		f.addHub(name, fmt.Sprintf(`url: %s, token: %s, tls: {ca: "${file:ca.pem}"}`, natsServers, tokenOf("hub")))
	}
	for _, location := range fleetLocations {
		f.addAgent(location, natsServers)
	}
	return f
}

func (f *fleet) addHub(name, keys string) *member {
	f.t.Helper()
	hub := f.newMember(name, f.slack, "fleet: {role: hub, "+keys+"}\nlisten: {admin: '127.0.0.1:8080', public: '127.0.0.1:8081'}\n")
	f.hubs = append(f.hubs, hub)
	return hub
}

func (f *fleet) addAgent(location, servers string) {
	f.t.Helper()
	f.agents = append(f.agents, f.newMember(location, f.slack, fmt.Sprintf(`
location: %s
fleet: {role: agent, url: %s, token: %s, tls: {ca: "${file:ca.pem}"}}
listen: {admin: '127.0.0.1:8080'}
`, location, servers, tokenOf(location))))
}

func (f *fleet) newMember(name string, slack *slacktest.Server, config string) *member {
	f.t.Helper()
	m := &member{host: f.add(name), shop: probetest.NewTarget(f.t)}
	m.admin, m.public = m.host.expose("127.0.0.1:8080"), m.host.expose("127.0.0.1:8081")
	api, err := url.Parse(strings.TrimSuffix(slack.APIURL(), "/api"))
	probetest.Must(f.t, err)
	outside := http.NewServeMux()
	outside.HandleFunc("/", m.serveShop)
	outside.Handle("/api/", httputil.NewSingleHostReverseProxy(api))
	outside.Handle("/api/chat.postMessage", m.notePosts(httputil.NewSingleHostReverseProxy(api)))
	m.host.serve(outsideAddress, outside)

	m.Probe = probetest.New(f.t, f.config+config)
	m.Env = []string{"SLACK_TOKEN=" + slacktest.Token, "SHOP_KEY=" + shopKey}
	writeFile(f.t, filepath.Join(m.Folder, "ca.pem"), f.ca.certPEM)
	_, _ = fmt.Fprintln(&m.Log, "on", name) // so that a failed test's logs can be told apart
	return m
}

func (m *member) serveShop(w http.ResponseWriter, r *http.Request) {
	if delay := time.Duration(m.shopDelay.Load()); delay > 0 && r.Method == http.MethodPost {
		m.delayed.Add(1)
		time.Sleep(delay)
	}
	m.shop.ServeHTTP(w, r)
}

func (m *member) notePosts(slack http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		form, _ := url.ParseQuery(string(body))
		losesPost, losesAnswer := m.losesPosts.Load(), m.losesAnswers.Load()
		m.mu.Lock()
		m.posts = append(m.posts, form.Get("text")+form.Get("blocks"))
		m.mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch {
		case losesPost:
			<-r.Context().Done()
		case losesAnswer:
			slack.ServeHTTP(httptest.NewRecorder(), r)
			<-r.Context().Done()
		default:
			slack.ServeHTTP(w, r)
		}
	}
}

// posted returns what this probe has tried to post to Slack, and has all the words.
func (m *member) posted(words ...string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.posts), func(text string) bool { return !hasAll(text, words...) })
}

func hasAll(text string, words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (m *member) start() {
	m.host.t.Helper()
	m.host.do(func() { m.Start() })
	m.Admin, m.Public = m.admin, m.public
}

// start returns once one hub notifies, and every hub has every service passing at every location.
func (f *fleet) start() *fleet {
	f.t.Helper()
	for _, m := range slices.Concat(f.hubs, f.agents) {
		m.start()
	}
	f.awaitCalm()
	return f
}

func (f *fleet) awaitCalm() {
	f.t.Helper()
	isUnwell := func(l alerting.LocationVerdict) bool { return l.Verdict != alerting.Healthy }
	for _, hub := range f.hubs {
		f.await(hub.host.name+" to see passes everywhere", func() bool {
			for _, service := range probetest.Get[apijson.ServiceList](hub.Probe, "/services").Services {
				if len(service.Locations) != len(f.agents) || slices.ContainsFunc(service.Locations, isUnwell) {
					return false
				}
			}
			return true
		})
	}
	f.notifyingHub()
}

// awaitAllClear waits until no probe has an open incident, and the status pages are green.
func (f *fleet) awaitAllClear() {
	f.t.Helper()
	f.awaitCalm()
	for _, m := range slices.Concat(f.hubs, f.agents) {
		f.await(m.host.name+" to have no open incident", func() bool {
			return len(probetest.Get[apijson.IncidentList](m.Probe, "/incidents?state=open").Incidents) == 0
		})
	}
	f.awaitStatusPages(true, f.hubs...)
}

// await looks less often than probetest.Eventually, since many fleets wait at once.
func (f *fleet) await(what string, happened func() bool) {
	f.t.Helper()
	probetest.Eventually(f.t, what, func() bool {
		if happened() {
			return true
		}
		time.Sleep(250 * time.Millisecond)
		return false
	})
}

func (m *member) isNotifying() bool {
	return !probetest.Get[apijson.ServiceList](m.Probe, "/services").Fleet.IsStandby()
}

// notifyingHub returns the hub that holds the lease, and the other, if there is one.
func (f *fleet) notifyingHub() (notifying, other *member) {
	f.t.Helper()
	f.await("one hub to notify", func() bool {
		notifying, other = nil, nil
		for _, hub := range f.hubs {
			if hub.isNotifying() {
				notifying = hub
			} else {
				other = hub
			}
		}
		return notifying != nil && (other != nil || len(f.hubs) == 1)
	})
	return notifying, other
}

// setEverywhere changes the shop for all agents, and returns the time.
func (f *fleet) setEverywhere(mode probetest.Mode, path string) time.Time {
	for _, agent := range f.agents {
		agent.shop.Set(mode, path)
	}
	return time.Now()
}
