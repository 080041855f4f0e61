// Package graphqlstep is the GraphQL step: one operation, posted as JSON. A query may run, and a mutation must be declared.
package graphqlstep

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/jsondoc"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/checks/internal/urltemplate"
)

// Kind is the config of the step, as checks.GraphQL documents it.
type Kind struct {
	URL       expr.Text
	Query     expr.Text
	Variables expr.Text
	Operation string
}

// sender sends as plain HTTP does, and also fails an answer that has errors.
type sender struct{ *httpstep.Template }

// Compile implements [step.Kind].
func (k Kind) Compile(c *step.Compiler, stepAt step.Path, s *step.Step, spec step.Spec) step.Sender {
	at := stepAt.To("graphql")
	c.RefuseOtherKeys(stepAt, "graphql", spec, "headers", "auth", "dry_run", "read_only", "undone_by", "status")
	s.Method = http.MethodPost
	s.NeedsBody = true
	t := httpstep.NewTemplate(s, httpstep.Options{Method: http.MethodPost, SendsJSON: true})
	t.CompileStatus(c, stepAt, spec.Status)
	t.CompileURL(c, at, k.URL, nil)
	t.CompileHeaders(c, stepAt, spec)
	// If the server read the body as a form, a variable could bring a query of its own.
	contentType := strings.ToLower(t.FixedHeader().Get("Content-Type"))
	if contentType != "" && !strings.Contains(contentType, "json") {
		c.Problemf(stepAt.To("headers", "Content-Type"), "a GraphQL step is sent as JSON; remove this Content-Type")
	}

	query := c.FixedText(at.To("query"), k.Query)
	t.JSON = k.compileBody(c, at, query)
	if t.URL != nil {
		checkURL(c, at.To("url"), t.URL)
	}
	mutations := parse(c, at, query, k.Operation)
	t.CompileSafety(c, stepAt, spec, groundFor(c, stepAt, spec, mutations))
	return sender{t}
}

// groundFor is the safety rule of GraphQL.
func groundFor(c *step.Compiler, at step.Path, spec step.Spec, mutations []string) guard.Ground {
	write := firstWrite(mutations)
	switch {
	case spec.UndoneBy != "" && len(mutations) == 0:
		c.Problemf(at.To("undone_by"), "a GraphQL query writes nothing, so it needs no undone_by; remove it")
	case spec.IsPartOfUndo():
		return c.UndoGround(at, spec)
	case spec.DryRun != nil && spec.ReadOnly != "":
		c.Problemf(at.To("read_only"), "a step is either read_only or a dry_run; keep one")
	case spec.DryRun != nil:
		return guard.DryRun
	case len(mutations) == 0 && spec.ReadOnly != "":
		c.Problemf(at.To("read_only"), "a GraphQL query needs no read_only; remove it")
	case len(mutations) == 0:
		return guard.ProvenRead
	case spec.ReadOnly == "":
		c.Problemf(at.To("graphql", "query"), "%s", step.UndeclaredWrite("this mutation", "if it only signs in or out"))
	case write != "":
		c.Problemf(at.To("graphql", "query"), "%s", step.UndeclaredWrite(
			"read_only is for a mutation that only signs in or out, and by its name "+write+" does not, so this mutation", ""))
	case c.CheckReason(at, spec.ReadOnly):
		return guard.DeclaredReadOnly
	}
	return guard.Refused
}

func (k Kind) compileBody(c *step.Compiler, at step.Path, query string) *expr.JSON {
	members := []jsondoc.Member{{Key: "query", Value: jsondoc.String(query)}}
	if k.Operation != "" {
		members = append(members, jsondoc.Member{Key: "operationName", Value: jsondoc.String(k.Operation)})
	}
	body := &expr.JSON{}
	if variables := k.compileVariables(c, at.To("variables")); variables != nil {
		members = append(members, jsondoc.Member{Key: "variables", Value: variables.Outline})
		body = variables // it has the templates for the slots
	}
	body.Outline = jsondoc.Value{Kind: jsondoc.Object, Members: members}
	return body
}

// compileVariables returns nil if there are none, or after reporting a problem.
func (k Kind) compileVariables(c *step.Compiler, at step.Path) *expr.JSON {
	if k.Variables == "" {
		return nil
	}
	variables := c.JSONTemplate(at, k.Variables)
	if variables != nil && variables.Outline.Kind != jsondoc.Object {
		c.Problemf(at, "variables is a mapping of names to values, such as {sku: A1}")
		return nil
	}
	return variables
}

// checkURL refuses parameters that some servers prefer to the body, which is all that was parsed.
func checkURL(c *step.Compiler, at step.Path, u *urltemplate.URL) {
	replacing := []string{"query", "operationname", "extensions", "documentid"}
	for _, p := range guard.QueryPairs(u.FixedQuery()) {
		isComputed := strings.Contains(p.Name, "*")
		if isComputed || slices.Contains(replacing, strings.ToLower(p.Name)) {
			c.Problemf(at, "the URL's %s parameter could replace the query; remove it", p.Name)
		}
	}
}

// parse checks the document, and returns its mutations.
func parse(c *step.Compiler, at step.Path, query, operation string) (mutations []string) {
	if strings.TrimSpace(query) == "" {
		c.Problemf(at, `graphql has no query; add one, such as query: "{ product(sku: 1) { price } }"`)
		return nil
	}
	document, err := parseDocument(query)
	if err != nil {
		c.Problemf(at.To("query"), "this is not valid GraphQL: %v", err)
		return nil
	}
	var names []string
	for _, op := range document.Operations {
		names = append(names, op.Name)
		if op.Operation == ast.Subscription {
			c.Problemf(at.To("query"), "a subscription has no single answer; use a websocket step")
		}
	}
	switch {
	case len(names) == 0:
		c.Problemf(at.To("query"), "the document has only fragments; add a query")
	case operation == "" && len(names) > 1:
		c.Problemf(at.To("query"), "the document has several operations; name one with operation: %s", strings.Join(names, ", "))
	case operation != "" && !slices.Contains(names, operation):
		c.Problemf(at.To("operation"), "the document has no operation named %q", operation)
	}
	return mutationsIn(document)
}

func (s sender) CheckReply(r *step.Run, a *answer.Answer) error {
	if err := s.Template.CheckReply(r, a); err != nil {
		return err
	}
	if a.Status/100 != 2 {
		return nil // the step asked for this refusal
	}
	if _, err := a.JSON(); err != nil {
		return report.Errorf(report.Body, "%s", r.WithExcerpt(err.Error(), a))
	}
	var envelope struct {
		Data   json.RawMessage
		Errors []json.RawMessage
	}
	err := json.Unmarshal(a.Body, &envelope)
	if err != nil || envelope.Data == nil && len(envelope.Errors) == 0 {
		return report.Errorf(report.Body, "%s", r.WithExcerpt("the body is not a GraphQL answer", a))
	}
	if len(envelope.Errors) == 0 {
		return nil
	}
	message := "GraphQL error: " + describeError(envelope.Errors[0])
	if more := len(envelope.Errors) - 1; more > 0 {
		message += fmt.Sprintf(", and %d more", more)
	}
	return report.Errorf(report.Expect, "%s", message)
}

func describeError(encoded json.RawMessage) string {
	var e struct {
		Message string
		Path    []json.RawMessage
	}
	if json.Unmarshal(encoded, &e) != nil || e.Message == "" {
		return string(encoded)
	}
	var keys []string
	for _, key := range e.Path {
		keys = append(keys, strings.Trim(string(key), `"`))
	}
	if len(keys) == 0 {
		return e.Message
	}
	return e.Message + " (at " + strings.Join(keys, ".") + ")"
}
