// Package crd writes the CustomResourceDefinition of a Journey, from the declarations that also give probe schema.
package crd

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/config"
)

// outline is all but the schema of the spec, which goes at its end.
//
//go:embed outline.yaml
var outline string

// YAML returns the definition.
func YAML() []byte {
	var root jsonSchema
	_ = json.Unmarshal(config.ResourceSchema(), &root) // probe has just encoded it
	spec := converter{root.Definitions}.convert(&root, nil)
	spec.Type, spec.Nullable = "object", false

	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(spec) // plain structs always encode
	const indent = "              "
	whole := []byte(outline)
	for line := range bytes.Lines(text.Bytes()) {
		whole = append(append(whole, indent...), line...)
	}
	return whole
}

// jsonSchema is what the definition takes from [config.ResourceSchema].
type jsonSchema struct {
	Ref         string                 `json:"$ref"`
	Description string                 `json:"description"`
	Properties  map[string]*jsonSchema `json:"properties"`
	Items       *jsonSchema            `json:"items"`
	AnyOf       []*jsonSchema          `json:"anyOf"`
	Definitions map[string]*jsonSchema `json:"definitions"`
}

// structural names and describes keys, and judges nothing.
//
// A structural schema gives a value one type or none, and most values of a journey can be written in several ways.
// The API server would silently drop a null, and a key that it does not know, so each level tells it to keep them.
// probe then reports a misspelt key, in place of running a journey that lacks it.
type structural struct {
	Description string                 `yaml:"description,omitempty"`
	Type        string                 `yaml:"type,omitempty"`
	Nullable    bool                   `yaml:"nullable,omitempty"`
	KeepsAll    bool                   `yaml:"x-kubernetes-preserve-unknown-fields"`
	Properties  map[string]*structural `yaml:"properties,omitempty"`
	Items       *structural            `yaml:"items,omitempty"`
}

type converter struct{ definitions map[string]*jsonSchema }

// convert spells out references, which a structural schema cannot have. within lists those that it is inside.
func (c converter) convert(from *jsonSchema, within []string) *structural {
	to := &structural{Description: from.Description, Nullable: true, KeepsAll: true}
	if name, isReference := strings.CutPrefix(from.Ref, "#/definitions/"); isReference {
		if slices.Contains(within, name) {
			return to
		}
		return c.convert(c.definitions[name], append(slices.Clip(within), name))
	}
	for _, form := range formsOf(from) {
		switch {
		case form.Items != nil:
			if items := c.convert(form.Items, within); items.Properties != nil {
				to.Items = items
			}
			return to // one item may stand for the list, and is kept like any unknown value
		case form.Properties != nil:
			to.Properties = map[string]*structural{}
			for key, property := range form.Properties {
				to.Properties[key] = c.convert(property, within)
			}
		}
	}
	return to
}

func formsOf(s *jsonSchema) []*jsonSchema {
	forms := []*jsonSchema{s}
	for _, form := range s.AnyOf {
		forms = append(forms, formsOf(form)...)
	}
	return forms
}
