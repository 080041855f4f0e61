package checks

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/step/browserstep"
)

// scriptedPage takes a browser's place. It is a plain HTTP client of the run's proxy, and each click runs its script.
// Real Chromium is in e2e.
type scriptedPage struct {
	t      *testing.T
	script func(*scriptedPage)
	proxy  *url.URL
	client *http.Client
	// ctx is that of the click. The script's paths are resolved against opened.
	ctx    context.Context
	opened *url.URL
	fault  error
	// waited is how long it claims to have had no CPU.
	waited time.Duration
}

// browsersWith returns browsers whose every page has this script.
func browsersWith(t *testing.T, script func(*scriptedPage)) *Browsers {
	return &Browsers{open: func(ctx context.Context, proxy chromium.Proxy) (browserstep.Tab, error) {
		p := &scriptedPage{t: t, script: script, ctx: ctx, opened: &url.URL{}}
		p.proxy = &url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", proxy.Port), User: url.UserPassword(proxy.User, proxy.Password)}
		p.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(p.proxy), TLSClientConfig: trustingTheProxy()}}
		p.send("GET", proxy.SignInURL, "")
		return p, nil
	}}
}

func trustingTheProxy() *tls.Config { return &tls.Config{InsecureSkipVerify: true} }

// send returns the status and the body, or "no answer". headers alternates names and values.
func (p *scriptedPage) send(method, address, body string, headers ...string) string {
	target, _ := p.opened.Parse(address)
	req, _ := http.NewRequestWithContext(p.ctx, method, target.String(), strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res, err := p.client.Do(req)
	if err != nil {
		return "no answer"
	}
	defer func() { _ = res.Body.Close() }()
	answer, _ := io.ReadAll(res.Body)
	return strings.TrimSpace(fmt.Sprint(res.StatusCode, " ", string(answer)))
}

// submit sends a request as a form would, which a stop does not keep waiting.
func (p *scriptedPage) submit(method, address, body string) string {
	return p.send(method, address, body, "Upgrade-Insecure-Requests", "1")
}

func (p *scriptedPage) want(got, start string) {
	p.t.Helper()
	if !strings.HasPrefix(got, start) {
		p.t.Errorf("the page got %q, want %q", got, start)
	}
}

func (p *scriptedPage) dial(path string) *websocket.Conn {
	dialer := websocket.Dialer{Proxy: http.ProxyURL(p.proxy), TLSClientConfig: trustingTheProxy()}
	socket, res, err := dialer.DialContext(p.ctx, "ws://"+p.opened.Host+path, nil)
	if err != nil {
		panic(err) // it ends the run with an error
	}
	_ = res.Body.Close()
	return socket
}

func (p *scriptedPage) Do(ctx context.Context, a chromium.Action) error {
	p.ctx = ctx
	if a.Verb == chromium.Goto {
		p.opened, _ = url.Parse(a.Value)
		p.submit("GET", a.Value, "")
	} else {
		p.script(p)
	}
	return p.fault
}

func (p *scriptedPage) WatchCPU() func() time.Duration {
	return func() time.Duration { return p.waited }
}

func (p *scriptedPage) Document() chromium.Document { return chromium.Document{URL: p.opened.String()} }

func (p *scriptedPage) Inspect(context.Context, int64) (chromium.Snapshot, error) {
	return chromium.Snapshot{URL: p.opened.String()}, nil
}

func (p *scriptedPage) Examine(context.Context, func()) (chromium.Condition, error) {
	return chromium.Idle, nil
}

func (p *scriptedPage) SetViewport(context.Context, chromium.Viewport) error { return nil }
func (p *scriptedPage) TakeErrors() []string                                 { return nil }
func (p *scriptedPage) Cookies(context.Context) ([]chromium.Cookie, error)   { return nil, nil }
func (p *scriptedPage) SetCookie(context.Context, chromium.Cookie) error     { return nil }
func (p *scriptedPage) Exceptions() []chromium.Exception                     { return nil }
func (p *scriptedPage) Freeze(context.Context) error                         { return nil }
func (p *scriptedPage) Close()                                               { p.client.CloseIdleConnections() }

// visit is a browser step that opens / and clicks once.
func visit(requests ...PageRequest) Step {
	click := Action{Verb: "click", Target: Locator{CSS: "button"}}
	return Step{Name: "visit", Protocol: Browser{URL: "/", Do: []Action{click}, Requests: requests}}
}

func runPage(t *testing.T, s *server, step Step, script func(*scriptedPage)) Result {
	t.Helper()
	j := compile(t, Spec{BaseURL: s.url(""), InsecureTLS: true, Steps: []Step{step}})
	return mustRun(t, j, RunOptions{Browsers: browsersWith(t, script)})
}

// wantSeen lists the method and URL of each request that has reached the server, but for the page itself.
func wantSeen(t *testing.T, s *server, want ...string) {
	t.Helper()
	var seen []string
	for _, r := range s.requests() {
		if r.uri != "/" {
			seen = append(seen, r.method+" "+r.uri)
		}
	}
	if fmt.Sprint(seen) != fmt.Sprint(want) {
		t.Errorf("the server saw %q, want %q", seen, want)
	}
}

func (p *scriptedPage) Picture(context.Context) (chromium.Picture, error) {
	return chromium.Picture{}, chromium.ErrTrouble
}
