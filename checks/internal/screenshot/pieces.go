package screenshot

import (
	"slices"
	"strings"

	"github.com/chromedp/cdproto/domsnapshot"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/internal/secret"
)

// box is a place in the main document.
type box struct{ x, y, width, height float64 }

// piece is a text that the page shows, or an element whose text cannot be read.
type piece struct {
	box
	text string
	// isOpaque marks such an element, and isSecret a piece that is known to need a mask.
	isOpaque, isSecret bool
}

// document is one of a layout's. Its nodes are known by their indexes.
type document struct {
	*domsnapshot.DocumentSnapshot
	texts []string
	// values has what is in each field, and choices the options of each <select>.
	values, choices map[int64]string
}

// piecesOf lists a document's pieces in the order of reading. Those of a frame all have the box of that frame, since a
// page can turn and scale it.
func piecesOf(l chromium.Layout, index int64, frame *box) (pieces []piece) {
	d := newDocument(l, index)
	isInSecretCell := d.besideSecretNames()
	for i, node := range d.Layout.NodeIndex {
		bounds := d.Layout.Bounds[i]
		at := box{bounds[0], bounds[1], bounds[2], bounds[3]}
		if frame != nil {
			at = *frame
		}
		add := func(text string, isSecret bool) {
			if strings.TrimSpace(text) != "" {
				pieces = append(pieces, piece{box: at, text: text, isSecret: isSecret || isInSecretCell[node]})
			}
		}
		add(d.text(d.Layout.Text[i]), false)
		switch d.name(node) {
		case "INPUT", "TEXTAREA":
			if value := d.values[node]; value != "" {
				add(value, d.isSecretField(node))
			} else {
				add(d.attribute(node, "placeholder"), false)
			}
		case "SELECT":
			add(d.choices[node], false)
		case "IMG":
			add(d.attribute(node, "alt"), false)
		case "CANVAS", "IFRAME", "FRAME", "OBJECT", "EMBED":
			inner := d.Nodes.ContentDocumentIndex
			if n := slices.Index(inner.Index, node); n >= 0 {
				pieces = append(pieces, piecesOf(l, inner.Value[n], &at)...)
			} else {
				pieces = append(pieces, piece{box: at, isOpaque: true})
			}
		}
	}
	return pieces
}

func newDocument(l chromium.Layout, index int64) document {
	d := document{DocumentSnapshot: l.Documents[index], texts: l.Strings, values: map[int64]string{}, choices: map[int64]string{}}
	for _, values := range []*domsnapshot.RareStringData{d.Nodes.InputValue, d.Nodes.TextValue} {
		for i, node := range values.Index {
			d.values[node] = d.text(values.Value[i])
		}
	}
	// An option has no place of its own. The browser draws it in its <select>.
	for node, parent := range d.Nodes.ParentIndex {
		isOption := d.name(int64(node)) == "OPTION" || d.name(int64(node)) == "OPTGROUP"
		if !isOption && d.name(parent) != "OPTION" {
			continue
		}
		for parent >= 0 && d.name(parent) != "SELECT" {
			parent = d.Nodes.ParentIndex[parent]
		}
		d.choices[parent] += d.attribute(int64(node), "label") + d.text(d.Nodes.NodeValue[node]) + "\n"
	}
	return d
}

func (d document) text(index domsnapshot.StringIndex) string {
	if index < 0 {
		return ""
	}
	return d.texts[index]
}

func (d document) name(node int64) string {
	if node < 0 {
		return ""
	}
	return strings.ToUpper(d.text(d.Nodes.NodeName[node]))
}

func (d document) attribute(node int64, name string) string {
	for pair := range slices.Chunk(d.Nodes.Attributes[node], 2) {
		if d.text(domsnapshot.StringIndex(pair[0])) == name {
			return d.text(domsnapshot.StringIndex(pair[1]))
		}
	}
	return ""
}

// isSecretField goes by what the page calls a field, since the page may have filled it itself.
func (d document) isSecretField(node int64) bool {
	if slices.Contains([]string{"submit", "button", "checkbox", "radio"}, d.attribute(node, "type")) {
		return false
	}
	if slices.Contains([]string{"cc-number", "cc-csc", "one-time-code"}, d.attribute(node, "autocomplete")) {
		return true
	}
	return slices.ContainsFunc([]string{"type", "name", "id", "autocomplete", "aria-label", "placeholder"}, func(name string) bool {
		return secret.Suggests(d.attribute(node, name))
	})
}
