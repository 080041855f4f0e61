package browserstep

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"time"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/pageproxy"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

// Tab is what the steps need of a [chromium.Tab].
type Tab interface {
	WatchCPU() (waited func() time.Duration)
	SetViewport(context.Context, chromium.Viewport) error
	Do(context.Context, chromium.Action) error
	Document() chromium.Document
	Inspect(ctx context.Context, mostHTML int64) (chromium.Snapshot, error)
	TakeErrors() []string
	Exceptions() []chromium.Exception
	Freeze(context.Context) error
	Picture(context.Context) (chromium.Picture, error)
	Cookies(context.Context) ([]chromium.Cookie, error)
	SetCookie(context.Context, chromium.Cookie) error
	Examine(ctx context.Context, disconnect func()) (chromium.Condition, error)
	Close()
}

// Opener gives a tab whose only network is the proxy.
type Opener func(context.Context, chromium.Proxy) (Tab, error)

// Session is the browser of one run. Its page stays open from one browser step to the next.
type Session struct {
	// IsUsual reports a trouble that passing runs have too. It must be set before the first step.
	IsUsual func(report.PageEvent) bool

	tab   Tab
	proxy *pageproxy.Proxy
	jar   *sharedJar
	// home is the origin that a step has last opened by its url.
	home guard.Origin
	// visit is that of the latest browser step.
	visit *Visit
	// logged counts the requests that earlier steps have reported.
	logged   int
	isFrozen bool
}

// Open waits for a browser. The caller must close the session.
func Open(ctx context.Context, open Opener) (*Session, error) {
	proxy, err := pageproxy.Listen(ctx)
	if err != nil {
		return nil, err
	}
	tab, err := open(ctx, chromium.Proxy{
		Port: proxy.Port(), User: pageproxy.User, Password: proxy.Password(), SignInURL: pageproxy.SignInURL,
	})
	if err != nil {
		proxy.Close()
		return nil, err
	}
	s := &Session{tab: tab, proxy: proxy, jar: &sharedJar{CookieJar: newJar()}}
	if !proxy.HasSignedIn() {
		s.Close()
		return nil, fmt.Errorf("%w: it does not use probe's proxy; look for a policy that sets another", chromium.ErrTrouble)
	}
	return s, nil
}

// Join makes this the browser of a run, before its first step.
func (s *Session) Join(r *step.Run) {
	r.Browser = s
	r.Jar = s.jar
	r.Scope.Cookies = map[string]string{}
}

// Disconnect takes the page's network away. It returns when nothing more can be sent.
func (s *Session) Disconnect() { s.proxy.Close() }

// Close gives the browser back.
func (s *Session) Close() {
	s.Disconnect()
	s.tab.Close()
}

func sessionOf(r *step.Run) *Session {
	s, _ := r.Browser.(*Session)
	return s
}

// sharedJar is the jar of the run's HTTP requests. It remembers what the browser has not been told yet.
type sharedJar struct {
	http.CookieJar
	untold []chromium.Cookie
}

func newJar() http.CookieJar {
	jar, _ := cookiejar.New(nil) // never fails
	return jar
}

func (j *sharedJar) SetCookies(u *url.URL, cookies []*http.Cookie) {
	j.CookieJar.SetCookies(u, cookies)
	for _, c := range cookies {
		j.untold = append(j.untold, chromium.Cookie{Cookie: c, From: u})
	}
}

// giveCookies tells the browser of the cookies that HTTP requests have got.
func (s *Session) giveCookies(ctx context.Context) error {
	untold := s.jar.untold
	s.jar.untold = nil
	for _, c := range untold {
		if err := s.tab.SetCookie(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// takeCookies makes the browser's cookies the run's.
func (s *Session) takeCookies(ctx context.Context, r *step.Run) error {
	if err := s.giveCookies(ctx); err != nil {
		return err
	}
	cookies, err := s.tab.Cookies(ctx)
	if err != nil {
		return err
	}
	s.jar.CookieJar = newJar()
	clear(r.Scope.Cookies)
	for _, c := range cookies {
		line := fmt.Sprintf("%s=%s; Path=%s; Domain=%s", c.Name, c.Value, c.Path, c.Domain)
		if c.Secure {
			line += "; Secure"
		}
		httpstep.KeepCookies(r, &http.Response{Header: http.Header{"Set-Cookie": {line}}, Request: &http.Request{URL: c.From}})
	}
	s.jar.untold = nil
	return nil
}
