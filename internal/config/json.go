package config

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/checks"
)

// jsonDocument writes a YAML value as JSON, keeping its order and the spelling of its numbers.
func (v value) jsonDocument() checks.Text {
	if !v.present() {
		return ""
	}
	text := strings.TrimSpace(v.node.Value)
	if v.isText() && json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "{[") {
		v.spoilf("this JSON is in quotes, so it would be sent as one string; remove the quotes, or use body")
	}
	return v.jsonValue()
}

const largestJSON = 8 << 20

func (v value) jsonValue() checks.Text {
	insert := func(name, text string) string { return string(checks.Insert(name, text)) }
	return checks.Text(v.writeJSON(&jsonWriter{insert: insert}))
}

func (v value) writeJSON(w *jsonWriter) string {
	w.value(v, 0)
	if w.refused {
		v.spoiled[v.node] = true
		return "null"
	}
	return w.text.String()
}

// jsonWriter holds a document to its limits.
type jsonWriter struct {
	// insert writes what a ${…} stands for.
	insert func(name, text string) string
	text   strings.Builder
	// size is that of the document as it is sent. text is longer, since it frames each inserted value.
	size    int
	refused bool
}

// fits counts a part of v, and reports whether there is room for it.
func (w *jsonWriter) fits(v value, size int) bool {
	w.size += size
	if w.size > largestJSON && !w.refused {
		v.spoilf("with this, the JSON is too large: it can have at most %d MiB; make it smaller", largestJSON>>20)
		w.refused = true
	}
	return !w.refused
}

func (w *jsonWriter) bare(v value, text string) {
	if w.fits(v, len(text)) {
		w.text.WriteString(text)
	}
}

func (w *jsonWriter) value(v value, depth int) {
	if depth > deepestNesting && !w.refused {
		v.spoilf("this JSON is too deeply nested: it can have %d levels", deepestNesting)
		w.refused = true
	}
	if w.refused {
		return
	}
	switch v.node.Kind {
	case yaml.MappingNode:
		w.bare(v, "{")
		for i, e := range v.entries() {
			w.bare(v, comma(i))
			if w.fits(e.name, escapedSize(e.key)+len(`"":`)) {
				w.text.WriteString(quote(e.key) + ":")
			}
			w.value(e.value, depth+1)
		}
		w.bare(v, "}")
	case yaml.SequenceNode:
		w.bare(v, "[")
		for i, item := range v.node.Content {
			w.bare(v, comma(i))
			w.value(v.child(v.key, item), depth+1)
		}
		w.bare(v, "]")
	default:
		w.scalar(v)
	}
}

func (w *jsonWriter) scalar(v value) {
	switch v.node.ShortTag() {
	case "!!null":
		w.bare(v, "null")
	case "!!bool":
		w.bare(v, strings.ToLower(v.node.Value))
	case "!!int", "!!float":
		if json.Valid([]byte(v.node.Value)) {
			w.bare(v, v.node.Value)
			return
		}
		v.spoilf("%s could be text or a number; put it in quotes, or write it as a plain decimal", v.typed())
		w.bare(v, "null")
	default:
		w.string(v)
	}
}

func (w *jsonWriter) string(v value) {
	framed := 0
	text := v.substitute(func(name, text string) string {
		if w.refused || !w.fits(v, escapedSize(text)) {
			return ""
		}
		inserted := w.insert(name, text)
		framed += len(inserted)
		return inserted
	})
	if w.fits(v, escapedSize(text)-framed+len(`""`)) {
		w.text.WriteString(quote(text))
	}
}

// escapedSize is the length of a text inside a JSON string.
func escapedSize(text string) int {
	size := 0
	for _, r := range text {
		switch {
		case r == '"', r == '\\', r == '\n', r == '\r', r == '\t', r == '\b', r == '\f':
			size += len(`\n`)
		case r < ' ', r == utf8.RuneError, r == '\u2028', r == '\u2029':
			size += len(`\u0000`)
		default:
			size += utf8.RuneLen(r)
		}
	}
	return size
}

func comma(index int) string {
	if index == 0 {
		return ""
	}
	return ","
}

func quote(text string) string {
	encoded, _ := json.Marshal(text) // a string always encodes
	return string(encoded)
}
