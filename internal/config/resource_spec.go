package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

const (
	largestSpec = 256 << 10
	// mostResourceProblems keeps a refusal short enough for a resource's status.
	mostResourceProblems = 20
)

// resourceSpec is a resource's JSON in the form that the readers take. It has no lines, so each node's Line is its number.
type resourceSpec struct {
	root *yaml.Node
	// fields has the place of each node, by its number from 1.
	fields []field
}

// field is a key or an index under the node with the number parent, which is 0 at the top.
type field struct {
	parent int
	name   string
}

func parseSpec(text []byte) (*resourceSpec, error) {
	if len(text) > largestSpec {
		return nil, fmt.Errorf("the spec is larger than %d KiB; split it into several resources", largestSpec>>10)
	}
	if trimmed := bytes.TrimSpace(text); len(trimmed) == 0 || trimmed[0] != '{' {
		return nil, errors.New("the spec must be a mapping, such as {steps: [{url: http://checkout/}]}")
	}
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	s := &resourceSpec{}
	var err error
	if s.root, err = s.readNode(tokens, field{name: "spec"}, 0); err != nil {
		return nil, fmt.Errorf("the spec cannot be read: %w", err)
	}
	if _, err := tokens.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("the spec cannot be read: something follows its end")
	}
	return s, nil
}

func (s *resourceSpec) newNode(at field) *yaml.Node {
	s.fields = append(s.fields, at)
	return &yaml.Node{Kind: yaml.ScalarNode, Line: len(s.fields)}
}

func (s *resourceSpec) readNode(tokens *json.Decoder, at field, depth int) (*yaml.Node, error) {
	if depth > deepestNesting {
		return nil, fmt.Errorf("it is nested more than %d levels deep", deepestNesting)
	}
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	n := s.newNode(at)
	switch token := token.(type) {
	case json.Delim:
		return n, s.readChildren(tokens, n, token == '{', depth)
	case string:
		setText(n, token)
	case nil:
		n.Value = "null"
	default:
		n.Value = fmt.Sprint(token)
	}
	return n, nil
}

func setText(n *yaml.Node, text string) {
	n.Tag, n.Style, n.Value = "!!str", yaml.DoubleQuotedStyle, text
}

var plainKey = lazyregexp.New(`^[\w-]{1,60}$`)

func (s *resourceSpec) readChildren(tokens *json.Decoder, n *yaml.Node, isMapping bool, depth int) error {
	n.Kind, n.Style = yaml.SequenceNode, yaml.FlowStyle
	if isMapping {
		n.Kind = yaml.MappingNode
	}
	for i := 0; tokens.More(); i++ {
		at := field{n.Line, fmt.Sprintf("[%d]", i)}
		if isMapping {
			token, err := tokens.Token()
			if err != nil {
				return err
			}
			key, _ := token.(string) // the decoder takes no other key
			at.name = "." + key
			if !plainKey.MatchString(key) {
				at.name = fmt.Sprintf("[%q]", humanize.Cut(key, 60))
			}
			name := s.newNode(at)
			setText(name, key)
			n.Content = append(n.Content, name)
		}
		child, err := s.readNode(tokens, at, depth+1)
		if err != nil {
			return err
		}
		n.Content = append(n.Content, child)
	}
	_, err := tokens.Token() // the closing bracket
	return err
}

func (s *resourceSpec) path(number int) string {
	if number == 0 {
		return ""
	}
	at := s.fields[number-1]
	return s.path(at.parent) + at.name
}

// byField tidies the problems, and names the field of each in place of its number.
func (s *resourceSpec) byField(problems Problems) Problems {
	problems = problems.tidy()
	problems = slices.Clone(problems[:min(len(problems), mostResourceProblems)])
	for i, p := range problems {
		problems[i].Position = Position{File: s.path(p.Line)}
	}
	return problems
}

// ResourceSchema returns a JSON Schema of a resource's spec, in the form of [Schema]. It has every key that some config may allow.
func ResourceSchema() []byte { return encodeSchema(describeResource()) }

func describeResource() *schema {
	d := newDescriber()
	root, node := d.build(mapping, "A journey as in probe's config, without a name.", nil)
	everything := limits{matrix: 1, steps: mostSteps, dryRuns: true, undo: true, browsers: true}
	reading := &decoder{spoiled: map[*yaml.Node]bool{}, describer: d, tenant: &tenant{limits: everything, inherited: builtIn}}
	new(CompiledResource).read(value{decoder: reading, file: &file{others: noFiles{}}, node: node})
	root.Dialect = schemaDialect
	root.Title = "the spec of a Journey resource"
	root.Definitions = d.definitions
	return root
}
