package checks

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// GraphQL posts one operation. A query may run; a mutation needs the step's DryRun. An answer with errors fails.
type GraphQL struct {
	URL Text
	// Query is the document. It cannot hold templates, so that what was parsed is what is sent.
	Query Text
	// Variables is a JSON object whose strings may hold templates.
	Variables Text
	// Operation names one of several in Query.
	Operation string
}

type graphQLStep struct{ *httpStep }

func (g GraphQL) compile(c *compiler, stepAt path, s *step, spec Step) sender {
	at := stepAt.to("graphql")
	c.refuseOtherKeys(stepAt, "graphql", spec, "headers", "auth", "dry_run", "read_only", "status")
	s.method, s.needsBody = http.MethodPost, true
	h := &httpStep{step: s, status: c.compileStatus(stepAt, spec.Status)}
	c.compileURL(at, h, g.URL, nil)
	c.compileHeaders(stepAt, h, spec)
	// Read as a form, a variable could bring a query of its own.
	if kind := strings.ToLower(h.fixedHeader().Get("Content-Type")); kind != "" && !strings.Contains(kind, "json") {
		c.problemf(stepAt.to("headers", "Content-Type"), "a GraphQL step is sent as JSON; remove this Content-Type")
	}

	query := c.fixedText(at.to("query"), g.Query)
	h.json = &jsonValue{kind: jsonObject, members: []jsonMember{{"query", jsonValue{encoded: jsonQuote(query)}}}}
	if g.Operation != "" {
		h.json.members = append(h.json.members, jsonMember{"operationName", jsonValue{encoded: jsonQuote(g.Operation)}})
	}
	if g.Variables != "" {
		if variables := c.jsonTemplate(at.to("variables"), g.Variables); variables != nil && variables.kind != jsonObject {
			c.problemf(at.to("variables"), "variables is a mapping of names to values, such as {sku: A1}")
		} else if variables != nil {
			h.json.members = append(h.json.members, jsonMember{"variables", *variables})
		}
	}
	if h.target != nil {
		c.checkGraphQLURL(at.to("url"), h.target)
	}

	granted := provenSafe
	switch mutates := c.parseGraphQL(at, query, g.Operation); {
	case spec.DryRun != nil && spec.ReadOnly == "":
		granted = markedDryRun
	case mutates:
		c.problemf(at.to("query"), "this mutation could write to production; add dry_run with a marker and a proof, and no read_only")
		granted = refused
	case spec.ReadOnly != "":
		c.problemf(stepAt.to("read_only"), "a GraphQL query needs no read_only; remove it")
	}
	c.compileSafety(stepAt, h, spec, granted)
	return graphQLStep{h}
}

// checkGraphQLURL refuses parameters that some servers prefer to the body, which is all that was parsed.
func (c *compiler) checkGraphQLURL(at path, t *target) {
	for _, p := range queryPairs(t.fixedQuery()) {
		if slices.Contains([]string{"query", "operationname", "extensions", "documentid"}, strings.ToLower(p.name)) || strings.Contains(p.name, "*") {
			c.problemf(at, "the URL's %s parameter could replace the query; remove it", p.name)
		}
	}
}

// parseGraphQL reports whether the document has any mutation: not every server heeds the operation's name.
func (c *compiler) parseGraphQL(at path, query, operation string) (mutates bool) {
	const mostTokens = 100_000
	if strings.TrimSpace(query) == "" {
		c.problemf(at, `graphql has no query; add one, such as query: "{ product(sku: 1) { price } }"`)
		return false
	}
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Name: "query", Input: query}, mostTokens)
	if err != nil {
		c.problemf(at.to("query"), "this is not valid GraphQL: %v", err)
		return false
	}
	var names []string
	for _, op := range document.Operations {
		names, mutates = append(names, op.Name), mutates || op.Operation == ast.Mutation
		if op.Operation == ast.Subscription {
			c.problemf(at.to("query"), "a subscription has no single answer; use a websocket step")
		}
	}
	switch {
	case len(names) == 0:
		c.problemf(at.to("query"), "the document has only fragments; add a query")
	case operation == "" && len(names) > 1:
		c.problemf(at.to("query"), "the document has several operations; name one with operation: %s", strings.Join(names, ", "))
	case operation != "" && !slices.Contains(names, operation):
		c.problemf(at.to("operation"), "the document has no operation named %q", operation)
	}
	return mutates
}

func (s graphQLStep) send(ctx context.Context, r *run, out *StepResult) (*Failure, error) {
	if failure, err := s.httpStep.send(ctx, r, out); failure != nil || err != nil {
		return failure, err
	}
	a := r.scope.answer
	if a.status/100 != 2 {
		return nil, nil // the step asked for this refusal
	}
	if _, err := a.json(); err != nil {
		return r.fail(s.name, ClassBody, withExcerpt(err.Error(), a.excerpt(r.secrets()))), nil
	}
	var envelope struct {
		Data   json.RawMessage
		Errors []json.RawMessage
	}
	if fits := json.Unmarshal(a.body, &envelope) == nil; !fits || envelope.Data == nil && len(envelope.Errors) == 0 {
		return r.fail(s.name, ClassBody, withExcerpt("the body is not a GraphQL answer", a.excerpt(r.secrets()))), nil
	}
	if len(envelope.Errors) == 0 {
		return nil, nil
	}
	message := "GraphQL error: " + describeGraphQLError(envelope.Errors[0])
	if more := len(envelope.Errors) - 1; more > 0 {
		message += fmt.Sprintf(", and %d more", more)
	}
	return r.fail(s.name, ClassExpect, message), nil
}

func describeGraphQLError(encoded json.RawMessage) string {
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
