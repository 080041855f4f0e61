package chromium

import (
	"context"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/runtime"
)

// Snapshot is a page as it stands.
type Snapshot struct {
	URL, Title string
	// HTML is the live document. It is empty if IsTooLarge.
	HTML       string
	IsTooLarge bool
	// LCP is the time to the largest contentful paint, and CLS the cumulative layout shift.
	LCP time.Duration
	CLS float64
}

// Inspect describes the page once it has loaded. mostHTML limits the size of its document.
func (t *Tab) Inspect(ctx context.Context, mostHTML int64) (snapshot Snapshot, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.crashed, cancel)()
	err = t.until(ctx, Action{}, func() (string, error) {
		frames := t.frames()
		if len(frames) == 0 {
			return "no page is open", do(ctx, t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"})
		}
		snapshot, err = evaluate[Snapshot](ctx, t, frames[0], "inspect", fmt.Append(nil, mostHTML))
		return "", err
	})
	return snapshot, err
}
