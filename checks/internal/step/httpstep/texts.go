package httpstep

import (
	"slices"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/jsondoc"
)

// Texts lists the body, and each value in it and in the query, with a word in the place of each template.
func (t *Template) Texts() (texts []string) {
	scope := &expr.Scope{Previewing: true}
	var req guard.Request
	_ = t.fillBody(scope, &req) // in a preview, every template has a value
	for _, p := range slices.Concat(req.Form, guard.QueryPairs(t.URL.FixedQuery())) {
		texts = append(texts, p.Value)
	}
	body := req.Raw
	if req.JSON != nil {
		body = string(req.JSON.AppendTo(nil))
	}
	_, _ = jsondoc.Parse(body, func(_ []string, text string) jsondoc.Value { // a body need not be JSON
		texts = append(texts, text)
		return jsondoc.String(text)
	})
	return append(texts, body)
}
