//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/remote"

	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	membersPassword = `p@ss w0rd&"é`
	// awkwardText has what bash, cmd.exe, YAML and probe's own templates would each take for their own.
	awkwardText = "it's \"100%PATH%\" ^&|<> `id` $HOME ${X} {{ y }} \\ \\\" !é😀\nline 2"
)

// members is a site whose every token is new each time, so that a replayed one is refused.
type members struct {
	tracker string

	mu       sync.Mutex
	tokens   map[string]string // to their purpose
	received []string
	searches []string
}

func (m *members) issue(purpose string) string {
	token := rand.Text() + "+/1="
	m.tokens[token] = purpose
	return token
}

func (m *members) take() (received, searches []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	received, searches, m.received, m.searches = m.received, m.searches, nil, nil
	return received, searches
}

func (m *members) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	route := r.Method + " " + r.URL.Path
	m.received = append(m.received, route)
	session, _ := r.Cookie("session")
	signedIn := session != nil && m.tokens[session.Value] == "session"
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	switch {
	case route == "GET /":
		http.Redirect(w, r, "/login", http.StatusFound)
	case route == "GET /login":
		_, _ = fmt.Fprintf(w, `<!doctype html><link rel=stylesheet href=/site.css><img src=/logo.png>`+
			`<script>fetch(%q, {method: "POST", mode: "no-cors"})</script>
			<form method=post action=/login><input type=hidden name=_csrf value=%q>`+
			`<input name=user><input type=password name=password><button>Sign in</button></form>`,
			m.tracker, m.issue("login"))
	case route == "POST /login" && m.tokens[r.PostFormValue("_csrf")] == "login" &&
		r.PostFormValue("user") == "ada" && r.PostFormValue("password") == membersPassword:
		delete(m.tokens, r.PostFormValue("_csrf"))
		http.SetCookie(w, &http.Cookie{Name: "session", Value: m.issue("session"), HttpOnly: true})
		http.SetCookie(w, &http.Cookie{Name: "XSRF-TOKEN", Value: url.QueryEscape(m.issue("xsrf"))})
		http.Redirect(w, r, "/account", http.StatusSeeOther)
	case route == "GET /account" && signedIn:
		text, _ := json.Marshal(awkwardText)
		_, _ = fmt.Fprintf(w, `<!doctype html><meta name=csrf-token content=%q><body><script>(async () => {
			const grant = await (await fetch("/api/token", {headers: {"X-CSRF-Token": document.querySelector("meta").content}})).json()
			const found = await fetch("/api/search?in[0]=all", {method: "POST", body: JSON.stringify({text: %s}), headers: {
				"Content-Type": "application/json", Authorization: "Bearer " + grant.data.access_token,
				"X-XSRF-Token": decodeURIComponent(document.cookie.split("=")[1])}})
			document.body.append(await found.text())
		})()</script>`, m.issue("page"), text)
	case route == "GET /api/token" && signedIn && m.tokens[r.Header.Get("X-CSRF-Token")] == "page":
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"data": {"access_token": %q}}`, m.issue("api"))
	case route == "POST /api/search" && signedIn &&
		m.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] == "api" &&
		m.tokens[r.Header.Get("X-XSRF-Token")] == "xsrf":
		var search struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&search)
		m.searches = append(m.searches, r.URL.Query().Get("in[0]")+": "+search.Text)
		_, _ = io.WriteString(w, "Nothing found")
	default:
		http.Error(w, "refused", http.StatusForbidden)
	}
}

// openDevTools opens Chromium's own DevTools on the page of the browser that listens at the port.
func openDevTools(t *testing.T, port int) tab {
	t.Helper()
	_, list := probetest.Fetch(t, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/json/list", port), "")
	var targets []struct{ ID, URL string }
	probetest.Must(t, json.Unmarshal([]byte(list), &targets))
	page := slices.IndexFunc(targets, func(target struct{ ID, URL string }) bool { return strings.HasSuffix(target.URL, "#recorded") })
	if page < 0 {
		t.Fatalf("the page is not among %s", list)
	}
	tools := openTab(t)
	tools.visit(fmt.Sprintf("http://127.0.0.1:%[1]d/devtools/inspector.html?panel=network&ws=127.0.0.1:%[1]d/devtools/page/%s",
		port, targets[page].ID))
	return tools
}

// inDevTools evaluates a script that may use DevTools' modules, and the requests that its Network panel has logged.
func (b tab) inDevTools(script string) string {
	b.t.Helper()
	return b.text(`Promise.all(["models/logs/logs", "models/har/har", "core/common/common", "panels/network/network"]` +
		`.map(path => import("./" + path + ".js")))
		.then(async ([Logs, HAR, Common, Network]) => { const requests = Logs.NetworkLog.NetworkLog.instance().requests(); ` +
		script + `})`)
}

// startRecording opens a tab and its DevTools. It fetches warmUpURL until they log requests.
func startRecording(t *testing.T, warmUpURL string) (page, tools tab) {
	t.Helper()
	port := freePort()
	page = openTab(t, remote.WebSocket,
		chromedp.Flag("remote-debugging-port", fmt.Sprint(port)),
		chromedp.Flag("remote-allow-origins", fmt.Sprintf("http://127.0.0.1:%d", port)))
	page.visit("about:blank#recorded")
	tools = openDevTools(t, port)
	probetest.Eventually(t, "DevTools to log a request", func() bool {
		page.text(fmt.Sprintf(`fetch("%s", {mode: "no-cors"}).then(() => "", () => "")`, warmUpURL))
		const countRequests = `import("./models/logs/logs.js").then(m => m.NetworkLog.NetworkLog.instance().requests().length)`
		count, _ := chromedp.Run(tools.ctx, chromedp.Evaluate[int](countRequests, chromedp.EvalAwaitPromise))
		return count > 0
	})
	tools.inDevTools(`(Common.Settings.moduleSetting ?? (name => Common.Settings.Settings.instance().moduleSetting(name)))` +
		`("network-log.preserve-log").set(true); return ""`)
	return page, tools
}

func TestImportWhatChromiumRecorded(t *testing.T) {
	tracker := httptest.NewUnstartedServer(http.NotFoundHandler())
	listener, err := net.Listen("tcp", podIPs[0]+":0")
	probetest.Must(t, err)
	tracker.Listener = listener
	tracker.Start()
	t.Cleanup(tracker.Close)
	site := &members{tracker: tracker.URL + "/track", tokens: map[string]string{}}
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)

	page, tools := startRecording(t, tracker.URL+"/ready.png")
	// Chromium forgets a page's bodies when it leaves the page, unless DevTools has fetched them.
	keepBodies := func(last string) {
		probetest.Eventually(t, "DevTools to log "+last, func() bool {
			return tools.inDevTools(fmt.Sprintf(`if (!requests.some(r => r.finished && r.url().includes(%q))) return ""
				await Promise.all(requests.filter(r => r.finished).map(r => r.requestContentData())); return "kept"`, last)) == "kept"
		})
	}
	page.visit(server.URL)
	keepBodies("/login")
	page.fill("[name=user]", "ada")
	page.fill("[name=password]", membersPassword)
	page.press("Sign in")
	page.await("Nothing found")
	keepBodies("/api/search")
	_, recorded := site.take()

	p := probetest.New(t, "")
	// declared imports the text, checks that it is refused as it is, and declares its POSTs as a person would.
	declared := func(text string) string {
		t.Helper()
		probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "recording"), []byte(text), 0o600))
		probetest.Must(t, os.Remove(filepath.Join(p.Folder, "probe.yaml")))
		said := p.Expect("import recording -o probe.yaml", 0, "These steps could write")
		written, err := os.ReadFile(filepath.Join(p.Folder, "probe.yaml"))
		probetest.Must(t, err)
		site.mu.Lock()
		for token := range site.tokens {
			if start := token[:20]; strings.Contains(said+string(written), start) {
				t.Errorf("the %s token appears", site.tokens[token])
			}
		}
		site.mu.Unlock()
		if received, _ := site.take(); len(received) > 0 || strings.Contains(said+string(written), "w0rd") {
			t.Errorf("import sent %v, or shows the password", received)
		}
		p.Expect("validate", 2, "this POST could write")
		p.Configure(strings.ReplaceAll(string(written), "method: POST\n", "method: POST\n        read_only: signs in or searches\n"))
		return said
	}

	search := `const search = requests.find(r => r.url().includes("/api/search"));`
	header := func(name string) string {
		return tools.inDevTools(search + fmt.Sprintf(`return search.requestHeaderValue(%q)`, name))
	}
	p.Env = []string{
		"SITE_COOKIE=" + header("Cookie"),
		"SITE_XSRF_TOKEN=" + header("X-XSRF-Token"),
		"SITE_TOKEN=" + strings.TrimPrefix(header("Authorization"), "Bearer "),
	}
	for _, platform := range []string{"unix", "win"} {
		copyAsCurl := fmt.Sprintf(`return Network.NetworkLogView.NetworkLogView.generateCurlCommand(search, %q)`, platform)
		copied := tools.inDevTools(search + copyAsCurl)
		want := "all: " + awkwardText
		if platform == "win" && !strings.Contains(copied, "é") { // for cmd, Chromium itself blanks all but ASCII
			want = strings.Replace(want, "é😀", "   ", 1)
		}
		declared(copied)
		p.Expect("check", 0, "PASS")
		if _, searches := site.take(); !slices.Equal(searches, []string{want}) {
			t.Errorf("copied as cURL for %s, the search is %q, want %q", platform, searches, want)
		}
	}

	p.Env = []string{"SITE_PASSWORD=" + membersPassword}
	said := declared(tools.inDevTools(`let text = ""
		await HAR.Writer.Writer.write({write: async part => { text += part }, close: async () => {}}, ` +
		`requests, {sanitize: false}, new Common.Progress.Progress())
		return text`))
	if !strings.Contains(said, "requests to "+podIPs[0]) || !strings.Contains(said, "asset (") {
		t.Errorf("what was left out is not listed:\n%s", said)
	}
	site.mu.Lock()
	clear(site.tokens)
	site.mu.Unlock()
	p.Expect("check", 0, "PASS")
	received, searches := site.take()
	want := []string{"GET /", "GET /login", "POST /login", "GET /account", "GET /api/token", "POST /api/search"}
	if !slices.Equal(received, want) || !slices.Equal(searches, recorded) {
		t.Errorf("the site received %q with the search %q, want %q with %q", received, searches, want, recorded)
	}
}
