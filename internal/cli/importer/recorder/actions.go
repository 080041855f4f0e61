package recorder

import (
	"cmp"
	"slices"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
)

func (b *builder) act(e *event) {
	switch {
	case e.Type == "keyDown":
		b.press(e)
	case e.Type == "waitForElement":
		b.await(e)
	case e.Type == "hover":
		b.onElement(e, "hover", nil)
	case e.Type == "change":
		b.change(e)
	case !e.isPlainClick():
		b.lose(e, "probe clicks only with the main button")
	default:
		b.click(e)
	}
}

func (b *builder) click(e *event) {
	if !b.onElement(e, "click", nil) {
		return
	}
	if e.Type == "doubleClick" {
		b.lose(e, "probe clicks once")
	}
	if e.isChord {
		b.lose(e, "probe clicks with no key held")
	}
}

func (b *builder) do(action *config.Tree) {
	page := b.openStep().Page
	page.Do = append(page.Do, action)
}

// press never names a key that it cannot press, since that may be a part of a password.
func (b *builder) press(e *event) {
	if e.isChord || !editingKeys[e.Key] && !otherKeys[e.Key] {
		b.lose(e, "press takes neither this key nor a combination; to type, use fill")
		return
	}
	b.leaveUnproven()
	b.do(draft.Text("press", e.Key))
}

func (b *builder) change(e *event) {
	if e.element.isTickable() {
		b.onElement(e, "check", nil)
		return
	}
	verb := "fill"
	if e.element.tag == "select" {
		verb = "select"
	}
	vault := b.draft.VaultFor(b.journey.Steps[0].URL.Host())
	b.onElement(e, verb, draft.Text("value", typed(vault, e)))
}

func (b *builder) await(e *event) {
	count := *cmp.Or(e.Count, new(1.0))
	if !*cmp.Or(e.Visible, new(true)) || e.Operator == "<=" || count < 1 {
		b.lose(e, "probe cannot wait for an element to go")
		return
	}
	if b.onElement(e, "see", nil) && (count > 1 || e.Operator == "==" || len(e.Properties)+len(e.Attributes) > 0) {
		b.lose(e, "see waits for the element, but not for its count, attributes or properties")
	}
}

// onElement adds an action, and reports whether it could. value may be nil.
func (b *builder) onElement(e *event, verb string, value *config.Tree) bool {
	isField := slices.ContainsFunc(b.events, func(other *event) bool {
		return other == e && e.Type == "change" || other.Type == "change" && other.element.is(e.element)
	})
	found := e.element.locate(isField)
	if found.keys == nil {
		b.lose(e, "none of its selectors can be written as a role, a label, a text or CSS")
		return false
	}
	// A script may take its time to go to another page. Once this element is there, it has done so.
	if b.unproven != nil {
		page := b.unproven.Page
		page.Do = append(page.Do, draft.Mapping("see", e.element.locate(isField).keys...))
		b.unproven = nil
		if verb == "see" && b.step == nil {
			return true
		}
	}
	b.do(draft.Mapping(verb, append(found.keys, value)...))
	if found.doubt != "" {
		b.step.Notef("look at the element of action %d: %s", len(b.step.Page.Do), found.doubt)
	}
	return true
}
