package config

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/config/source"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// TreeKind is what a [Tree] holds.
type TreeKind int

// The kinds. A Bare value is a number, a boolean or null.
const (
	TreeText TreeKind = iota
	TreeBare
	TreeList
	TreeMapping
)

// Tree is plain YAML in its written order, with no meaning given to any key or to ${…}.
type Tree struct {
	Kind TreeKind
	// Key is set on the children of a mapping.
	Key      string
	Value    string
	Children []*Tree
	// Line is where it was read. Comments are written above it, and Inline keeps it on one line.
	Line     int
	Comments []string
	Inline   bool
}

// A tree is held whole, with its aliases expanded, so its limits are lower than a config's.
const (
	mostTreeValues = 2_000_000
	mostTreeKeys   = 10_000
)

// ReadTrees returns the documents of a file, with aliases and merges applied. Its errors quote no value.
func ReadTrees(name string, text []byte) ([]*Tree, error) {
	var documents []*yaml.Node
	f, problem := newFile(source.Document{Name: name, Text: text})
	if problem == nil {
		documents, problem = f.parse()
	}
	if problem != nil {
		// What YAML takes for an alias may be a password that starts with *.
		if anchorError.MatchString(problem.Message) {
			problem.Message = "this is not valid YAML (unknown anchor); put a value that starts with * in quotes"
		}
		return nil, errors.New(problem.String())
	}
	r := treeReader{decoder: &decoder{spoiled: map[*yaml.Node]bool{}}}
	var trees []*Tree
	for _, node := range documents {
		trees = append(trees, r.read(value{decoder: r.decoder, file: f, node: node, key: "the file"}))
	}
	if len(r.problems) > 0 {
		return nil, errors.New(r.problems[0].String())
	}
	return trees, nil
}

type treeReader struct {
	*decoder
	values, size int
}

func (r *treeReader) read(v value) *Tree {
	n := v.node
	t := &Tree{Value: n.Value, Line: n.Line}
	r.values++
	r.size += len(v.key) + len(n.Value)
	switch tag := n.ShortTag(); {
	case len(r.problems) > 0:
	case r.values > mostTreeValues || r.size > largestText:
		v.problemf("with its aliases expanded, the file has more than %d values or %d MiB; split it", mostTreeValues, largestText>>20)
	case n.Kind == yaml.MappingNode && len(n.Content) > 2*mostTreeKeys:
		v.problemf("this mapping has more than %d keys; split the file", mostTreeKeys)
	case n.Kind == yaml.MappingNode:
		t.Kind = TreeMapping
		for _, e := range v.entries() {
			child := r.read(e.value)
			child.Key = e.key
			t.Children = append(t.Children, child)
		}
	case n.Kind == yaml.SequenceNode:
		t.Kind = TreeList
		for _, item := range n.Content {
			t.Children = append(t.Children, r.read(v.child("an item", item)))
		}
	case tag == "!!binary":
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
		t.Value = string(decoded)
		if err != nil {
			v.problemf("this !!binary value is not base64")
		}
	case tag == "!!null":
		t.Kind = TreeBare
		t.Value = "null"
	case tag == "!!bool", tag == "!!int", tag == "!!float":
		t.Kind = TreeBare
	}
	return t
}

// YAML writes the tree as a document.
func (t *Tree) YAML() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(t.node()), encoder.Close()); err != nil {
		return nil, fmt.Errorf("write YAML: %w", err)
	}
	return out.Bytes(), nil
}

func (t *Tree) node() *yaml.Node {
	switch t.Kind {
	case TreeText:
		return textNode(t.Value)
	case TreeBare:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: t.Value}
	default:
	}
	n := &yaml.Node{Kind: yaml.SequenceNode}
	if t.Inline {
		n.Style = yaml.FlowStyle
	}
	for _, child := range t.Children {
		first := len(n.Content)
		if t.Kind == TreeMapping {
			n.Content = append(n.Content, textNode(child.Key))
		}
		n.Content = append(n.Content, child.node())
		n.Content[first].HeadComment = commentText(child.Comments)
	}
	if t.Kind == TreeMapping {
		n.Kind = yaml.MappingNode
	}
	return n
}

// needsQuotes finds text that yaml.v3 would leave bare, but the loader would take for a merge or for curly quoting.
var needsQuotes = lazyregexp.New(`^(<<$|[“‘])`)

func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\uFFFD")}
	// yaml.v3's block styles lose some leading white space.
	if needsQuotes.MatchString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// commentText keeps each comment on its own line, whatever it holds.
func commentText(comments []string) string {
	lines := make([]string, len(comments))
	for i, comment := range comments {
		lines[i] = strings.TrimSpace("# " + humanize.Printable(comment))
	}
	return strings.Join(lines, "\n")
}
