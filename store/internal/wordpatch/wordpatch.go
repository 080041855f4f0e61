// Package wordpatch writes a text as the words in which it differs from another of the same shape.
//
// Two answers to one request mostly differ in a date or an id. A patch keeps those exactly, with no need to know them.
package wordpatch

import (
	"iter"
	"strings"
)

// separators end a word. They are rare inside ids, and constant in number inside dates.
const separators = ` ",;<>&\`

// Patch has the words that differ, by their position.
type Patch map[int]string

// words cuts a text after each separator.
func words(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for position := 0; ; position++ {
			end := strings.IndexAny(text, separators)
			if end < 0 {
				yield(position, text)
				return
			}
			if !yield(position, text[:end+1]) {
				return
			}
			text = text[end+1:]
		}
	}
}

// Shape is a text's separators without its words.
func Shape(text string) string {
	var shape strings.Builder
	for _, word := range words(text) {
		if word != "" && strings.IndexByte(separators, word[len(word)-1]) >= 0 {
			shape.WriteByte(word[len(word)-1])
		}
	}
	return shape.String()
}

// Between returns the patch that turns base into text. ok is false if no patch can.
func Between(base, text string) (patch Patch, ok bool) {
	var baseWords []string
	for _, word := range words(base) {
		baseWords = append(baseWords, word)
	}
	patch = Patch{}
	for position, word := range words(text) {
		if position < len(baseWords) && word != baseWords[position] {
			patch[position] = word
		}
	}
	return patch, patch.Apply(base) == text
}

// Apply returns base with the patch's words in place of its own.
func (p Patch) Apply(base string) string {
	var text strings.Builder
	text.Grow(len(base))
	for position, word := range words(base) {
		if changed, differs := p[position]; differs {
			word = changed
		}
		text.WriteString(word)
	}
	return text.String()
}
