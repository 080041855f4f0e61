package expr

import (
	"encoding/hex"
	"strings"

	"github.com/probe/probe/internal/secret"
)

// Text is a string that may hold {{ CEL }} templates and values made by [Insert].
type Text string

// Fragment is a run of Text: either written by the journey's author, or inserted.
type Fragment struct {
	Text     string
	Inserted bool
	// Name is that of the variable that an inserted value came from. It may be empty.
	Name string
}

// IsSecret reports whether the fragment must be shown by its name.
func (f Fragment) IsSecret() bool {
	return f.Inserted && f.Name != "" && secret.InVariable(f.Name, f.Text)
}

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

// Fragments splits the text into what was written and what was inserted.
func (t Text) Fragments() []Fragment {
	var out []Fragment
	for rest := string(t); rest != ""; {
		before, after, found := strings.Cut(rest, insertOpen)
		encoded, tail, closed := strings.Cut(after, insertClose)
		hexName, hexValue, _ := strings.Cut(encoded, ":")
		name, nameErr := hex.DecodeString(hexName)
		value, valueErr := hex.DecodeString(hexValue)
		if !found || !closed || nameErr != nil || valueErr != nil {
			return append(out, Fragment{Text: rest})
		}
		if before != "" {
			out = append(out, Fragment{Text: before})
		}
		out = append(out, Fragment{Text: string(value), Inserted: true, Name: string(name)})
		rest = tail
	}
	return out
}

// Plain is the text with its inserted values in place, for fields that take no templates.
func (t Text) Plain() string {
	if !strings.Contains(string(t), insertOpen) {
		return string(t)
	}
	var b strings.Builder
	for _, f := range t.Fragments() {
		b.WriteString(f.Text)
	}
	return b.String()
}

// String returns the text as it may be shown: secrets appear by name.
func (t Text) String() string {
	if !strings.Contains(string(t), insertOpen) {
		return string(t)
	}
	var b strings.Builder
	for _, f := range t.Fragments() {
		if f.IsSecret() {
			b.WriteString("${" + f.Name + "}")
		} else {
			b.WriteString(f.Text)
		}
	}
	return b.String()
}

// HasTemplate reports whether the text has a {{ that was not inserted.
func (t Text) HasTemplate() bool { return strings.Contains(string(t), "{{") }
