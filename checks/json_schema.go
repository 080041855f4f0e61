package checks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/secret"
)

var schemas shared[string, jsonschema.Schema]

// noLoader keeps a $ref from reading a file or sending a request.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref must point into the schema itself")
}

func (c *compiler) compileSchema(at path, source Text) *jsonschema.Schema {
	const name = "probe:///json_schema"
	c.noteSecrets(source)
	var document strings.Builder
	for _, f := range source.fragments() {
		if f.inserted {
			f.text = jsonEscape(f.text)
		}
		document.WriteString(f.text)
	}
	schema, err := schemas.get(document.String(), func() (*jsonschema.Schema, error) {
		parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(document.String()))
		if err != nil {
			return nil, fmt.Errorf("it is not JSON (%w); write it in place, or read it with ${file:schema.json}", err)
		}
		if hasVastNumber(parsed) {
			return nil, errors.New("it has a number that is out of range")
		}
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(noLoader{})
		if err := compiler.AddResource(name, parsed); err != nil {
			return nil, err
		}
		return compiler.Compile(name)
	})
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = errors.New(firstViolation(invalid.Err))
	}
	if err != nil {
		c.problemf(at, "this is not a usable JSON Schema: %s", humanize.Line(c.journey.secrets.hide(err.Error()), longestMessage))
	}
	return schema
}

// checkSchema also gives the class that a failure has.
func (r *run) checkSchema(schema *jsonschema.Schema) (Check, Class) {
	a, check := r.scope.answer, Check{Expression: "json_schema"}
	if _, err := a.json(); err != nil {
		check.Seen = withExcerpt(err.Error(), a.excerpt(r.secrets()))
		return check, ClassBody
	}
	if err := a.makeRoom(sizeOfJSON(a.body)); err != nil {
		check.Seen = err.Error()
		return check, ClassBody
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(a.body))
	if hasVastNumber(document) {
		check.Seen = "the body has a number that is out of range"
		return check, ClassBody
	}
	if err == nil {
		err = schema.Validate(document)
	}
	if check.Passed = err == nil; err != nil {
		check.Seen = humanize.Line(r.secrets().hide(firstViolation(err)), longestMessage)
	}
	return check, ClassExpect
}

// hasVastNumber finds what the library cannot take: it spells each number out in full, and panics if it cannot.
func hasVastNumber(document any) bool {
	const mostDigits = 1000
	switch v := document.(type) {
	case json.Number:
		_, written, _ := strings.Cut(strings.ToLower(string(v)), "e")
		exponent, _ := strconv.Atoi(written) // the nearest int if it overflows
		return len(v) > mostDigits || exponent > mostDigits || exponent < -mostDigits
	case map[string]any:
		for _, member := range v {
			if hasVastNumber(member) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, hasVastNumber)
	}
	return false
}

// firstViolation names the innermost cause that comes first, so that one fault always reads the same.
func firstViolation(err error) string {
	top, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	first, count := "", 0
	var visit func(e *jsonschema.ValidationError)
	visit = func(e *jsonschema.ValidationError) {
		for _, cause := range e.Causes {
			visit(cause)
		}
		if len(e.Causes) > 0 {
			return
		}
		text, place := e.Error(), "/"+strings.Join(e.InstanceLocation, "/")
		if secret.Suggests(place) {
			text = fmt.Sprintf("at '%s': it does not meet %s", place, strings.Join(e.ErrorKind.KeywordPath(), "/"))
		}
		if count++; first == "" || text < first {
			first = text
		}
	}
	if visit(top); count > 1 {
		return fmt.Sprintf("%s, and %d more", first, count-1)
	}
	return first
}
