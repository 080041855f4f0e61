package checks

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var schemas shared[string, jsonschema.Schema]

// noLoader keeps a $ref from reading a file or sending a request.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref must point into the schema itself")
}

func (c *compiler) compileSchema(at path, document string) *jsonschema.Schema {
	const name = "probe:///json_schema"
	schema, err := schemas.get(document, func() (*jsonschema.Schema, error) {
		parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
		if err != nil {
			return nil, fmt.Errorf("it is not JSON (%w); write it in place, or read it with ${file:schema.json}", err)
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
		c.problemf(at, "this is not a usable JSON Schema: %s", oneLine(err.Error(), longestMessage))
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
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(a.body))
	if err == nil {
		err = schema.Validate(document)
	}
	if check.Passed = err == nil; err != nil {
		check.Seen = oneLine(r.secrets().hide(firstViolation(err)), longestMessage)
	}
	return check, ClassExpect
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
		if secretName.MatchString(place) {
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
