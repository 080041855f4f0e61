//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/probe/probe/internal/testkit/probetest"
)

const peopleConfig = `
listen:
  admin: 127.0.0.1:0
  public: 127.0.0.1:0
  admin_url: %[2]q
  admin_token: open-sesame
  oidc:
    issuer: %[4]q
    client_id: probe
    client_secret: secret of probe
    roles: {admin: [sre], responder: [bo@example.com], viewer: ["*@example.com"]}
status_page: {title: Staff status, url: %[3]q, private: true}
defaults: {base_url: %[1]q, every: 500ms, timeout: 3s}
notifiers: [{name: oncall, webhook: {url: %[5]q}}]
services: [{name: checkout, public: {name: Checkout}}]
journeys:
  - {name: cart, service: checkout, steps: [{url: /cart}]}
  - {name: refund, steps: [{method: POST, url: /refund, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]}
`

// tlsProxy ends TLS and strips a prefix. It tells its upstream of neither, and remembers the last request for each path.
type tlsProxy struct {
	url  string
	mu   sync.Mutex
	last map[string]*http.Request
}

func startTLSProxy(t *testing.T, upstream func() string) *tlsProxy {
	t.Helper()
	p := &tlsProxy{last: map[string]*http.Request{}}
	server := httptest.NewTLSServer(http.StripPrefix("/prefix", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.last[r.In.URL.Path] = r.In.Clone(t.Context())
		to, _ := url.Parse(upstream())
		r.SetURL(to)
	}}))
	t.Cleanup(server.Close)
	p.url = server.URL + "/prefix/"
	return p
}

// copyOf returns the address and the cookies of the last request for a path.
func (p *tlsProxy) copyOf(path string) (address, cookies string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last[path].URL.RequestURI(), p.last[path].Header.Get("Cookie")
}

// team is probe with a real identity provider, an open incident, and a browser.
type team struct {
	tab
	probe         *probetest.Probe
	admin, public *tlsProxy
	stopProvider  func()
	alertLink     string
}

func startTeam(t *testing.T) *team {
	t.Helper()
	m := &team{}
	m.admin = startTLSProxy(t, func() string { return m.probe.Admin })
	m.public = startTLSProxy(t, func() string { return m.probe.Public })
	links := make(chan string, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var alert struct {
			URL      string
			Incident struct{ Service string }
		}
		if json.NewDecoder(r.Body).Decode(&alert) == nil && alert.Incident.Service == "checkout" {
			links <- alert.URL
		}
	}))
	t.Cleanup(hook.Close)

	// To a browser, localhost is another site than 127.0.0.1, as a real provider's host would be.
	port := fmt.Sprint(freePort())
	issuer := "http://localhost:" + port
	target := probetest.NewTarget(t)
	target.Set(probetest.Broken, "/cart")
	target.Set(probetest.PlacesOrders, "/refund")
	m.probe = probetest.New(t, fmt.Sprintf(peopleConfig, target.URL, m.admin.url, m.public.url, issuer, hook.URL))
	m.probe.Token = "open-sesame"
	m.probe.Start() // before its provider

	node := filepath.Join(os.Getenv("VENDURE"), "bin", "node")
	env := []string{"OIDC_PROVIDER=" + os.Getenv("OIDC_PROVIDER")}
	m.stopProvider = start(t, env, node, "testdata/identity-provider.mjs", port, m.admin.url+"oidc-callback", m.public.url+"oidc-callback")
	m.tab = openTab(t, chromedp.IgnoreCertErrors)
	awaitOK(t, http.DefaultClient, issuer+"/.well-known/openid-configuration")
	probetest.Eventually(t, "an alert", func() bool { return len(links) > 0 })
	m.alertLink = <-links
	return m
}

// signInAs follows a link in a browser that has no cookies.
func (m *team) signInAs(account, link string) {
	m.t.Helper()
	_, err := chromedp.Call(m.ctx, network.ClearBrowserCookies, struct{}{})
	probetest.Must(m.t, err)
	m.visit(link)
	m.press("Continue with localhost")
	m.fill("[name=account]", account)
	m.press("Log in")
}

func (m *team) wantToBeAt(link string) {
	m.t.Helper()
	if got := m.text("location.href"); got != link {
		m.t.Fatalf("at %s, not %s: %s", got, link, m.text("document.body.innerText"))
	}
}

// wantPowers checks which buttons the incident and the quarantine offer, and what the API answers to the page's own script.
func (m *team) wantPowers(role, buttons, statuses string) {
	m.t.Helper()
	m.wantToBeAt(m.alertLink)
	m.await(role)
	got := m.text(`Promise.all([location.href, "service?name=refund"].map(page => fetch(page).then(answer => answer.text()))).then(pages =>
		["acknowledge", "silence", "update", "release"].filter(action => pages.join().includes('action="' + action + '"')).join(" "))`)
	if got != buttons {
		m.t.Errorf("a %s is offered %q, want %q", role, got, buttons)
	}
	got = m.text(`Promise.all([["GET", "services"], ["POST", "journeys/cart/run"], ["POST", "reload"]].map(([method, path]) =>
		fetch("api/v1/" + path, {method}).then(({status}) => ({200: "yes", 202: "yes", 409: "yes", 403: "no"})[status] ?? status)
	)).then(all => all.join(" "))`)
	if got != statuses {
		m.t.Errorf("a %s may read, run and reload: %s, want %s", role, got, statuses)
	}
}

func (m *team) wantRefused(address, cookies string, status int, text string) {
	m.t.Helper()
	res, body := probetest.Fetch(m.t, http.MethodGet, m.probe.Admin+address, "", "Cookie", cookies)
	if res.StatusCode != status || !strings.Contains(body, text) || strings.Contains(fmt.Sprint(res.Cookies()), "probe_session") {
		m.t.Errorf("%s: %d %s", address, res.StatusCode, body)
	}
}

func TestEachRoleSignsInFromAnAlertThroughARealProvider(t *testing.T) {
	t.Parallel()
	m := startTeam(t)
	m.visit(m.alertLink)
	m.inspect("sign-in-provider")

	m.signInAs("cy", m.alertLink)
	m.wantPowers("viewer", "", "yes no no")
	m.inspect("incident-viewer")
	callback, tripCookie := m.admin.copyOf("/oidc-callback")
	m.wantRefused(callback, tripCookie, http.StatusForbidden, "invalid_grant")
	m.wantRefused(callback, "", http.StatusBadRequest, "has been used")

	_, copied := m.admin.copyOf("/incident")
	if res, _ := probetest.Fetch(t, http.MethodGet, m.probe.Admin+"/", "", "Cookie", copied); res.StatusCode != http.StatusOK {
		t.Errorf("before Sign out, the copied cookie gets %d", res.StatusCode)
	}
	m.press("Sign out")
	m.await("Sign in to probe")
	m.wantRefused("/", copied, http.StatusUnauthorized, "")

	m.signInAs("ada", m.alertLink)
	m.wantPowers("admin", "acknowledge silence update release", "yes yes yes")

	m.signInAs("bo", m.alertLink)
	m.wantPowers("responder", "acknowledge silence update", "yes yes no")
	m.press("Acknowledge")
	m.keepsADraftThroughASignIn()
	for _, path := range []string{"/api/v1/actions", "/api/v1/incidents", "/api/v1/bulletins"} {
		if body := m.probe.Text(path); !strings.Contains(body, `by":"bo@example.com"`) {
			t.Errorf("%s lacks the verified name: %s", path, body)
		}
	}

	m.signInAs("unverified", m.alertLink)
	m.await("has no role here")
	m.inspect("sign-in-refused")
	m.signInAs("misaddressed", m.alertLink)
	m.await("cannot be used just now")
	if log := m.probe.Log.String(); !strings.Contains(log, "expected audience") {
		t.Errorf("the log has %s", log)
	}
	m.visit(m.alertLink)
	m.await("Sign in to probe")

	m.signInAs("cy", m.public.url+"history")
	m.wantToBeAt(m.public.url + "history")
	m.await("Staff status")
	m.press("Sign out")
	m.await("You are signed in as cy@example.com")
	m.inspect("sign-in-status-page")
	m.press("Sign out")
	m.await("Continue with localhost")

	m.stopProvider()
	m.probe.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
	m.visit(m.alertLink)
	m.press("Continue with localhost")
	m.await("A token still works")
	m.inspect("sign-in-provider-down")
	m.fill("[name=token]", m.probe.Token)
	m.press("Sign in")
	m.wantToBeAt(m.alertLink)
}

// keepsADraftThroughASignIn has the sign-in end while an update is being typed.
func (m *team) keepsADraftThroughASignIn() {
	m.t.Helper()
	const draft = "We are rolling back."
	m.fill(`form[action=update] [name=body]`, draft)
	_, cookies := m.admin.copyOf("/incident")
	probetest.Fetch(m.t, http.MethodPost, m.probe.Admin+"/sign-out", "", "Cookie", cookies)
	m.press("Post the update")
	m.await("sign-in has ended")
	m.visit(m.alertLink)
	m.press("Continue with localhost") // the provider remembers who this is
	m.wantToBeAt(m.alertLink)
	m.until(fmt.Sprintf(`document.querySelector("form[action=update] [name=body]").value == %q`, draft))
	m.press("Post the update")
	m.await(draft)
}
