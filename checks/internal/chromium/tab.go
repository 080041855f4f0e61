package chromium

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
)

// pageScript runs in every frame, in a world of its own that the page's scripts cannot see or change.
//
//go:embed page.js
var pageScript string

const worldName = "probe"

// Proxy is a tab's only network. It is on 127.0.0.1.
type Proxy struct {
	Port           int
	User, Password string
	// SignInURL is answered by the proxy itself, with 204.
	SignInURL string
}

// Tab is a page in a browser context of its own. One goroutine may act on it, while another handles its cookies.
type Tab struct {
	session   session
	context   cdp.BrowserContextID
	mainFrame cdp.FrameID
	proxy     Proxy
	userAgent string
	// group is the id of the browser's process group.
	group    int
	giveBack func(isSound bool)
	// crashed ends when the page's process does.
	crashed context.Context
	crash   context.CancelFunc

	mu sync.Mutex
	state
}

func openTab(ctx context.Context, p *process, proxy Proxy) (*Tab, error) {
	patience := 2 * patience
	if p.runs == 1 {
		patience = startPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t := &Tab{session: p.root(), proxy: proxy, userAgent: p.userAgent, group: p.command.Process.Pid}
	t.changed = make(chan struct{})
	t.crashed, t.crash = context.WithCancel(context.Background())
	err := t.create(ctx)
	if err == nil {
		p.listen(t.handle)
		err = t.prepare(ctx)
	}
	switch {
	case err == nil:
		return t, nil
	case errors.Is(err, ErrTrouble):
		return nil, err
	case ctx.Err() != nil:
		return nil, errHung
	}
	return nil, troublef("it cannot open a tab: %w", err)
}

func (t *Tab) create(ctx context.Context) error {
	root := t.session.root()
	created, err := call(ctx, root, target.CreateBrowserContext, target.CreateBrowserContextParams{
		ProxyServer: fmt.Sprintf("http://%s:%d", proxyHost, t.proxy.Port), ProxyBypassList: noBypass,
	})
	if err != nil {
		return err
	}
	t.context = created.BrowserContextID
	opened, err := call(ctx, root, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", BrowserContextID: t.context})
	if err != nil {
		return err
	}
	t.mainFrame = cdp.FrameID(opened.TargetID)
	attached, err := call(ctx, root, target.AttachToTarget, target.AttachToTargetParams{TargetID: opened.TargetID, Flatten: new(true)})
	t.session.id = attached.SessionID
	return err
}

// prepare has the browser sign in to the proxy. It remembers the password for all of the context, workers included.
func (t *Tab) prepare(ctx context.Context) error {
	s := t.session
	return errors.Join(
		do(ctx, s.root(), browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
			Behavior: browser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: t.context,
		}),
		do(ctx, s, page.Enable, page.EnableParams{}),
		do(ctx, s, runtime.Enable, cdp.Empty{}),
		do(ctx, s, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
			Source: pageScript, WorldName: worldName,
		}),
		do(ctx, s, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}),
		do(ctx, s, fetch.Enable, fetch.EnableParams{HandleAuthRequests: new(true)}),
		do(ctx, s, page.Navigate, page.NavigateParams{URL: t.proxy.SignInURL}),
		do(ctx, s, fetch.Disable, cdp.Empty{}),
	)
}

// Condition is what a page that has failed is doing.
type Condition int

// The conditions of a page in a sound browser.
const (
	Idle Condition = iota
	// Waiting is for a server, so that the page answers nothing meanwhile.
	Waiting
	// Busy is with a script that does not end.
	Busy
)

// Examine tells a page's own faults from the browser's, which are its error. If the page does not answer, it calls
// disconnect, which must end the page's requests.
func (t *Tab) Examine(ctx context.Context, disconnect func()) (Condition, error) {
	answers := func(limit time.Duration, ask func(context.Context) error) bool {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		defer context.AfterFunc(t.crashed, cancel)()
		_ = ask(ctx) // a refusal is an answer too
		return ctx.Err() == nil
	}
	inTurn := func(ctx context.Context) error {
		return do(ctx, t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"})
	}
	// This is one of the few commands that interrupt a script.
	outOfTurn := func(ctx context.Context) error { return do(ctx, t.session, performance.GetMetrics, cdp.Empty{}) }

	condition, isAlive := Idle, answers(time.Second/2, inTurn)
	if !isAlive {
		disconnect()
		condition, isAlive = Waiting, answers(time.Second, inTurn)
	}
	if !isAlive {
		isAlive = answers(patience, outOfTurn)
		if !answers(time.Second/2, inTurn) {
			condition = Busy
		}
	}
	switch {
	case t.session.isLost():
		return condition, errCrashed
	case t.crashed.Err() != nil:
		return condition, errPageCrashed
	case !isAlive:
		t.crash() // so that the browser is replaced
		return condition, errHung
	}
	return condition, nil
}

// Close removes all that the run has stored, and gives the browser back.
func (t *Tab) Close() {
	ctx, cancel := context.WithTimeout(t.crashed, patience)
	defer cancel()
	t.session.listen(nil)
	err := do(ctx, t.session.root(), target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: t.context})
	t.crash()
	t.giveBack(err == nil)
}
