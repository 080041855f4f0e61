package app

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/smtptest"
)

const (
	subscriptions = "status_page: {title: Shop, url: 'https://status.test', " +
		"subscriptions: {email: {host: relay.test, tls: off, from: status@shop.test}}}\n"
	twoComponents = `
defaults: {every: 20s}
services: [{name: secret-cart, public: {name: Cart}}, {name: secret-search, public: {name: Search}}]
journeys:
  - {name: secret-add, service: secret-cart, steps: [{url: "http://cart.test/"}]}
  - {name: secret-pay, service: secret-cart, every: 40s, steps: [{url: "http://pay.test/"}]}
  - {name: secret-find, service: secret-search, steps: [{url: "http://search.test/"}]}
`
	ann = "ann@example.com"
)

// mailing is a whole probe with a relay, in virtual time. Its clock starts at midnight UTC on 1 January 2000.
type mailing struct {
	*Monitor
	t        *testing.T
	path     string
	relay    *smtptest.Relay
	log      probetest.Output
	stopPage func()
	read     map[string]int // by address

	mu     sync.Mutex
	broken []string // hosts
	// refusal is the relay's answer to every sender.
	refusal string
}

func withMail(t *testing.T, yaml string, test func(*testing.T, *mailing)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		m := &mailing{t: t, path: filepath.Join(t.TempDir(), "probe.db"), read: map[string]int{}}
		m.relay = smtptest.InMemory(smtptest.Options{Refuse: func(command, _ string) string {
			m.mu.Lock()
			defer m.mu.Unlock()
			return map[string]string{"MAIL": m.refusal}[command]
		}})
		m.start(yaml)
		defer m.stop()
		test(t, m)
		for _, mail := range m.relay.Mails() {
			if strings.Contains(mail.Subject+mail.Text+mail.HTML, "secret") {
				t.Errorf("something private is in a mail:\n%s", mail.Text)
			}
		}
		if strings.Contains(m.log.String()+m.admin(http.MethodGet, "/metrics", "").Body.String(), "example.com") {
			t.Error("an address is in the log or the metrics")
		}
	})
}

// load turns the listeners off, since a real socket would stop virtual time.
func (m *mailing) load(yaml string) *config.Config {
	m.t.Helper()
	c, err := config.Parse("probe.yaml", []byte(yaml), func(string) (string, bool) { return "", false })
	probetest.Must(m.t, err)
	c.Listen.Admin, c.Listen.Public = "", ""
	c.Storage.Path = m.path
	return c
}

func (m *mailing) start(yaml string) {
	m.t.Helper()
	dial := func(_ context.Context, _, address string) (net.Conn, error) {
		if strings.HasSuffix(address, ":587") {
			return m.relay.Dial(m.t.Context()), nil
		}
		return memnet.Connect(m), nil
	}
	ctx := host.With(m.t.Context(), host.New(host.Machine{Descriptors: 1024, Dial: dial}))
	var err error
	m.Monitor, err = Start(ctx, m.load(yaml), slog.New(slog.NewTextHandler(&m.log, nil)))
	probetest.Must(m.t, err)
	m.runPage()
}

func (m *mailing) runPage() {
	ctx, cancel := context.WithCancel(m.t.Context())
	var running sync.WaitGroup
	page := m.pages.Load().status
	running.Go(func() { page.Run(ctx) })
	m.stopPage = func() {
		cancel()
		running.Wait()
	}
}

func (m *mailing) stop() {
	m.stopPage()
	probetest.Must(m.t, m.Stop(m.t.Context()))
}

func (m *mailing) restart(yaml string) {
	m.stop()
	m.start(yaml)
}

func (m *mailing) reload(yaml string) {
	m.stopPage()
	probetest.Must(m.t, m.apply(m.t.Context(), m.load(yaml)))
	m.runPage()
}

func (m *mailing) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.Contains(m.broken, r.Host) {
		http.Error(w, "secret failure", http.StatusInternalServerError)
	}
}

// breakFor fails the hosts, and no others, and lets some time pass.
func (m *mailing) breakFor(d time.Duration, hosts ...string) {
	m.mu.Lock()
	m.broken = hosts
	m.mu.Unlock()
	time.Sleep(d)
}

func (m *mailing) refuseAll(refusal string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusal = refusal
}

func serve(handler http.Handler, method, address, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, address, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, request)
	return answer
}

func (m *mailing) admin(method, path, body string) *httptest.ResponseRecorder {
	return serve(m.pages.Load().admin, method, "http://localhost"+path, body)
}

// visit sends a form, if there is one, to the status page.
func (m *mailing) visit(method, address, form string, headers ...string) *httptest.ResponseRecorder {
	headers = append([]string{"Content-Type", "application/x-www-form-urlencoded"}, headers...)
	return serve(m.pages.Load().status, method, address, form, headers...)
}

func (m *mailing) componentID(service string) string {
	listing, _ := m.PublicRecord().Listing(service)
	return listing.ID
}

var links = regexp.MustCompile(`https://status.test/\S+`)

func (m *mailing) latestMail() smtptest.Mail {
	time.Sleep(3 * time.Second)
	mails := m.relay.Mails()
	return mails[len(mails)-1]
}

func (m *mailing) subscribe(address string, services ...string) {
	m.t.Helper()
	form := url.Values{"email": {address}}
	for _, service := range services {
		form.Add("component", m.componentID(service))
	}
	m.visit(http.MethodPost, "/subscribe", form.Encode())
	if answer := m.visit(http.MethodPost, links.FindString(m.latestMail().Text), ""); answer.Code != http.StatusOK {
		m.t.Fatalf("%d: %s", answer.Code, answer.Body)
	}
	m.expect(address, "Confirm your subscription")
}

// expect checks the subjects of the mails that have come since the last call, and returns those mails.
func (m *mailing) expect(address string, subjects ...string) []smtptest.Mail {
	m.t.Helper()
	time.Sleep(3 * time.Second)
	mails := slices.DeleteFunc(m.relay.Mails(), func(mail smtptest.Mail) bool { return mail.To != address })
	fresh := mails[m.read[address]:]
	m.read[address] = len(mails)
	var got []string
	for _, mail := range fresh {
		got = append(got, strings.TrimPrefix(mail.Subject, "[Shop] "))
	}
	if !slices.Equal(got, subjects) {
		m.t.Fatalf("at %s, %s got %q, want %q", time.Now().UTC().Format(time.DateTime), address, got, subjects)
	}
	return fresh
}

// correct is retract or unretract, of the newest entry of the public record.
func (m *mailing) correct(action string) {
	m.t.Helper()
	path := "/api/v1/incidents/" + m.PublicRecord().Entries()[0].ID + "/" + action
	if answer := m.admin(http.MethodPost, path, `{"reason": "secret reason"}`); answer.Code != http.StatusOK {
		m.t.Fatalf("%d: %s", answer.Code, answer.Body)
	}
	time.Sleep(3 * time.Second)
}

// change edits the newest entry of the public record.
func (m *mailing) change(edit func(e *record.Entry)) {
	m.t.Helper()
	act := record.Act{What: "edit", By: "secret operator", Reason: "secret reason"}
	_, err := m.PublicRecord().Change(m.PublicRecord().Entries()[0].ID, act, func(e *record.Entry, _ time.Time) error {
		edit(e)
		return nil
	})
	probetest.Must(m.t, err)
	time.Sleep(3 * time.Second)
}
