package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/config/source"
)

// The YAML tree of a journey takes twenty times the room of its text, and yaml.v3 builds a whole document at once. So the
// journeys of a large config are cut into pieces. Each is parsed with the rest of its file, let go, and parsed again in its turn.
//
// A cut starts a new document between two lines. The parser itself refuses one inside quotes or brackets, and anchors
// hold across documents. If anything at all is amiss, the file is parsed whole, which also words the error.

// pieceSizeFor returns 0 for a config that is too small to be worth parsing twice.
func pieceSizeFor(documents []source.Document) int {
	const large, pieceSize = 128 << 10, 16 << 10
	total := 0
	for _, document := range documents {
		total += len(document.Text)
	}
	if total < large {
		return 0
	}
	return pieceSize
}

// cut is a line before which a new document starts. It starts a piece, or else what follows a list of journeys.
type cut struct {
	line, keyLine int
	endsList      bool
}

// linesInACut are those that [file.textWith] adds for each.
const linesInACut = 2

// piece is some journeys in a row, none of which has an anchor.
type piece struct {
	text      []byte
	firstLine int
	journeys  int
	// aliased has the nodes that its aliases stand for, by name.
	aliased map[string]*yaml.Node
}

// findCuts goes by the look of the lines. Whether they are what they seem is for the parser to say.
func (f *file) findCuts(pieceSize int) (cuts []cut) {
	// A directive holds for one document alone. YAML counts lines by the other marks too, or skips them.
	for _, mark := range []string{"\n%", "\u0085", "\u2028", "\u2029", "\ufeff"} {
		if bytes.Contains(f.text, []byte(mark)) || bytes.HasPrefix(f.text, []byte("%")) {
			return nil
		}
	}
	for number := 1; number <= len(f.lineStarts); number++ {
		key, _, _ := bytes.Cut(f.line(number), []byte(" #"))
		if string(bytes.TrimRight(key, " ")) == "journeys:" {
			cuts = append(cuts, f.cutsOfList(number, pieceSize)...)
		}
	}
	return cuts
}

func (f *file) cutsOfList(keyLine, pieceSize int) (cuts []cut) {
	var listIndent, pieceStart int
	for number := keyLine + 1; number <= len(f.lineStarts); number++ {
		line := f.line(number)
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		startsItem := bytes.HasPrefix(content, []byte("- ")) || string(content) == "-"
		switch {
		case len(content) == 0 || content[0] == '#':
		case len(cuts) == 0 && !startsItem:
			return nil
		case len(cuts) == 0 || indent == listIndent && startsItem:
			if start := f.lineStarts[number-1]; len(cuts) == 0 || start-pieceStart >= pieceSize {
				cuts = append(cuts, cut{line: number, keyLine: keyLine})
				listIndent, pieceStart = indent, start
			}
		case indent <= listIndent:
			return append(cuts, cut{line: number, keyLine: keyLine, endsList: true})
		}
	}
	return cuts
}

// textWith returns the text with its cuts, after each of which the parser is where it would have been without.
func (f *file) textWith(cuts []cut) io.Reader {
	parts := []io.Reader{bytes.NewReader(f.text[:f.lineStarts[cuts[0].line-1]])}
	for i, c := range cuts {
		opening := "---\njourneys:\n"
		if c.endsList {
			opening = "---\njourneys: []\n"
		}
		parts = append(parts, strings.NewReader(opening), bytes.NewReader(f.textAfter(cuts[i:])))
	}
	return io.MultiReader(parts...)
}

// textAfter runs from the first cut to the next, or to the end.
func (f *file) textAfter(cuts []cut) []byte {
	start := f.lineStarts[cuts[0].line-1]
	if len(cuts) == 1 {
		return f.text[start:]
	}
	return f.text[start:f.lineStarts[cuts[1].line-1]]
}

// parseInPieces is [file.parse], but an empty mapping stands in for each of f.pieces. It returns nil if the file must be parsed whole.
func (f *file) parseInPieces(pieceSize int) (documents []*yaml.Node) {
	cuts := f.findCuts(pieceSize)
	if len(cuts) == 0 {
		return nil
	}
	defer func() {
		if recover() != nil {
			documents = nil
		}
	}()
	f.pieces = map[*yaml.Node]piece{}
	sizes := sizer{sizes: map[*yaml.Node]int{}}
	decoder := yaml.NewDecoder(f.textWith(cuts))
	for passed := 0; ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) && passed == len(cuts) {
			return documents
		}
		if at, _ := sizes.measure(&document, 0); err != nil || at != nil {
			return nil
		}
		followsCut := passed < len(cuts) && document.Line == cuts[passed].line+passed*linesInACut
		if followsCut {
			passed++
		}
		root := document.Content[0]
		visit(root, func(n *yaml.Node) { n.Line -= passed * linesInACut })
		if !followsCut {
			documents = append(documents, root)
		} else if !f.rejoin(documents[len(documents)-1], root, cuts[passed-1:]) {
			return nil
		}
	}
}

// rejoin adds what follows the first of the cuts to the document that it was cut from, if that ends with its list of journeys.
func (f *file) rejoin(document, rest *yaml.Node, cuts []cut) bool {
	keys := len(document.Content)
	if document.Kind != yaml.MappingNode || document.Anchor != "" || keys == 0 || document.Content[keys-2].Line != cuts[0].keyLine {
		return false
	}
	if cuts[0].endsList {
		document.Content = append(document.Content, rest.Content[2:]...)
		return true
	}
	if len(rest.Content) != 2 {
		return false
	}
	list, part := document.Content[keys-1], rest.Content[1]
	if list.Kind != yaml.SequenceNode {
		*list = yaml.Node{Kind: yaml.SequenceNode, Tag: part.Tag, Line: part.Line, Column: part.Column}
	}
	if slices.ContainsFunc(part.Content, isNeededEarly) {
		list.Content = append(list.Content, part.Content...)
		return true
	}
	p := piece{text: f.textAfter(cuts), firstLine: cuts[0].line, journeys: len(part.Content), aliased: map[string]*yaml.Node{}}
	visit(part, func(n *yaml.Node) {
		if n.Kind == yaml.AliasNode {
			p.aliased[n.Value] = n.Alias
		}
	})
	standIn := &yaml.Node{Kind: yaml.MappingNode, Line: part.Line, Column: part.Column}
	f.pieces[standIn] = p
	list.Content = append(list.Content, standIn)
	return true
}

// isNeededEarly reports whether anything looks at a journey before its turn: an alias, [value.list] or [sections.collectSecrets].
func isNeededEarly(journey *yaml.Node) bool {
	hasAnchor := false
	visit(journey, func(n *yaml.Node) { hasAnchor = hasAnchor || n.Anchor != "" })
	return hasAnchor || journey.Kind != yaml.MappingNode || mentionsCheckIn(journey)
}

func mentionsCheckIn(n *yaml.Node) bool {
	return n.Value == "check_in" || n.Alias != nil && mentionsCheckIn(n.Alias) || slices.ContainsFunc(n.Content, mentionsCheckIn)
}

// visit does not follow aliases.
func visit(n *yaml.Node, do func(*yaml.Node)) {
	do(n)
	for _, child := range n.Content {
		visit(child, do)
	}
}

// parse returns the piece as a list, with the lines and the anchors that it has in its file.
func (p piece) parse() (*yaml.Node, error) {
	var anchors []string
	for name := range p.aliased {
		anchors = append(anchors, "&"+name+" 0")
	}
	opening := fmt.Sprintf("anchors: [%s]\njourneys:\n", strings.Join(anchors, ", "))
	var document yaml.Node
	if err := yaml.NewDecoder(io.MultiReader(strings.NewReader(opening), bytes.NewReader(p.text))).Decode(&document); err != nil {
		return nil, err
	}
	list := document.Content[0].Content[3]
	visit(list, func(n *yaml.Node) {
		n.Line += p.firstLine - 1 - strings.Count(opening, "\n")
		if n.Kind == yaml.AliasNode {
			n.Alias = p.aliased[n.Value]
		}
	})
	return list, nil
}

// takeJourneys gives each journey as it was written. It can be called only once, since it lets go of their YAML.
func (s *sections) takeJourneys() iter.Seq[value] {
	return func(yield func(value) bool) {
		for i, v := range s.lists["journeys"] {
			s.lists["journeys"][i] = value{}
			for _, journey := range v.journeys() {
				if !yield(journey) {
					return
				}
			}
		}
	}
}

// journeys gives those that an item of the list stands for.
func (v value) journeys() []value {
	p, isPiece := v.file.pieces[v.node]
	if !isPiece {
		return []value{v}
	}
	list, err := p.parse()
	if err != nil {
		v.problemf("probe could not read these journeys a second time, which is a bug in probe; please report it: %v", err)
	}
	return v.child(v.key, list).list()
}

// countJourneys counts a matrix as one.
func (s *sections) countJourneys() (count int) {
	for _, v := range s.lists["journeys"] {
		count += max(1, v.file.pieces[v.node].journeys)
	}
	return count
}
