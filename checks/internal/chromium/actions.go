package chromium

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp/kb"
)

// Verb is a kind of action.
type Verb string

// The verbs.
const (
	Goto   Verb = "goto"
	Click  Verb = "click"
	Fill   Verb = "fill"
	Select Verb = "select"
	Check  Verb = "check"
	Hover  Verb = "hover"
	Press  Verb = "press"
	See    Verb = "see"
)

// Action is one thing that a person does. Value is the URL, the text, the option or the key.
type Action struct {
	Verb   Verb    `json:"verb"`
	Target Locator `json:"target"`
	Value  string  `json:"value"`
}

func (a Action) encoded() []byte {
	encoded, _ := json.Marshal(a) // it is all text
	return encoded
}

// ErrStillLoading is wrapped by the error of an action whose time ran out while a page was loading.
var ErrStillLoading = errors.New("the page did not finish loading")

// NotOpenedError is the browser's word for why it did not open a URL, such as ERR_TOO_MANY_REDIRECTS.
type NotOpenedError string

func (e NotOpenedError) Error() string { return "the browser did not open the page: " + string(e) }

// Do waits until the action can be taken, takes it once, and waits for any page that it leads to.
func (t *Tab) Do(ctx context.Context, a Action) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.crashed, cancel)()
	var err error
	switch a.Verb {
	case Goto:
		err = t.open(ctx, a.Value)
	case Press:
		err = t.press(ctx, a.Value)
	case See:
		return t.until(ctx, a, func() (string, error) {
			_, why, err := t.locate(ctx, a)
			return why, err
		})
	default:
		err = t.actOnElement(ctx, a)
	}
	if err != nil {
		return err
	}
	return t.settle(ctx)
}

// settle lets the page handle what it has been given, so that a navigation which follows is known of.
func (t *Tab) settle(ctx context.Context) error {
	if frames := t.frames(); len(frames) > 0 {
		if _, err := evaluate[bool](ctx, t, frames[0], "idle", nil); errors.Is(err, ErrTrouble) {
			return err
		}
	}
	return t.awaitLoad(ctx)
}

func (t *Tab) open(ctx context.Context, address string) error {
	opened, err := call(ctx, t.session, page.Navigate, page.NavigateParams{URL: address})
	why := strings.TrimPrefix(opened.ErrorText, "net::")
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrStillLoading, err)
	case err != nil:
		return err
	case strings.Contains(why, "PROXY") || strings.Contains(why, "TUNNEL") || strings.HasPrefix(why, "ERR_CERT") ||
		why == "ERR_NETWORK_CHANGED" || why == "ERR_INSUFFICIENT_RESOURCES" || why == "ERR_BLOCKED_BY_ADMINISTRATOR":
		return troublef("it did not get as far as probe's proxy: %s", why)
	case why == "" || why == "ERR_HTTP_RESPONSE_CODE_FAILURE" || why == "ERR_INVALID_AUTH_CREDENTIALS": // the status says more
		return nil
	}
	return NotOpenedError(why)
}

func (t *Tab) actOnElement(ctx context.Context, a Action) error {
	var w world
	var at point
	var state readiness
	err := t.until(ctx, a, func() (why string, err error) {
		if w, why, err = t.locate(ctx, a); why != "" || err != nil {
			return why, err
		}
		if state, err = evaluate[readiness](ctx, t, w, "prepare", a.encoded()); state.Why != "" || err != nil {
			return state.Why, err
		}
		if !state.IsDone && a.Verb != Fill {
			at, why, err = t.pointOf(ctx, w)
		}
		return why, err
	})
	switch {
	case err != nil || state.IsDone:
		return err
	case a.Verb == Fill && a.Value == "":
		return t.press(ctx, "Delete")
	case a.Verb == Fill:
		return do(ctx, t.session, input.InsertText, input.InsertTextParams{Text: a.Value})
	}
	if err := t.point(ctx, at, a.Verb != Hover); err != nil || a.Verb != Check {
		return err
	}
	return t.until(ctx, a, func() (string, error) {
		why, err := evaluate[string](ctx, t, w, "whyUnchecked", nil)
		if errors.Is(err, errMovedOn) {
			return "", nil // the click has led to another page
		}
		return why, err
	})
}

// readiness is what pageScript says of an element. IsDone says that the action needs no mouse or keyboard.
type readiness struct {
	Why    string
	IsDone bool
}

func (t *Tab) point(ctx context.Context, at point, clicks bool) error {
	events := []input.DispatchMouseEventParams{{Type: input.DispatchMouseEventTypeMouseMoved}}
	if clicks {
		events = append(events,
			input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMousePressed, Button: input.MouseButtonLeft, ClickCount: 1},
			input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseReleased, Button: input.MouseButtonLeft, ClickCount: 1})
	}
	for _, event := range events {
		event.X, event.Y = at.X, at.Y
		if err := do(ctx, t.session, input.DispatchMouseEvent, event); err != nil {
			return err
		}
	}
	return nil
}

func keys() map[string]string {
	return map[string]string{
		"Enter": kb.Enter, "Tab": kb.Tab, "Escape": kb.Escape, "Space": " ", "Backspace": kb.Backspace, "Delete": kb.Delete,
		"ArrowUp": kb.ArrowUp, "ArrowDown": kb.ArrowDown, "ArrowLeft": kb.ArrowLeft, "ArrowRight": kb.ArrowRight,
		"Home": kb.Home, "End": kb.End, "PageUp": kb.PageUp, "PageDown": kb.PageDown,
	}
}

// KeyNames lists the keys that can be pressed.
func KeyNames() []string { return slices.Sorted(maps.Keys(keys())) }

func (t *Tab) press(ctx context.Context, name string) error {
	events := kb.Encode([]rune(keys()[name])[0])
	for i, event := range events {
		if event.Type == input.DispatchKeyEventTypeChar {
			continue
		}
		// If the text comes with the key, a page that cancels the key cancels the text too.
		if i+1 < len(events) && events[i+1].Type == input.DispatchKeyEventTypeChar {
			event.Text = events[i+1].Text
		}
		if err := do(ctx, t.session, input.DispatchKeyEvent, *event); err != nil {
			return err
		}
	}
	return nil
}
