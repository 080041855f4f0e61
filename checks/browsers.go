package checks

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/pageproxy"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step/browserstep"
)

// ErrBrowser is returned, wrapped, in place of a result for a run whose browser is missing, has crashed or hangs, or
// that has waited too long for a free one.
var ErrBrowser = report.ErrBrowser

var errBrowserAtPod = errors.New("a journey with a browser step is never run at a pod")

// BrowserOptions say how browsers are started. The zero value is ready to use.
type BrowserOptions struct {
	// Path defaults to a Chromium or Chrome on PATH.
	Path string
	// MaxConcurrent is how many runs may have a browser at once. The default is 2.
	MaxConcurrent int
	// NoSandbox turns the browser's sandbox off. As root it is always off.
	NoSandbox bool
	// Headed shows the browser's window.
	Headed bool
}

// Find returns nil if there is a browser to start. It starts none.
func (o BrowserOptions) Find() error {
	_, err := chromium.Find(o.Path)
	return err
}

// Browsers lends browsers to runs. It starts the first when a run needs it, and is safe for concurrent use.
type Browsers struct {
	pool *chromium.Pool
	open browserstep.Opener

	mu sync.Mutex
	// troubles counts the runs in a row that the browser has spoiled, and latest is the last of their errors.
	troubles int
	latest   error
}

// NewBrowsers returns browsers that the caller must close.
func NewBrowsers(o BrowserOptions) *Browsers {
	const usualMost = 2
	pool := chromium.NewPool(chromium.Options{
		Path: o.Path, Most: cmp.Or(max(o.MaxConcurrent, 0), usualMost), NoSandbox: o.NoSandbox, Headed: o.Headed,
		TrustedKey: pageproxy.KeyDigest,
	})
	open := func(ctx context.Context, proxy chromium.Proxy) (browserstep.Tab, error) { return pool.Open(ctx, proxy) }
	return &Browsers{pool: pool, open: open}
}

// Close stops the browsers. One that has a run is stopped when that run ends.
func (b *Browsers) Close() { b.pool.Close() }

// Trouble returns the latest error, if the browser has spoiled each of the last three runs.
func (b *Browsers) Trouble() error {
	const lasting = 3
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.troubles < lasting {
		return nil
	}
	return b.latest
}

// note takes the error that a run has ended with, or nil.
func (b *Browsers) note(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if errors.Is(err, ErrBrowser) {
		b.troubles++
		b.latest = err
	} else if err == nil {
		b.troubles = 0
	}
}

// lentBrowser is the browser of one run. Its methods do nothing if it is nil.
type lentBrowser struct {
	*browserstep.Session
	from  *Browsers
	isOwn bool
	err   error
}

// openBrowser comes before the run's clock starts, so that neither the wait nor the start is taken for the site's time.
func (j *Journey) openBrowser(ctx context.Context, from *Browsers) (*lentBrowser, error) {
	if !j.Browses() {
		return nil, nil
	}
	lent := &lentBrowser{from: from, isOwn: from == nil}
	if lent.isOwn {
		lent.from = NewBrowsers(BrowserOptions{})
	}
	lent.Session, lent.err = browserstep.Open(ctx, lent.from.open)
	if lent.err != nil {
		lent.close()
		return nil, lent.err
	}
	return lent, nil
}

func (l *lentBrowser) noteError(err error) {
	if l != nil {
		l.err = err
	}
}

func (l *lentBrowser) close() {
	if l == nil {
		return
	}
	if l.Session != nil {
		l.Close()
	}
	l.from.note(l.err)
	if l.isOwn {
		l.from.Close()
	}
}
