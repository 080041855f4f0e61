// Package recorder imports an export of Chrome DevTools' Recorder as one journey, with a browser step for each page.
package recorder

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// builder is the state of one Import.
type builder struct {
	draft   *draft.Draft
	journey *draft.Journey
	events  []*event
	// step takes the next action. It is nil before the first page, and after an action that has led to another.
	step *draft.Step
	// at is the address of the open page.
	at draft.URL
	// viewport is waiting for the next step.
	viewport string
	// unproven is a step whose last action has navigated, and which has nothing yet to wait for on the new page.
	unproven *draft.Step
}

// Import converts the recording.
func Import(d *draft.Draft, data []byte) error {
	r, err := read(data)
	if err != nil {
		return err
	}
	forgetTypedTexts(r.events)
	b := &builder{draft: d, journey: &draft.Journey{Name: r.title}, events: condense(r.events)}
	d.Journeys = append(d.Journeys, b.journey)
	for _, e := range b.events {
		b.add(e)
	}
	b.leaveUnproven()
	const manyEvents = 20
	b.journey.Timeout = 30 * time.Second
	if len(b.events) > manyEvents {
		b.journey.Timeout = time.Minute
	}
	if r.timeout > 0 || slices.ContainsFunc(r.events, func(e *event) bool { return e.Timeout > 0 }) {
		b.journey.Notef("the recording's timeouts are for single actions; the journey has one timeout for all of them")
	}
	return nil
}

func (b *builder) add(e *event) {
	switch e.Type {
	case "setViewport":
		b.resize(e)
	case "navigate":
		b.open(e)
	case "click", "doubleClick", "hover", "change", "keyDown", "waitForElement":
		if b.at.Origin == "" {
			b.lose(e, "it comes before the first page is opened")
			return
		}
		b.enterTarget(e)
		b.act(e)
	case "scroll":
		b.journey.Notef("scrolling is left out: an action scrolls to its element, but one that loads only on scrolling is not found")
	case "emulateNetworkConditions":
		b.journey.Notef("the network is not throttled")
	case "close":
		if e.isInMainTarget() {
			b.journey.Notef("closing the tab is left out: each run closes its own")
		} else {
			b.lose(e, "it closes a popup, in which probe cannot act")
		}
	case "waitForExpression":
		b.lose(e, "probe runs no script of yours; write it with see or expect")
	default:
		b.lose(e, "probe has no such action")
	}
	if e.Type != "navigate" && e.isInMainTarget() && b.at.Origin != "" && e.navigates() {
		b.arrive(e)
	}
}

// lose says where the event is, and nothing of what it holds.
func (b *builder) lose(e *event, why string) {
	notes := &b.journey.Notes
	if steps := b.journey.Steps; len(steps) > 0 {
		notes = &steps[len(steps)-1].Notes
	}
	notes.Losef("the recording's step %d (%s) is not carried over: %s", e.number, e.Type, why)
}

func (b *builder) resize(e *event) {
	const smallest, largest = 200, 3999
	width, height := min(max(e.Width, smallest), largest), min(max(e.Height, smallest), largest)
	b.step = nil
	b.viewport = fmt.Sprintf("%.0fx%.0f", width, height)
	if e.IsMobile {
		b.viewport = "phone"
		b.journey.Notef("the recording's device of %.0fx%.0f has become probe's phone", e.Width, e.Height)
	} else if width != e.Width || height != e.Height {
		b.journey.Notef("the viewport has become %s, the nearest that probe allows", b.viewport)
	}
}

// parsePage refuses an address without a scheme, such as about:blank.
func parsePage(address string) (u draft.URL, login *draft.Login, isPage bool) {
	u, login, err := draft.ParseHTTP(address)
	return u, login, err == nil && draft.Scheme(address) != ""
}

func (b *builder) open(e *event) {
	u, login, isPage := parsePage(e.URL)
	switch {
	case !e.isInMainTarget():
		b.lose(e, "it is in another tab")
		return
	case !isPage && (strings.HasPrefix(e.URL, "chrome") || strings.HasPrefix(e.URL, "about:")):
		b.journey.Notef("the recording's step %d is left out: it opens one of the browser's own pages", e.number)
		return
	case !isPage:
		b.lose(e, "its address is not a valid http or https URL")
		return
	}
	b.leaveUnproven()
	b.at = u
	b.step = nil
	s := b.openStep()
	s.URL, s.Login, s.Page.Opens = u, login, true
	if _, fragment, has := strings.Cut(strings.TrimSpace(e.URL), "#"); has && fragment != "" {
		s.Page.Fragment = "#" + fragment
	}
	b.journey.Name = cmp.Or(strings.TrimSpace(b.journey.Name), u.Host())
	address, _ := e.navigation()
	if redirected, _, isPage := parsePage(address); isPage {
		b.at = redirected
		b.allow(redirected)
	}
}

// openStep returns the step for the next action, and starts one if need be.
func (b *builder) openStep() *draft.Step {
	if b.step == nil {
		b.step = &draft.Step{Name: nameOf(b.at), Page: &draft.Page{Viewport: b.viewport}}
		b.step.Method = http.MethodGet
		b.step.URL.Origin = b.at.Origin
		b.viewport = ""
		b.journey.Steps = append(b.journey.Steps, b.step)
	}
	return b.step
}

// nameOf leaves out the ids and tokens of a path.
func nameOf(page draft.URL) string {
	segments := strings.Split(page.Path, "/")
	for i, segment := range segments {
		if draft.LooksRandom(segment) {
			segments[i] = "*"
		}
	}
	return cmp.Or(strings.Join(segments, "/"), "/")
}

func (b *builder) allow(u draft.URL) {
	if u.Origin != b.journey.Steps[0].URL.Origin {
		b.journey.Allow(u.Origin)
	}
}

// enterTarget allows for a frame of another site. The Recorder names one just as it names a popup.
func (b *builder) enterTarget(e *event) {
	if e.isInMainTarget() {
		return
	}
	where := "outside the main page"
	if u, _, isPage := parsePage(e.Target); isPage {
		b.allow(u)
		where = "at " + u.Origin
	}
	b.openStep().Notef("some actions were in a frame or a popup %s; probe finds them in a frame, but cannot act in a popup", where)
}

// arrive ends the step, which then expects the page that the recording came to.
func (b *builder) arrive(e *event) {
	address, _ := e.navigation()
	u, _, isPage := parsePage(address)
	if !isPage {
		b.lose(e, "it waits for another page without saying which; add see for something on that page")
		return
	}
	s := cmp.Or(b.step, b.journey.Steps[len(b.journey.Steps)-1])
	s.RequireMatch("page.url", draft.AddressPattern(u.String(), false))
	b.allow(u)
	b.at = u
	b.step = nil
	b.unproven = s
}

func (b *builder) leaveUnproven() {
	if b.unproven != nil {
		b.unproven.Notef("nothing is awaited on the page that this leads to, so page.url may be read too soon; end with see")
	}
	b.unproven = nil
}
