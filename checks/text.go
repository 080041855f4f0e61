package checks

import (
	"encoding/hex"
	"strings"
)

// Text is a string that may hold {{ CEL }} templates and values made by [Insert].
type Text string

// Unicode sets these noncharacters aside for a program's own use, so they frame an inserted value.
const (
	insertOpen  = "\uFDD0"
	insertClose = "\uFDD1"
)

// Insert returns Text that stands for value and is never evaluated, whatever it contains. Join it to other Text
// with +. Unless name is empty or the value is plainly harmless, results show ${name} in the value's place.
func Insert(name, value string) Text {
	return Text(insertOpen + hex.EncodeToString([]byte(name)) + ":" + hex.EncodeToString([]byte(value)) + insertClose)
}

// fragment is a run of Text: either written by the journey's author, or inserted.
type fragment struct {
	text     string
	inserted bool
	name     string
}

func (t Text) fragments() []fragment {
	var out []fragment
	for rest := string(t); rest != ""; {
		before, after, found := strings.Cut(rest, insertOpen)
		encoded, tail, closed := strings.Cut(after, insertClose)
		hexName, hexValue, _ := strings.Cut(encoded, ":")
		name, nameErr := hex.DecodeString(hexName)
		value, valueErr := hex.DecodeString(hexValue)
		if !found || !closed || nameErr != nil || valueErr != nil {
			return append(out, fragment{text: rest})
		}
		if before != "" {
			out = append(out, fragment{text: before})
		}
		out = append(out, fragment{text: string(value), inserted: true, name: string(name)})
		rest = tail
	}
	return out
}

// plain is the text with its inserted values in place, for fields that take no templates.
func (t Text) plain() string {
	if !strings.Contains(string(t), insertOpen) {
		return string(t)
	}
	var b strings.Builder
	for _, f := range t.fragments() {
		b.WriteString(f.text)
	}
	return b.String()
}

// String returns the text as it may be shown: secrets appear by name.
func (t Text) String() string {
	if !strings.Contains(string(t), insertOpen) {
		return string(t)
	}
	var b strings.Builder
	for _, f := range t.fragments() {
		if f.isSecret() {
			b.WriteString("${" + f.name + "}")
		} else {
			b.WriteString(f.text)
		}
	}
	return b.String()
}

func (t Text) hasTemplate() bool { return strings.Contains(string(t), "{{") }
