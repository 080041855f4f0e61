package recorder

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/probe/probe/internal/cli/importer/draft"
)

var (
	modifiers = draft.Set("Shift Control Alt Meta")
	// silentKeys do nothing but change what the next key types.
	silentKeys  = draft.Set("CapsLock NumLock AltGraph Dead Process Unidentified")
	editingKeys = draft.Set("Space Backspace Delete Home End ArrowLeft ArrowRight ArrowUp ArrowDown")
	otherKeys   = draft.Set("Enter Tab Escape PageUp PageDown")
	keyAliases  = map[string]string{" ": "Space", "\r": "Enter", "\n": "Enter", "NumpadEnter": "Enter"}
)

// condense leaves one event for each thing that the person meant to do.
func condense(events []*event) (kept []*event) {
	markChordedClicks(events)
	held := map[string]bool{}
	for _, e := range events {
		switch {
		case e.Type == "keyDown" || e.Type == "keyUp":
			if !isPress(e, held) {
				// A form is sent when Enter goes down, but the page may be seen to change only when it comes up.
				if len(kept) > 0 {
					last := kept[len(kept)-1]
					last.AssertedEvents = append(last.AssertedEvents, e.AssertedEvents...)
				}
				continue
			}
		case e.Type == "change":
			kept = withoutTyping(kept, e)
		case e.isPlainClick():
			clear(held) // after Alt+Tab, the page never hears of the key's release
			if len(kept) > 0 && isEchoOf(e, kept[len(kept)-1]) {
				kept = kept[:len(kept)-1]
			}
		}
		kept = append(kept, e)
	}
	return kept
}

// markChordedClicks marks those between a modifier's press and its release. A press alone may be that of Alt+Tab.
func markChordedClicks(events []*event) {
	pressedAt := map[string]int{}
	for i, e := range events {
		modifier := withoutSide(e.Key)
		from, isHeld := pressedAt[modifier]
		switch {
		case e.Type == "keyDown" && modifiers[modifier]:
			pressedAt[modifier] = i
		case e.Type == "keyUp" && isHeld:
			for _, between := range events[from:i] {
				between.isChord = between.isChord || between.isPlainClick()
			}
			delete(pressedAt, modifier)
		}
	}
}

func withoutSide(key string) string {
	return strings.TrimSuffix(strings.TrimSuffix(key, "Left"), "Right")
}

// isPress keeps track of the modifiers that are held, and gives the key the name that probe knows.
func isPress(e *event, held map[string]bool) bool {
	if alias := keyAliases[e.Key]; alias != "" {
		e.Key = alias
	}
	modifier := withoutSide(e.Key)
	switch {
	case modifiers[modifier] && e.Type == "keyDown":
		held[modifier] = true
	case modifiers[modifier]:
		delete(held, modifier)
	case e.Type == "keyDown" && !silentKeys[e.Key]:
		e.isChord = len(held) > 1 || len(held) == 1 && (!held["Shift"] || !isCharacter(e.Key))
		return true
	}
	return false
}

func isCharacter(key string) bool { return utf8.RuneCountInString(key) == 1 }

// withoutTyping drops what has led to a change, whose value is the field's whole text: the keys, the click that gave
// the field the focus, and its earlier values.
func withoutTyping(kept []*event, change *event) []*event {
	isEdit := func(e *event) bool {
		isNewLine := e.Key == "Enter" && strings.Contains(change.Value, "\n")
		return e.Type == "keyDown" && !e.navigates() && (isCharacter(e.Key) || editingKeys[e.Key] || isNewLine)
	}
	isOnField := func(e *event) bool {
		return (e.Type == "change" || e.isPlainClick()) && !e.navigates() && e.Target == change.Target && e.element.is(change.element)
	}
	beforeKeys := withoutLast(kept, isEdit)
	if len(beforeKeys) == 0 {
		return nil
	}
	switch last := beforeKeys[len(beforeKeys)-1]; {
	case isOnField(last):
		return withoutLast(beforeKeys, isOnField)
	case last.Key == "Tab" && last.isChord && !last.navigates(): // Shift+Tab cannot be pressed, and fill takes the focus anyway
		return beforeKeys[:len(beforeKeys)-1]
	case last.Key == "Tab":
		return beforeKeys
	}
	// Nothing shows when the field got the focus, so a key that is not in its text may be a shortcut that opened it.
	return withoutLast(kept, func(e *event) bool {
		isPaste := e.isChord && e.Key == "v"
		return isEdit(e) && (isPaste || !e.isChord && isCharacter(e.Key) && strings.Contains(change.Value, e.Key))
	})
}

func withoutLast(events []*event, drops func(*event) bool) []*event {
	for i, e := range slices.Backward(events) {
		if !drops(e) {
			return events[:i+1]
		}
	}
	return nil
}

// isEchoOf reports whether one press of the mouse has made both clicks. A label passes its click on to its checkbox.
func isEchoOf(click, before *event) bool {
	if before.Type != "click" || !before.isPlainClick() || before.navigates() {
		return false
	}
	label := before.element
	isLabel := label.tag == "label" && label.text != "" && strings.HasPrefix(click.element.name, label.text)
	mayBeTickable := click.element.isTickable() || click.element.role == "" && slices.Contains([]string{"", "input"}, click.element.tag)
	return isLabel && mayBeTickable || click.Type == "doubleClick" && click.element.is(before.element)
}
