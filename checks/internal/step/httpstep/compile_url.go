package httpstep

import (
	"strings"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/urltemplate"
)

// CompileURL compiles the url key below at, and adds the query to it.
func (t *Template) CompileURL(c *step.Compiler, at step.Path, address expr.Text, query []step.Field) {
	if address == "" {
		c.Problemf(at.To("url"), "step %q has no url; add one, such as url: https://shop.example.com/price", t.Step.Name)
		return
	}
	written := c.Template(at.To("url"), expr.Text(strings.TrimSpace(string(address))))
	if t.options.RewriteURL != nil && len(written.Parts) > 0 {
		written.Parts[0].Text = t.options.RewriteURL(written.Parts[0].Text)
	}
	t.SetURL(c, at.To("url"), written)
	if t.URL == nil {
		return
	}
	if t.URL.IsLink {
		if len(query) > 0 {
			c.Problemf(at.To("query"), "query cannot be added to a url that is one template")
		}
		return
	}
	c.NoteHome(t.URL.Origin.Address)
	for _, f := range query {
		t.URL.AddQuery(f.Name, c.Template(at.To("query", f.Name), f.Value))
	}
	for _, p := range guard.QueryPairs(t.URL.FixedQuery()) {
		c.Journey.Secrets.AddField(p.Name, p.Value)
	}
	t.Step.ShownURL = t.URL.String()
}

// SetURL makes written the request's URL, and allows its origin. It leaves t.URL nil after reporting a problem.
func (t *Template) SetURL(c *step.Compiler, at step.Path, written *expr.Template) {
	if c.BadBase && !urltemplate.HasScheme(written) {
		return // reported at base_url
	}
	u, err := urltemplate.New(written, c.Base)
	if err != nil {
		c.Problemf(at, "the url is not usable: %v", err)
		return
	}
	t.URL = u
	t.Step.ShownURL = u.String()
	t.Step.Permit.Origin = u.Origin
	if !u.IsLink {
		t.Step.Origin = u.Origin
		c.Allow(at, u.Origin)
	}
}
