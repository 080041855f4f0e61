package config

import (
	"bytes"
	"encoding/json"
	"slices"

	"gopkg.in/yaml.v3"
)

// shape is the type of a key, as the schema gives it. Shapes combine: scalar|mapping takes either.
type shape int

const (
	scalar     shape = 1 << iota // a text, a number or a boolean
	mapping                      // with probe's keys, which its reader declares
	dictionary                   // with the user's keys
	anything

	list     // of the other shapes; a single item may stand for the list
	required // the key must be there. [object.need] reports that it is not; with [object.get], checks.Compile must
	reused   // the key means the same wherever it stands, so the schema spells it out once

	scalars  = list | scalar
	mappings = list | mapping
)

func (s shape) has(part shape) bool { return s&part != 0 }

// schema is as much of JSON Schema as the config needs. It is as lenient as the loader: any value may be quoted, left
// empty or given by ${…}. What it adds for an editor is the keys.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Examples    []string           `json:"examples,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterns    map[string]*schema `json:"patternProperties,omitempty"`
	Others      *bool              `json:"additionalProperties,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

// Schema returns a JSON Schema of the config, for editors.
func Schema() []byte { return encodeSchema(describe()) }

const schemaDialect = "http://json-schema.org/draft-07/schema#"

func encodeSchema(s *schema) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(s) // plain structs always encode
	return out.Bytes()
}

// describe runs the loader on a config in which every mapping is there but empty, and notes the keys that the readers
// declare. That config is made up on the way: when a reader declares a mapping, it is handed an empty one to read.
func describe() *schema {
	d := newDescriber()
	root, node := d.build(mapping, "Lists add up across files and documents, so no key is required of one.", nil)

	s := newSections("", "", nil, func(string) (string, bool) { return "", false })
	s.describer = d
	value{decoder: s.decoder, file: &file{}, node: node}.object("the config", s.addDocument)
	_, _ = s.config() // it is refused, for all that the empty mappings lack

	root.Dialect = schemaDialect
	root.Title = "probe config"
	root.Definitions = d.definitions
	return root
}

// describer builds the schema from the readers' declarations.
type describer struct {
	// mappings has the schema of each empty mapping that was handed to a reader.
	mappings map[*yaml.Node]*schema
	// definitions and reusedNodes have the schema and the empty mapping of each reused key.
	definitions map[string]*schema
	reusedNodes map[string]*yaml.Node
}

func newDescriber() *describer {
	return &describer{mappings: map[*yaml.Node]*schema{}, definitions: map[string]*schema{}, reusedNodes: map[string]*yaml.Node{}}
}

// declare adds a key to the schema of parent. It returns an empty mapping if the key can hold one, and otherwise nil.
func (d *describer) declare(parent *yaml.Node, key string, shape shape, description string, examples []string) *yaml.Node {
	owner := d.mappings[parent]
	if shape.has(required) && !slices.Contains(owner.Required, key) {
		owner.Required = append(owner.Required, key)
		slices.Sort(owner.Required)
	}
	if shape.has(reused) {
		if d.definitions[key] == nil {
			d.definitions[key], d.reusedNodes[key] = d.build(shape, description, examples)
		}
		owner.Properties[key] = &schema{Ref: "#/definitions/" + key}
		return d.reusedNodes[key]
	}
	property, node := d.build(shape, description, examples)
	owner.Properties[key] = property
	return node
}

// build returns the schema of a shape, and an empty mapping if the shape can be one.
func (d *describer) build(shape shape, description string, examples []string) (*schema, *yaml.Node) {
	var forms []*schema
	var node *yaml.Node
	if shape.has(scalar) {
		// The copy lets the readers' examples stay on the stack during an ordinary load.
		forms = append(forms, &schema{Type: []string{"string", "number", "boolean", "null"}, Examples: append([]string(nil), examples...)})
	}
	if shape.has(dictionary) {
		forms = append(forms, anyMapping())
	}
	if shape.has(mapping) {
		node = &yaml.Node{Kind: yaml.MappingNode}
		d.mappings[node] = closedMapping()
		forms = append(forms, d.mappings[node])
	}

	s := &schema{AnyOf: forms}
	if len(forms) == 1 {
		s = forms[0]
	}
	if shape.has(list) {
		s = &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: s}, s}}
	}
	s.Description = description
	return s, node
}

// anyMapping also takes a reference, which may stand for a whole mapping.
func anyMapping() *schema {
	return &schema{Type: []string{"object", "null", "string"}, Pattern: `^\$\{(matrix|with)\.`}
}

// closedMapping takes x- keys, merges, and the properties that are added to it.
func closedMapping() *schema {
	s := anyMapping()
	s.Properties = map[string]*schema{}
	s.Patterns = map[string]*schema{"^(x-|<<$)": {}}
	s.Others = new(false)
	return s
}
