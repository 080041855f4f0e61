package httpstep

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/jsondoc"
	"github.com/probe/probe/checks/internal/step"
)

// CompileSafety gives the request's permit the ground that its kind has granted, if all else about the request is safe
// too. It comes last. A step that earns no ground keeps guard.Refused.
func (t *Template) CompileSafety(c *step.Compiler, at step.Path, spec step.Spec, granted guard.Ground) {
	s := t.Step
	before := len(c.Problems)
	sample := t.Sample()
	if spec.DryRun != nil {
		t.compileDryRun(c, at, *spec.DryRun)
		var err error
		sample, err = s.Permit.Marker.Apply(sample)
		if err != nil {
			c.Problemf(at.To("dry_run"), "%v", err)
		}
	}
	if name := sample.MethodOverride(); name != "" {
		where := at
		if sample.Header[name] != nil {
			where = at.To("headers", name)
		}
		c.Problemf(where, "%s overrides the method, which would hide a write from probe; set method itself", name)
	}
	if t.URL == nil {
		return
	}
	if t.URL.IsLink && granted != guard.SafeMethod {
		c.Problemf(at.To("url"), "the url of a %s must be written out; a template can fill only part of it", s.Method)
	}
	if len(c.Problems) > before {
		return
	}
	s.Permit.Ground = granted
	if granted == guard.DeclaredReadOnly {
		s.ReadOnly = spec.ReadOnly
	}
	if granted == guard.DryRun {
		path, _, _ := strings.Cut(t.URL.FixedRest(), "?")
		c.IdentifyDryRun(s, strings.TrimSuffix(path, "/"), *spec.DryRun)
	}
}

func (t *Template) compileDryRun(c *step.Compiler, stepAt step.Path, spec step.DryRun) {
	at := stepAt.To("dry_run")
	t.Step.Permit.Marker = compileMarker(c, at, spec)
	c.CompileProof(at, t.Step, spec.Proof)
	for i, status := range t.status {
		if !mayHaveWritten(status) {
			c.Problemf(stepAt.To("status", strconv.Itoa(i)),
				"a dry run is proven only by a 2xx, 302 or 303, so %d could never pass", status)
			break
		}
	}
}

func compileMarker(c *step.Compiler, at step.Path, spec step.DryRun) guard.Marker {
	marker := guard.Marker{
		Header: markerPairs(c, at.To("header"), spec.Header),
		Query:  markerPairs(c, at.To("query"), spec.Query),
		Form:   markerPairs(c, at.To("form"), spec.Form),
	}
	for _, p := range marker.Header {
		name := http.CanonicalHeaderKey(p.Name)
		isValid := httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(p.Value)
		if !isValid || name == "Host" || IsReservedHeader(name) {
			c.Problemf(at.To("header", p.Name), "%q cannot carry the marker; use a header of its own, such as X-Dry-Run", p.Name)
		}
	}
	if spec.JSON != "" {
		marker.JSON = c.JSONDocument(at.To("json"), spec.JSON, func(at step.Path, text expr.Text) jsondoc.Value {
			return jsondoc.String(markerValue(c, at, text))
		})
		if marker.JSON != nil && (marker.JSON.Kind != jsondoc.Object || !hasValue(*marker.JSON)) {
			c.Problemf(at.To("json"), "a json marker is an object with a value in it, such as {dry_run: true}")
		}
	}
	if len(spec.Header)+len(spec.Query)+len(spec.Form) == 0 && spec.JSON == "" {
		c.Problemf(at, `dry_run has no marker; add header, query, json or form, such as header: {X-Dry-Run: "true"}`)
	}
	return marker
}

func markerPairs(c *step.Compiler, at step.Path, fields []step.Field) []guard.Pair {
	var pairs []guard.Pair
	for _, f := range fields {
		if strings.TrimSpace(f.Name) == "" || expr.Text(f.Name).HasTemplate() {
			c.Problemf(at.To(f.Name), "the marker's name must be written out")
		}
		pairs = append(pairs, guard.Pair{Name: f.Name, Value: markerValue(c, at.To(f.Name), f.Value)})
	}
	return pairs
}

func markerValue(c *step.Compiler, at step.Path, text expr.Text) string {
	c.NoteSecrets(text)
	if text.HasTemplate() {
		c.Problemf(at, "the marker cannot hold a template: it must be the same in every run")
	} else if strings.TrimSpace(text.Plain()) == "" {
		c.Problemf(at, `the marker is empty; give it the value that the server looks for, such as "true"`)
	}
	return text.Plain()
}

// hasValue reports whether v is, or holds, a scalar other than null.
func hasValue(v jsondoc.Value) bool {
	if v.Kind == jsondoc.Scalar {
		return v.Encoded != "null"
	}
	return slices.ContainsFunc(v.Members, func(m jsondoc.Member) bool { return hasValue(m.Value) })
}
