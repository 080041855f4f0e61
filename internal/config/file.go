package config

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/config/source"
	"github.com/probe/probe/internal/formats/textfile"
)

// largestText limits what a value or an imported file may grow to.
const largestText = 64 << 20

// file is a document's text, as UTF-8 with plain line feeds.
type file struct {
	name       string
	text       []byte
	lineStarts []int
	// others are the files that it can refer to.
	others source.Files
	// pieces has the journeys that are parsed in their turn, by the node that stands in for them.
	pieces map[*yaml.Node]piece
}

// newFile takes text as editors save it, so that its meaning and its positions do not depend on which one did.
func newFile(document source.Document) (*file, *Problem) {
	whole := Position{File: document.Name}
	if document.Err != nil {
		return nil, &Problem{whole, document.Err.Error()}
	}
	text, err := textfile.Decode(document.Text)
	if err != nil {
		return nil, &Problem{whole, err.Error()}
	}
	lines := 1 + bytes.Count(text, []byte("\n"))
	f := &file{name: document.Name, text: text, lineStarts: make([]int, 1, lines), others: document.Files}
	column := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		i += size
		column++
		here := Position{f.name, len(f.lineStarts), column}
		switch {
		case r == '\n':
			f.lineStarts = append(f.lineStarts, i)
			column = 0
		case r == utf8.RuneError && size == 1:
			return nil, &Problem{here, "this character is not valid UTF-8; save the file as UTF-8"}
		case r < ' ' && r != '\t', r == 0x7f:
			return nil, &Problem{here, fmt.Sprintf("there is an invisible control character here (%U); remove it", r)}
		}
	}
	return f, nil
}

// line returns a line by its number, or nothing past the end.
func (f *file) line(number int) []byte {
	if number < 1 || number > len(f.lineStarts) {
		return nil
	}
	if number == len(f.lineStarts) {
		return f.text[f.lineStarts[number-1]:]
	}
	return f.text[f.lineStarts[number-1] : f.lineStarts[number]-1]
}

// path is the value as a path that the process can open, or "" if it is absent.
func (v value) path() string {
	if !v.present() {
		return ""
	}
	return v.file.others.Locate(v.text())
}

// include reads a file that the config refers to.
func (v value) include(path string) ([]byte, error) { return v.file.others.Read(path) }
