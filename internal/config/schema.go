package config

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// schema is as much of JSON Schema as the config needs. It is as lenient as the loader: any value may be quoted, left
// empty or given by ${…}, and a single one may stand for a list. What it adds for an editor is the keys.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Examples    []string           `json:"examples,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  keys               `json:"properties,omitempty"`
	Patterns    keys               `json:"patternProperties,omitempty"`
	Others      *bool              `json:"additionalProperties,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

type keys map[string]*schema

func (k keys) with(more keys) keys {
	all := maps.Clone(k)
	maps.Copy(all, more)
	return all
}

// Schema returns a JSON Schema of the config, for editors.
func Schema() []byte {
	root := mapping("Lists add up across files and documents, so no key is required of one.", topLevelKeys())
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "probe config", definitions()
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(root) // plain structs always encode
	return out.Bytes()
}

// scalar offers its examples for completion.
func scalar(description string, examples ...string) *schema {
	return &schema{Description: description, Type: []string{"string", "number", "boolean", "null"}, Examples: examples}
}

// mapping is one whose keys are probe's. A key that ends in ! is required.
func mapping(description string, members keys) *schema {
	s := &schema{
		Description: description, Type: []string{"object", "null", "string"}, Pattern: isReference,
		Properties: keys{}, Patterns: keys{"^(x-|<<$)": {}}, Others: new(false),
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		name, required := strings.CutSuffix(key, "!")
		if s.Properties[name] = members[key]; required {
			s.Required = append(s.Required, name)
		}
	}
	return s
}

const isReference = `^\$\{(matrix|with)\.`

// dictionary is a mapping whose keys are the user's.
func dictionary(description string) *schema {
	return &schema{Description: description, Type: []string{"object", "null", "string"}, Pattern: isReference}
}

func anything(description string) *schema { return &schema{Description: description} }

func either(description string, options ...*schema) *schema {
	return &schema{Description: description, AnyOf: options}
}

func listOf(description string, item *schema) *schema {
	return either(description, &schema{Type: []string{"array"}, Items: item}, item)
}

func scalars(description string, examples ...string) *schema {
	return listOf(description, scalar("", examples...))
}

func defined(name string) *schema { return &schema{Ref: "#/definitions/" + name} }
