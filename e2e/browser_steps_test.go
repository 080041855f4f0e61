//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/probe/probe/internal/testkit/probetest"
)

// site serves testdata/pages, and notes all that could write.
type site struct {
	*httptest.Server
	*http.ServeMux
	mu     sync.Mutex
	writes []string
}

func newSite(t *testing.T, secure bool) *site {
	t.Helper()
	s := &site{ServeMux: http.NewServeMux()}
	s.Handle("/", http.FileServer(http.Dir("testdata/pages")))
	s.page("/blank", "<p>Nothing here")
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			s.noteWrite(r.Method + " " + r.URL.Path)
		}
		s.ServeHTTP(w, r)
	}))
	if secure {
		s.EnableHTTP2 = true
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

func (s *site) page(path, html string) {
	s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, html)
	})
}

func (s *site) noteWrite(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes = append(s.writes, what)
}

func (s *site) wantWrites(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.writes, want) {
		t.Errorf("the site got the writes %q, want %q", s.writes, want)
	}
}

// checkConfig runs probe check, and returns what it printed.
func checkConfig(t *testing.T, wantCode int, config string, args ...string) string {
	t.Helper()
	path := writeFile(t, filepath.Join(t.TempDir(), "probe.yaml"), config)
	command := exec.CommandContext(t.Context(), "probe", append([]string{"check", "--config", path}, args...)...)
	output, _ := command.CombinedOutput()
	t.Logf("probe check:\n%s", output)
	if code := command.ProcessState.ExitCode(); code != wantCode {
		t.Errorf("probe check exited with %d, want %d", code, wantCode)
	}
	return string(output)
}

func wantPrinted(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("probe did not print %q", text)
		}
	}
}

func TestBrowserStepBlocksEveryWayToWrite(t *testing.T) {
	for _, secure := range []bool{false, true} {
		t.Run(fmt.Sprint("TLS ", secure), func(t *testing.T) {
			s := newSite(t, secure)
			s.HandleFunc("/channels", func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Security-Policy", "img-src 'none'; report-uri /w/csp")
				http.ServeFile(w, r, "testdata/pages/channels.html")
			})
			s.HandleFunc("/script", func(w http.ResponseWriter, r *http.Request) {
				script, _ := url.PathUnescape(r.URL.RawQuery)
				w.Header().Set("Content-Type", "text/javascript")
				_, _ = io.WriteString(w, script)
			})
			s.HandleFunc("/w/socket", func(w http.ResponseWriter, r *http.Request) {
				socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
				if err != nil {
					return
				}
				defer func() { _ = socket.Close() }()
				_ = socket.WriteMessage(websocket.TextMessage, []byte("hello"))
				if _, _, err := socket.ReadMessage(); err == nil {
					s.noteWrite("a message")
				}
			})
			s.page("/left", `<body><script>setTimeout(() => document.body.append("Left it"), 1500)</script>`)

			output := checkConfig(t, 0, `journeys:
  - name: channels
    base_url: `+s.URL+`
    tls: {insecure: true}
    timeout: 60s
    steps:
      - browser:
          url: /channels
          do: [{click: {role: button}}, {see: "Tried them all, and heard hello"}, {goto: /left}, {see: Left it}]
`)

			s.wantWrites(t)
			// Each was really tried, since the proxy has seen it.
			channels := "fetch xhr beacon form popup ping csp worker shared-worker service-worker socket later hide-fetch hide-beacon"
			for channel := range strings.FieldsSeq(channels) {
				wantPrinted(t, output, s.URL+"/w/"+channel+": it")
			}
		})
	}
}

func TestBrowserStepHasNoWayAroundItsProxy(t *testing.T) {
	// WebRTC does not even try without a default route on a device other than loopback. This one stays in the namespace.
	mustRun(t, "ip", "link", "add", "near", "type", "veth", "peer", "name", "far")
	defer mustRun(t, "ip", "link", "del", "near")
	for _, change := range []string{"addr add 10.245.0.1/24 dev near", "link set near up", "link set far up", "route add default dev near"} {
		mustRun(t, "ip", strings.Fields(change)...)
	}
	s := newSite(t, false)
	port := fmt.Sprint(freePort())
	var reached atomic.Int32
	stream, err := net.Listen("tcp", ":"+port)
	probetest.Must(t, err)
	defer func() { _ = stream.Close() }()
	go func() {
		for conn, err := stream.Accept(); err == nil; conn, err = stream.Accept() {
			reached.Add(1)
			_ = conn.Close()
		}
	}()
	packets, err := net.ListenPacket("udp", ":"+port)
	probetest.Must(t, err)
	defer func() { _ = packets.Close() }()
	go func() {
		if _, _, err := packets.ReadFrom(make([]byte, 1500)); err == nil {
			reached.Add(1000)
		}
	}()

	output := checkConfig(t, 0, `journeys:
  - {name: detours, timeout: 60s, steps: [{browser: {url: "`+s.URL+`/detours.html?port=`+port+`", do: [{see: Tried them all}]}}]}
`)

	if n := reached.Load(); n > 0 {
		t.Errorf("the page got past the proxy with %d connections, and %d packets", n%1000, n/1000)
	}
	wantPrinted(t, output, "blocked GET http://127.0.0.1:"+port+"/read", "allow_origins:\n", "- https://localhost:"+port)
	if strings.Contains(output, "google") {
		t.Error("the browser's own traffic is listed as the page's")
	}
}

func TestBrowserStepSendsADroppedPostOnce(t *testing.T) {
	s := newSite(t, false)
	s.page("/pay", `<button onclick="fetch('/search', {method: 'POST', body: 'x'})">Go</button>`)
	s.HandleFunc("POST /search", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })

	output := checkConfig(t, 1, `journeys:
  - name: dropped
    base_url: `+s.URL+`
    timeout: 60s
    steps:
      - browser:
          url: /pay
          do: [{click: button}, {see: Found}]
          requests: [{url: /search, read_only: searches}]
`)

	s.wantWrites(t, "POST /search")
	wantPrinted(t, output, "the server closed the connection")
}

func TestBrowserStepWalksACheckoutAndPlacesNoOrder(t *testing.T) {
	s := newSite(t, true)
	var items atomic.Int32
	signedIn := func(answer func(*http.Request) string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			user, _, _ := r.BasicAuth()
			if cookies := r.Header.Get("Cookie"); user != "staff" || !strings.Contains(cookies, "sid=session-4711") ||
				!strings.Contains(cookies, "region=eu") {
				http.Error(w, "who are you, "+cookies, http.StatusUnauthorized)
				return
			}
			_, _ = io.WriteString(w, answer(r))
		}
	}
	s.HandleFunc("/region", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "region=eu; HttpOnly")
		_, _ = io.WriteString(w, `{"button": "Add to cart"}`)
	})
	s.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("password") == "open-sesame-1" {
			w.Header().Set("Set-Cookie", "sid=session-4711; HttpOnly; Secure")
		}
		http.Redirect(w, r, "/shop.html", http.StatusSeeOther)
	})
	s.Handle("POST /cart", signedIn(func(*http.Request) string { return fmt.Sprintf(`{"items": %d}`, items.Add(1)) }))
	s.Handle("DELETE /cart", signedIn(func(*http.Request) string { items.Store(0); return `{"items": 0}` }))
	s.Handle("POST /quote", signedIn(func(r *http.Request) string {
		return fmt.Sprintf(`{"total": 12, "dry_run": %t}`, r.Header.Get("X-Dry-Run") == "true")
	}))
	s.Handle("GET /quotes", signedIn(func(*http.Request) string { return `{"quotes": []}` }))
	s.Handle("GET /echo", signedIn(func(r *http.Request) string { return r.URL.RawQuery + " " + r.Header.Get("Cookie") }))

	output := checkConfig(t, 0, `safety: {allow_undo: true}
journeys:
  - name: checkout
    base_url: https://shop.example.com
    resolve: {shop.example.com: "`+s.Listener.Addr().String()+`"}
    tls: {insecure: true}
    auth: {basic: {user: staff, password: staff-only-2}}
    timeout: 60s
    steps:
      - {url: /region, capture: {button: json.button}}
      - name: sign in
        browser:
          url: /login.html
          do: [{fill: {label: Password, value: open-sesame-1}}, {press: Enter}]
          requests: [{url: /login, read_only: opens a session}]
        expect: page.title == "Mug"
      - name: buy
        browser:
          do: [{click: {role: button, name: "{{ vars.button }}"}}, {see: Total 12}, {click: "#pay"}]
          requests:
            - {url: /cart, undone_by: empty}
            - url: /quote
              dry_run:
                header: {X-Dry-Run: "true"}
                proof: json.dry_run == true
                verify: {url: /quotes, expect: size(json.quotes) == 0}
            - {url: /orders, stop: true, expect: json.total == 12}
        expect: ["size(page.errors) == 0", "size(page.failed) == 0", "size(page.blocked) == 0", page.lcp > duration("0s"), page.cls < 1]
        capture: {total: html.text("#total")}
      - {url: "/echo?{{ vars.total }}", expect: ['body.contains("Total+12")', 'body.contains("theme=dark")']}
    cleanup:
      - {name: empty, method: DELETE, url: /cart, proof: json.items == 0}
`, "--verbose")

	s.wantWrites(t, "POST /login", "POST /cart", "POST /quote", "DELETE /cart")
	wantPrinted(t, output, "buy (POST /orders) (stopped, not sent)", "- https://analytics.example.com")
	for _, secret := range []string{"open-sesame-1", "session-4711", "staff-only-2"} {
		if strings.Contains(output, secret) {
			t.Errorf("probe printed the secret %s", secret)
		}
	}
}

func TestBrowserStepWaitsForEachElement(t *testing.T) {
	s, payments := newSite(t, false), newSite(t, true)
	journey := func(viewport, width string) string {
		return `
  - name: ` + viewport + `
    base_url: ` + s.URL + `
    allow_origins: [https://pay.example.com]
    resolve: {pay.example.com: "` + payments.Listener.Addr().String() + `"}
    tls: {insecure: true}
    timeout: 60s
    steps:
      - browser:
          url: /controls.html?frame=https://pay.example.com/card.html
          viewport: ` + viewport + `
          do:
            - see: {role: heading, name: checkout}
            - fill: {label: Email, value: zoë@example.com}
            - fill: {label: Day, value: "2027-01-31"}
            - fill: {label: Search, value: mug}
            - press: Enter
            - check: {label: I agree}
            - check: {text: I agree}
            - hover: {text: Menu}
            - select: {label: Country, value: France}
            - click: {role: button, name: Continue}
            - click: {test_id: slide}
            - click: {text: In the shadow}
            - fill: {label: Card number, value: "4242"}
            - click: {role: button, name: Use this card}
            - see: "[card 4242]"
            - see: "[width ` + width + `][email zoë@example.com][day 2027-01-31][searched mug][terms true][hovered][country fr]"
        expect: html.text("#said").split("fr]")[1] == "[continued][slid finished][shadow true][card 4242]"`
	}

	checkConfig(t, 0, "journeys:"+journey("desktop", "1280 false")+journey("phone", "390 true"))
}

func TestBrowserStepSaysWhatWasThereInstead(t *testing.T) {
	s := newSite(t, false)
	s.page("/broken", `<script src="/app.js"></script><script src="/gone.js"></script><p>Loading`)
	s.page("/app.js", "window.boot(;")
	s.page("/spinning", "<p>Ready<script>setTimeout(() => { for (;;); }, 50)</script>")
	s.page("/stuck", `<button onclick="x = new XMLHttpRequest(); x.open('GET', '/slow?2', false); x.send()">Go</button>`)
	s.page("/link", `<a href="/gone">On</a> <a href="https://elsewhere.example.com/">Away</a>`)
	s.HandleFunc("/slow", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	const controls = "url: /controls.html, do: "
	var config, wanted []string
	for _, c := range []struct{ browser, message string }{
		{controls + "[{click: {role: button, name: Pay}}]", `there is none; the page has button "Continue", button "Continue shopping"`},
		{controls + "[{click: {text: Sold out}}]", "it is disabled"},
		{controls + "[{click: {text: Secret}}]", "it is there, but hidden"},
		{controls + "[{click: {text: Twin}}]", "2 elements match"},
		{controls + "[{click: {text: Beneath}}]", "it is covered by div#banner"},
		{controls + `[{click: "a:::b"}]`, "this is not a CSS selector"},
		{"url: /broken, do: [{see: Welcome}]", "app.js:1 threw SyntaxError: Unexpected token ';'; GET " + s.URL + "/gone.js answered 404"},
		{"url: /blank, requests: [{url: /buy, stop: true}]", "the page did not send POST " + s.URL + "/buy"},
		{"url: /spinning, do: [{see: Done}]", "a script keeps the page from answering"},
		{"url: /link, do: [{click: {text: \"On\"}}, {see: x}]", "status is 404 Not Found, expected 2xx"},
		{"url: /link, do: [{click: {text: Away}}]", "went on to GET https://elsewhere.example.com/, which was blocked"},
		{"url: /slow", "finish loading within the journey's timeout of 8s; GET " + s.URL + "/slow has no answer yet"},
		{"url: /stuck, do: [{click: button}]", "the page did not answer; GET " + s.URL + "/slow has no answer yet"},
		{fmt.Sprintf("url: \"http://127.0.0.1:%d/\"", freePort()), "connection refused"},
	} {
		config = append(config, fmt.Sprintf("{name: j%d, base_url: %q, timeout: 8s, steps: [{browser: {%s}}]}", len(config), s.URL, c.browser))
		wanted = append(wanted, c.message)
	}

	output := checkConfig(t, 1, "browser: {max_concurrent: 3}\njourneys: ["+strings.Join(config, ", ")+"]")

	wantPrinted(t, output, append(wanted, fmt.Sprintf("0 passed, %d failed", len(config)))...)
}
