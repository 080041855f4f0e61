// Package chromium starts browsers that have no network but a proxy, and acts on their pages as a person would.
// It knows nothing of journeys.
package chromium

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks/internal/report"
)

const (
	// A browser is replaced after so many runs or so long, before what it leaks adds up.
	mostRuns    = 100
	longestLife = time.Hour
	// longestIdle is how long a browser waits for another run.
	longestIdle = 5 * time.Minute
	// longestQueue is how long a run waits for a browser.
	longestQueue = 2 * time.Minute
)

// ErrTrouble is wrapped by every error that is the browser's own, and so says nothing about a site.
var ErrTrouble = report.ErrBrowser

var (
	errCrashed     = troublef("it has crashed")
	errPageCrashed = troublef("the page's process has crashed, perhaps for lack of memory")
	errHung        = troublef("it has stopped answering")
	errClosed      = troublef("it is being shut down")
)

func troublef(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrTrouble, fmt.Errorf(format, args...))
}

// Options say how browsers are started.
type Options struct {
	// Path is empty for a browser on PATH.
	Path              string
	Most              int
	NoSandbox, Headed bool
	// TrustedKey gives the digest of the one key that is trusted for every host.
	TrustedKey func() string
}

// Pool lends each run a browser to itself, so that one run's hang cannot spoil another. It starts none before it must.
type Pool struct {
	options Options
	slots   chan struct{}
	// stopping counts the browsers that are being stopped for idleness.
	stopping sync.WaitGroup

	mu       sync.Mutex
	idle     []*process // the latest last
	isClosed bool
}

// NewPool returns a pool that the caller must close.
func NewPool(options Options) *Pool {
	return &Pool{options: options, slots: make(chan struct{}, options.Most)}
}

// Open waits for a free browser, and opens a tab with nothing stored in it. The caller must close the tab.
func (p *Pool) Open(ctx context.Context, proxy Proxy) (*Tab, error) {
	limit := time.NewTimer(longestQueue)
	defer limit.Stop()
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-limit.C:
		return nil, troublef("none was free for %s; raise browser.max_concurrent, or run browser journeys less often", longestQueue)
	}
	tab, err := p.openInAny(ctx, proxy)
	if err != nil {
		<-p.slots
	}
	return tab, err
}

// openInAny passes over a browser that has died or hung since its last run.
func (p *Pool) openInAny(ctx context.Context, proxy Proxy) (*Tab, error) {
	for {
		browser, err := p.take(ctx)
		if err != nil {
			return nil, err
		}
		browser.runs++
		tab, err := openTab(ctx, browser, proxy)
		if err == nil {
			tab.giveBack = func(isSound bool) { p.giveBack(browser, isSound) }
			return tab, nil
		}
		browser.stop()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if browser.runs == 1 {
			return nil, err
		}
	}
}

func (p *Pool) take(ctx context.Context) (*process, error) {
	p.mu.Lock()
	isClosed := p.isClosed
	var browser *process
	if last := len(p.idle) - 1; last >= 0 {
		browser = p.idle[last]
		p.idle = p.idle[:last]
		browser.idleTimer.Stop()
	}
	p.mu.Unlock()
	switch {
	case browser != nil:
		return browser, nil
	case isClosed:
		return nil, errClosed
	}
	return start(ctx, p.options)
}

func (p *Pool) giveBack(browser *process, isSound bool) {
	defer func() { <-p.slots }()
	p.mu.Lock()
	isKept := isSound && !p.isClosed && browser.runs < mostRuns && time.Since(browser.startedAt) < longestLife
	if isKept {
		browser.idleTimer = time.AfterFunc(longestIdle, func() { p.retire(browser) })
		p.idle = append(p.idle, browser)
	}
	p.mu.Unlock()
	if !isKept {
		browser.stop()
	}
}

// retire stops a browser, unless a run has taken it meanwhile.
func (p *Pool) retire(browser *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := slices.Index(p.idle, browser); at >= 0 {
		p.idle = slices.Delete(p.idle, at, at+1)
		p.stopping.Go(browser.stop)
	}
}

// Close stops the idle browsers. One that has a run is stopped when that ends.
func (p *Pool) Close() {
	p.mu.Lock()
	p.isClosed = true
	for _, browser := range p.idle {
		browser.idleTimer.Stop()
		p.stopping.Go(browser.stop)
	}
	p.idle = nil
	p.mu.Unlock()
	p.stopping.Wait()
}
