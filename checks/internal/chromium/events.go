package chromium

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

// state is what the browser's events have told of a tab.
type state struct {
	// changed is closed and replaced at each event.
	changed chan struct{}
	// worlds has that of pageScript in each frame.
	worlds   []world
	document Document
	// isLoading is set from the start of a navigation until its page has loaded. askedAt is when the page asked for one.
	isLoading bool
	askedAt   time.Time
	errors    []string
	// exceptions outlasts TakeErrors.
	exceptions []Exception
}

type world struct {
	id    string
	frame cdp.FrameID
}

// Document is what the tab has loaded last.
type Document struct {
	// URL is what was asked for, wherever scripts have moved the address since.
	URL string
	// IsErrorPage says that the browser shows a page of its own in the document's place.
	IsErrorPage bool
}

// Document returns what the tab has loaded last.
func (t *Tab) Document() Document {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.document
}

// TakeErrors returns the exceptions that no script has caught since the last call.
func (t *Tab) TakeErrors() (thrown []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	thrown, t.errors = t.errors, nil
	return thrown
}

func (t *Tab) handle(m *cdproto.Message) {
	if m.SessionID != t.session.id {
		return
	}
	t.reply(m)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.noteWorlds(m)
	t.noteLoading(m)
	const mostErrors = 50
	if e, is := eventOf(m, runtime.ExceptionThrown); is && len(t.errors) < mostErrors {
		t.errors = append(t.errors, describeException(e.ExceptionDetails))
	}
	if e, is := eventOf(m, runtime.ExceptionThrown); is {
		t.noteException(describeException(e.ExceptionDetails))
	}
	if string(m.Method) == inspector.TargetCrashed.Method {
		t.crash()
	}
	close(t.changed)
	t.changed = make(chan struct{})
}

// reply answers the events that hold the page up. If that fails, so does the next command.
func (t *Tab) reply(m *cdproto.Message) {
	if string(m.Method) == page.JavascriptDialogOpening.Method {
		_, _ = post(t.session, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}, nil)
	}
	if e, is := eventOf(m, fetch.RequestPaused); is {
		_, _ = post(t.session, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID}, nil)
	}
	if e, is := eventOf(m, fetch.AuthRequired); is {
		login := &fetch.AuthChallengeResponse{
			Response: fetch.AuthChallengeResponseResponseProvideCredentials, Username: t.proxy.User, Password: t.proxy.Password,
		}
		params := fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: login}
		_, _ = post(t.session, fetch.ContinueWithAuth, params, nil)
	}
}

func (t *Tab) noteWorlds(m *cdproto.Message) {
	if e, is := eventOf(m, runtime.ExecutionContextCreated); is && e.Context.Name == worldName {
		var about struct{ FrameID cdp.FrameID }
		_ = json.Unmarshal(e.Context.AuxData, &about) // a frame's world always has it
		t.worlds = slices.DeleteFunc(t.worlds, func(w world) bool { return w.frame == about.FrameID })
		t.worlds = append(t.worlds, world{e.Context.UniqueID, about.FrameID})
	}
	if e, is := eventOf(m, runtime.ExecutionContextDestroyed); is {
		t.worlds = slices.DeleteFunc(t.worlds, func(w world) bool { return w.id == e.ExecutionContextUniqueID })
	}
	if string(m.Method) == runtime.ExecutionContextsCleared.Method {
		t.worlds = nil
	}
}

func (t *Tab) noteLoading(m *cdproto.Message) {
	if e, is := eventOf(m, page.FrameRequestedNavigation); is && e.FrameID == t.mainFrame {
		t.askedAt = time.Now()
	}
	if e, is := eventOf(m, page.FrameStartedLoading); is && e.FrameID == t.mainFrame {
		t.isLoading = true
		t.askedAt = time.Time{}
	}
	if e, is := eventOf(m, page.FrameStoppedLoading); is && e.FrameID == t.mainFrame {
		t.isLoading = false
	}
	if e, is := eventOf(m, page.FrameNavigated); is && e.Frame.ID == t.mainFrame {
		t.document = Document{URL: cmp.Or(e.Frame.UnreachableURL, e.Frame.URL), IsErrorPage: e.Frame.UnreachableURL != ""}
	}
}

// describeException writes "app.js:3 threw TypeError: x is not a function".
func describeException(e *runtime.ExceptionDetails) string {
	const longest = 4 << 10 // far more than is shown, so that a secret is still whole when it is looked for
	what := e.Text
	if e.Exception != nil {
		what = cmp.Or(e.Exception.Description, string(e.Exception.Value), what)
	}
	what, _, _ = strings.Cut(what[:min(len(what), longest)], "\n    at ")
	address := e.URL
	if address == "" && e.StackTrace != nil && len(e.StackTrace.CallFrames) > 0 {
		address = e.StackTrace.CallFrames[0].URL
	}
	address, _, _ = strings.Cut(address, "?")
	script := address[strings.LastIndex(address, "/")+1:]
	if script == "" || !strings.HasPrefix(address, "http") {
		return "the page threw " + what
	}
	return fmt.Sprintf("%s:%d threw %s", script, e.LineNumber+1, what)
}

// awaitLoad returns once no navigation is under way.
func (t *Tab) awaitLoad(ctx context.Context) error {
	const startsWithin = time.Second // unless it is none, as with a link to mailto:
	for {
		t.mu.Lock()
		isLoading, changed := t.isLoading, t.changed
		mayStartFor := startsWithin - time.Since(t.askedAt)
		t.mu.Unlock()
		var gaveUp <-chan time.Time
		if !isLoading && mayStartFor <= 0 {
			return nil
		} else if !isLoading {
			gaveUp = time.After(mayStartFor)
		}
		select {
		case <-changed:
		case <-gaveUp:
		case <-t.session.lost:
			return errCrashed
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrStillLoading, ctx.Err())
		}
	}
}
