package chromium

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chromedp/cdproto/animation"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/domsnapshot"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

// This file is for a page whose run has failed. Nothing in it runs a script, or changes the document.

// Exception is one that no script has caught. At is when it was first thrown.
type Exception struct {
	Text string
	At   time.Time
}

func (s *state) noteException(text string) {
	const most = 50
	isKnown := slices.ContainsFunc(s.exceptions, func(e Exception) bool { return e.Text == text })
	if !isKnown && len(s.exceptions) < most {
		s.exceptions = append(s.exceptions, Exception{text, time.Now()})
	}
}

// Exceptions returns all that the tab has had, each once.
func (t *Tab) Exceptions() []Exception {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.exceptions)
}

// Freeze stops the page's scripts for good. The browser takes both commands out of turn, so a script that never ends stops too.
func (t *Tab) Freeze(ctx context.Context) error {
	err := do(ctx, t.session, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	if err == nil {
		_, err = post(t.session, runtime.TerminateExecution, cdp.Empty{}, nil)
	}
	return err
}

// Picture is what the screen shows, secrets and all. Before and After say what was where, around the moment of the PNG.
type Picture struct {
	PNG           []byte
	Before, After Layout
}

// Layout has the text and the place of everything in the page, its frames and its shadow roots.
type Layout struct {
	domsnapshot.CaptureSnapshotResult
	Metrics page.GetLayoutMetricsResult
}

// Picture is for a page that is frozen.
func (t *Tab) Picture(ctx context.Context) (p Picture, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.crashed, cancel)()
	if err := do(ctx, t.session, animation.SetPlaybackRate, animation.SetPlaybackRateParams{PlaybackRate: 0}); err != nil {
		return p, err
	}
	before, errBefore := t.layout(ctx)
	shot, errShot := call(ctx, t.session, page.CaptureScreenshot, page.CaptureScreenshotParams{OptimizeForSpeed: new(true)})
	after, errAfter := t.layout(ctx)
	return Picture{shot.Data, before, after}, errors.Join(errBefore, errShot, errAfter)
}

func (t *Tab) layout(ctx context.Context) (l Layout, err error) {
	l.CaptureSnapshotResult, err = call(ctx, t.session, domsnapshot.CaptureSnapshot, domsnapshot.CaptureSnapshotParams{
		ComputedStyles: []string{},
	})
	if err == nil {
		l.Metrics, err = call(ctx, t.session, page.GetLayoutMetrics, cdp.Empty{})
	}
	return l, err
}
