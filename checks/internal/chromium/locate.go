package chromium

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"
)

// Locator says which element is meant. It has one of CSS, Role, Label, Text and TestID. Name goes with Role.
type Locator struct {
	CSS    string `json:"css"`
	Role   string `json:"role"`
	Name   string `json:"name"`
	Label  string `json:"label"`
	Text   string `json:"text"`
	TestID string `json:"testID"`
}

// Miss is the error of an action whose element was not ready when the time ran out.
type Miss struct {
	// Why says what was there instead. PageText is the start of what the page shows, if there was no such element at all.
	Why, PageText string
}

func (m *Miss) Error() string { return m.Why }

// ErrBadSelector is the error of a CSS selector that the browser cannot read.
var ErrBadSelector = errors.New("this is not a CSS selector; for a text, write {text: …}")

// errMovedOn is the error of a script whose document has been replaced.
var errMovedOn = errors.New("the page kept changing")

// errCannotSearch is wrapped by an exception of pageScript. That the element was not found then says nothing of the site.
var errCannotSearch = errors.New("probe's script cannot search this page")

func isRefusal(err error) bool {
	_, is := errors.AsType[*cdproto.Error](err)
	return is
}

// evaluate calls a function of pageScript.
func evaluate[R any](ctx context.Context, t *Tab, w world, function string, argument []byte) (result R, err error) {
	reply, err := call(ctx, t.session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: fmt.Sprintf("probe.%s(%s)", function, argument), UniqueContextID: w.id,
		ReturnByValue: new(true), AwaitPromise: new(true),
	})
	switch {
	case isRefusal(err):
		return result, errMovedOn
	case err == nil && reply.ExceptionDetails != nil:
		return result, fmt.Errorf("%w: %s", errCannotSearch, describeException(reply.ExceptionDetails))
	case err == nil:
		err = json.Unmarshal(reply.Result.Value, &result)
	}
	return result, err
}

// frames returns the world of each frame, with the main one first.
func (t *Tab) frames() []world {
	t.mu.Lock()
	defer t.mu.Unlock()
	main := slices.IndexFunc(t.worlds, func(w world) bool { return w.frame == t.mainFrame })
	if main < 0 {
		return nil
	}
	return slices.Concat(t.worlds[main:main+1], t.worlds[:main], t.worlds[main+1:])
}

// matches counts the elements of one frame that fit a locator. Exact and Partial are visible.
type matches struct {
	Exact, Partial, Hidden int
	IsBadSelector          bool
}

// until repeats an attempt, which returns why it could not be made, until that is empty.
func (t *Tab) until(ctx context.Context, a Action, attempt func() (why string, err error)) error {
	const shortestPause, longestPause = 10 * time.Millisecond, 150 * time.Millisecond
	lastWhy := "the page did not answer"
	var ownFault error
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		if err := t.awaitLoad(ctx); err != nil {
			return err
		}
		why, err := attempt()
		switch {
		case errors.Is(err, errCannotSearch):
			ownFault = troublef("%w", err)
		case errors.Is(err, errMovedOn) || isRefusal(err):
			lastWhy = errMovedOn.Error()
		case err != nil && ctx.Err() != nil:
		case err != nil || why == "":
			return err
		default:
			lastWhy, ownFault = why, nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if ownFault != nil {
				return ownFault
			}
			return t.explain(ctx, a, lastWhy)
		}
	}
}

const notThere = "there is none"

// locate returns the frame that has the element. An exact match anywhere comes before a partial one.
func (t *Tab) locate(ctx context.Context, a Action) (found world, why string, err error) {
	var all matches
	var exact, partial world
	var unsearched error
	for _, w := range t.frames() {
		m, err := evaluate[matches](ctx, t, w, "count", a.encoded())
		if errors.Is(err, errCannotSearch) {
			unsearched = err
		}
		if errors.Is(err, errMovedOn) || errors.Is(err, errCannotSearch) {
			continue // another frame may have it
		}
		if err != nil {
			return found, "", err
		}
		if m.IsBadSelector {
			return found, "", ErrBadSelector
		}
		if m.Exact > 0 {
			exact = w
		}
		if m.Partial > 0 {
			partial = w
		}
		all = matches{Exact: all.Exact + m.Exact, Partial: all.Partial + m.Partial, Hidden: all.Hidden + m.Hidden}
	}
	count, found := all.Exact, exact
	if count == 0 {
		count, found = all.Partial, partial
	}
	switch {
	case count > 1 && a.Verb != See:
		why = fmt.Sprintf("%d elements match, so say more exactly which one is meant", count)
	case count == 0 && unsearched != nil:
		return found, "", unsearched
	case count == 0 && all.Hidden > 0:
		why = "it is there, but hidden"
	case count == 0:
		why = notThere
	}
	return found, why, nil
}

// explain adds what the page has in the place of an element that it lacks.
func (t *Tab) explain(ctx context.Context, a Action, why string) *Miss {
	const mostOthers = 6
	miss := &Miss{Why: why}
	if why != notThere {
		return miss
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	type surroundings struct {
		Others []string
		Text   string
	}
	var others []string
	for _, w := range t.frames() {
		seen, _ := evaluate[surroundings](ctx, t, w, "survey", a.encoded()) // the miss stands without it
		others = append(others, seen.Others...)
		miss.PageText = strings.TrimSpace(miss.PageText + " " + seen.Text)
	}
	if len(others) > 0 {
		miss.Why += "; the page has " + strings.Join(others[:min(len(others), mostOthers)], ", ")
		miss.PageText = ""
	}
	return miss
}

type point struct{ X, Y float64 }

// pointOf returns the middle of the element that pageScript has made ready, as the tab's mouse counts.
func (t *Tab) pointOf(ctx context.Context, w world) (p point, why string, err error) {
	element, err := call(ctx, t.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "probe.target", UniqueContextID: w.id})
	if err != nil {
		return p, "", err
	}
	boxes, err := call(ctx, t.session, dom.GetContentQuads, dom.GetContentQuadsParams{ObjectID: element.Result.ObjectID})
	if err != nil {
		return p, "", err
	}
	for _, q := range boxes.Quads {
		if q[0] != q[4] && q[1] != q[5] { // opposite corners
			p = point{(q[0] + q[4]) / 2, (q[1] + q[5]) / 2}
			why, err = t.whyFrameIsCovered(ctx, w, p)
			return p, why, err
		}
	}
	return p, "", errMovedOn
}

// whyFrameIsCovered finds what a frame cannot see for itself.
func (t *Tab) whyFrameIsCovered(ctx context.Context, w world, p point) (string, error) {
	frames := t.frames()
	if w.frame == t.mainFrame || len(frames) == 0 {
		return "", nil
	}
	scrolled, err := evaluate[point](ctx, t, frames[0], "scrolled", nil)
	if err != nil {
		return "", err
	}
	hit, err := call(ctx, t.session, dom.GetNodeForLocation, dom.GetNodeForLocationParams{
		X: int64(p.X + scrolled.X), Y: int64(p.Y + scrolled.Y),
	})
	if err == nil && hit.FrameID != w.frame {
		return "its frame is covered", nil
	}
	return "", err
}
