package step

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/probe/probe/checks/internal/expr"
)

// A few bytes of a pattern or a schema can stand for gigabytes or for hours. Inside a fence, one journey has this much of each.
const (
	mostPatternSize = 50_000
	mostSchemaParts = 2000
)

func (c *Compiler) isFenced() bool { return c.Journey.Dialer.Owner() != "" }

// affordsPatterns counts patterns that are about to be compiled, and reports those that are too much.
func (c *Compiler) affordsPatterns(at Path, size int) bool {
	c.patternSize += size
	if size > 0 && c.patternSize > mostPatternSize {
		c.Problemf(at, "this journey's regular expressions are too large; write + or * in place of a count such as {1000}")
		return false
	}
	return true
}

func (c *Compiler) affordsExpression(at Path, source expr.Text) bool {
	return !c.isFenced() || c.affordsPatterns(at, expr.SizeOfPatterns(source))
}

func (c *Compiler) compileExpression(source expr.Text) (*expr.Expression, error) {
	if c.isFenced() {
		return expr.CompileBounded(source)
	}
	return expr.Compile(source)
}

// affordsSchema comes before a schema is compiled, which takes time by the square of its parts.
func (c *Compiler) affordsSchema(at Path, document string) bool {
	if !c.isFenced() {
		return true
	}
	parsed, _ := jsonschema.UnmarshalJSON(strings.NewReader(document)) // compiling it says what is wrong
	parts, patternSize := measureSchema(parsed)
	c.schemaParts += parts
	if c.schemaParts > mostSchemaParts {
		c.Problemf(at, "this journey's schemas have more than %d parts; check only what matters", mostSchemaParts)
		return false
	}
	return c.affordsPatterns(at, patternSize)
}

func measureSchema(document any) (parts, patternSize int) {
	var members []any
	switch v := document.(type) {
	case bool:
		parts = 1
	case []any:
		members = v
	case map[string]any:
		parts, members = 1, slices.Collect(maps.Values(v))
		pattern, _ := v["pattern"].(string)
		patternSize = expr.SizeOfPattern(pattern)
		byPattern, _ := v["patternProperties"].(map[string]any)
		for pattern := range byPattern {
			patternSize += expr.SizeOfPattern(pattern)
		}
	}
	for _, member := range members {
		moreParts, moreSize := measureSchema(member)
		parts, patternSize = parts+moreParts, patternSize+moreSize
	}
	return parts, patternSize
}

// checkReferences refuses a schema whose references multiply, since nothing can interrupt a validation.
func (c *Compiler) checkReferences(at Path, schema *jsonschema.Schema) {
	if !c.isFenced() || schema == nil {
		return
	}
	pending := []*jsonschema.Schema{schema}
	for count := 1; len(pending) > 0; count++ {
		next := pending[0]
		pending = append(pending[1:], partsOf(next)...)
		if count+len(pending) > mostSchemaParts || next.DynamicRef != nil || next.RecursiveRef != nil {
			c.Problemf(at, "this schema refers to itself, or has more than %d parts with each $ref written out; check only what matters",
				mostSchemaParts)
			return
		}
	}
}

func partsOf(s *jsonschema.Schema) []*jsonschema.Schema {
	parts := slices.Concat(
		[]*jsonschema.Schema{
			s.Ref, s.Not, s.If, s.Then, s.Else, s.PropertyNames, s.UnevaluatedProperties,
			s.Contains, s.Items2020, s.UnevaluatedItems, s.ContentSchema,
		},
		s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems,
		slices.Collect(maps.Values(s.Properties)),
		slices.Collect(maps.Values(s.PatternProperties)),
		slices.Collect(maps.Values(s.DependentSchemas)),
	)
	for _, member := range slices.AppendSeq([]any{s.AdditionalProperties, s.Items, s.AdditionalItems}, maps.Values(s.Dependencies)) {
		switch member := member.(type) {
		case *jsonschema.Schema:
			parts = append(parts, member)
		case []*jsonschema.Schema:
			parts = append(parts, member...)
		}
	}
	return slices.DeleteFunc(parts, func(part *jsonschema.Schema) bool { return part == nil })
}
