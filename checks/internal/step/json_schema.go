package step

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/escape"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/weakcache"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/secret"
)

var schemas weakcache.Cache[string, jsonschema.Schema]

// noLoader keeps a $ref from reading a file or sending a request.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref must point into the schema itself")
}

func (c *Compiler) compileSchema(at Path, source expr.Text) *jsonschema.Schema {
	const name = "probe:///json_schema"
	c.NoteSecrets(source)
	var document strings.Builder
	for _, f := range source.Fragments() {
		if f.Inserted {
			f.Text = escape.InJSON(f.Text)
		}
		document.WriteString(f.Text)
	}
	if !c.affordsSchema(at, document.String()) {
		return nil
	}
	schema, err := schemas.Get(document.String(), func() (*jsonschema.Schema, error) {
		parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(document.String()))
		if err != nil {
			return nil, fmt.Errorf("it is not JSON (%w); write it in place, or read it with ${file:schema.json}", err)
		}
		if hasVastNumber(parsed) {
			return nil, errors.New("it has a number that is out of range")
		}
		library := jsonschema.NewCompiler()
		library.UseLoader(noLoader{})
		if err := library.AddResource(name, parsed); err != nil {
			return nil, err
		}
		return library.Compile(name)
	})
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = errors.New(firstViolation(invalid.Err))
	}
	if err != nil {
		cause := humanize.Line(c.Journey.Secrets.Hide(err.Error()), report.LongestMessage)
		c.Problemf(at, "this is not a usable JSON Schema: %s", cause)
	}
	c.checkReferences(at, schema)
	return schema
}

// checkSchema also gives the class that a failure has.
func (r *Run) checkSchema(schema *jsonschema.Schema) (report.Check, report.Class) {
	a := r.Scope.Answer
	check := report.Check{Expression: "json_schema"}
	if _, err := a.JSON(); err != nil {
		check.Seen = r.WithExcerpt(err.Error(), a)
		return check, report.Body
	}
	if err := a.MakeRoom(answer.SizeOfJSON(a.Body)); err != nil {
		check.Seen = err.Error()
		return check, report.Body
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(a.Body))
	if hasVastNumber(document) {
		check.Seen = "the body has a number that is out of range"
		return check, report.Body
	}
	if err == nil {
		err = schema.Validate(document)
	}
	check.Passed = err == nil
	if err != nil {
		check.Seen = r.QuotedSecrets().Quote(firstViolation(err), report.LongestMessage)
	}
	return check, report.Expect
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
	var first string
	var count int
	var visit func(e *jsonschema.ValidationError)
	visit = func(e *jsonschema.ValidationError) {
		for _, cause := range e.Causes {
			visit(cause)
		}
		if len(e.Causes) > 0 {
			return
		}
		text := e.Error()
		place := "/" + strings.Join(e.InstanceLocation, "/")
		if secret.Suggests(place) {
			text = fmt.Sprintf("at '%s': it does not meet %s", place, strings.Join(e.ErrorKind.KeywordPath(), "/"))
		}
		count++
		if first == "" || text < first {
			first = text
		}
	}
	visit(top)
	if count > 1 {
		return fmt.Sprintf("%s, and %d more", first, count-1)
	}
	return first
}
