package checks

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
)

// compileSafety gives a request the permit that its protocol grants, if all else about it is safe too. A step that
// earns none keeps the zero value, which the guard refuses.
func (c *compiler) compileSafety(at path, s *httpStep, spec Step, granted permit) {
	before := len(c.problems)
	if spec.DryRun != nil {
		c.compileDryRun(at, s, *spec.DryRun)
	}
	sample := s.sampleRequest()
	if spec.DryRun != nil {
		var err error
		if sample, err = s.marker.apply(sample); err != nil {
			c.problemf(at.to("dry_run"), "%v", err)
		}
	}
	if name := sample.methodOverride(); name != "" {
		where := at
		if sample.header[name] != nil {
			where = at.to("headers", name)
		}
		c.problemf(where, "%s overrides the method, which would hide a write from probe; set method itself", name)
	}
	if s.target == nil {
		return
	}
	if s.target.link && granted != safeMethod {
		c.problemf(at.to("url"), "the url of a %s must be written out; a template can fill only part of it", s.method)
	}
	if len(c.problems) == before {
		s.permit = granted
	}
	if s.permit == declaredReadOnly {
		s.readOnly = spec.ReadOnly
	}
	if s.permit == markedDryRun {
		endpointPath, _, _ := strings.Cut(s.target.rest.outline(asStar), "?")
		s.endpoint = digest(s.method, s.target.origin.String(), strings.TrimSuffix(endpointPath, "/"))
		s.lanes = []string{s.endpoint}
		if spec.DryRun.Group != "" {
			s.group = digest("group", spec.DryRun.Group)
			s.lanes = append(s.lanes, s.group)
		}
		s.digest = digest(s.endpoint, fmt.Sprint(s.marker.header, s.marker.query, s.marker.form), string(spec.DryRun.JSON), s.proof.shown)
	}
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

func (c *compiler) permitFor(at path, s *httpStep, spec Step) permit {
	switch {
	case Text(spec.Method).hasTemplate():
		c.problemf(at.to("method"), "the method cannot hold a template; write it out")
	case !slices.Contains(methods, s.method):
		c.problemf(at.to("method"), "unknown method %q; use one of %s", spec.Method, strings.Join(methods, ", "))
	case spec.DryRun != nil && spec.ReadOnly != "":
		c.problemf(at.to("read_only"), "a step is either read_only or a dry_run; keep one")
	case spec.DryRun != nil:
		return markedDryRun
	case isSafeMethod(s.method):
		return safeMethod
	case spec.ReadOnly != "" && s.method != http.MethodPost:
		c.problemf(at.to("read_only"), "read_only is for POST only; a %s needs dry_run with a marker and a proof", s.method)
	case spec.ReadOnly != "":
		if c.checkReason(at, spec.ReadOnly) {
			return declaredReadOnly
		}
	case s.method == http.MethodPost:
		c.problemf(at.to("method"), "this POST could write to production; add dry_run with a marker and a proof, or read_only with the reason why it writes nothing")
	default:
		c.problemf(at.to("method"), "this %s could write to production; add dry_run with a marker and a proof", s.method)
	}
	return refused
}

func (c *compiler) checkReason(step path, text string) bool {
	booleans := []string{"true", "false", "yes", "no", "y", "n", "on", "off", "null"}
	if !strings.ContainsFunc(text, unicode.IsLetter) || slices.Contains(booleans, strings.ToLower(strings.TrimSpace(text))) {
		c.problemf(step.to("read_only"), "read_only takes a reason in words, such as read_only: searches and writes nothing")
		return false
	}
	return true
}

func (c *compiler) compileDryRun(step path, s *httpStep, spec DryRun) {
	at := step.to("dry_run")
	s.marker = marker{
		header: c.markerPairs(at.to("header"), spec.Header),
		query:  c.markerPairs(at.to("query"), spec.Query),
		form:   c.markerPairs(at.to("form"), spec.Form),
	}
	for _, p := range s.marker.header {
		name := http.CanonicalHeaderKey(p.name)
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(p.value) || name == "Host" || slices.Contains(reservedHeaders, name) {
			c.problemf(at.to("header", p.name), "%q cannot carry the marker; use a header of its own, such as X-Dry-Run", p.name)
		}
	}
	if spec.JSON != "" {
		s.marker.json = c.jsonDocument(at.to("json"), spec.JSON, func(at path, text Text) jsonValue {
			return jsonValue{encoded: jsonQuote(c.markerValue(at, text))}
		})
		if s.marker.json != nil && (s.marker.json.kind != jsonObject || !saysSomething(*s.marker.json)) {
			c.problemf(at.to("json"), "a json marker is an object with a value in it, such as {dry_run: true}")
		}
	}
	if len(spec.Header)+len(spec.Query)+len(spec.Form) == 0 && spec.JSON == "" {
		c.problemf(at, `dry_run has no marker; add header, query, json or form, such as header: {X-Dry-Run: "true"}`)
	}
	c.compileProof(at, s, spec.Proof)
	for i, status := range s.status {
		if !mayHaveWritten(status) {
			c.problemf(step.to("status", strconv.Itoa(i)), "a dry run is proven only by a 2xx, 302 or 303, so %d could never pass", status)
			break
		}
	}
}

func (c *compiler) compileProof(at path, s *httpStep, source Text) {
	if strings.TrimSpace(string(source)) == "" {
		c.problemf(at, "dry_run has no proof; add one, such as proof: json.dry_run == true")
		return
	}
	s.proof = c.conditionOn(s.step, at.to("proof"), source)
	if s.proof != nil && !s.proof.readsBody() && !s.proof.reads("headers") {
		c.problemf(at.to("proof"), "the proof must read json, headers or body: a real write could pass `%s` too", s.proof.shown)
	}
}

func (c *compiler) markerPairs(at path, fields []Field) []pair {
	var pairs []pair
	for _, f := range fields {
		if strings.TrimSpace(f.Name) == "" || Text(f.Name).hasTemplate() {
			c.problemf(at.to(f.Name), "the marker's name must be written out")
		}
		pairs = append(pairs, pair{f.Name, c.markerValue(at.to(f.Name), f.Value)})
	}
	return pairs
}

func (c *compiler) markerValue(at path, text Text) string {
	c.noteSecrets(text)
	if text.hasTemplate() {
		c.problemf(at, "the marker cannot hold a template: it must be the same in every run")
	} else if strings.TrimSpace(text.plain()) == "" {
		c.problemf(at, `the marker is empty; give it the value that the server looks for, such as "true"`)
	}
	return text.plain()
}

func saysSomething(v jsonValue) bool {
	if v.kind == jsonScalar {
		return v.encoded != "null"
	}
	return slices.ContainsFunc(v.members, func(m jsonMember) bool { return saysSomething(m.value) })
}

// mayHaveWritten reports whether a server could answer a real write with this status.
func mayHaveWritten(status int) bool {
	return status/100 == 2 || status == http.StatusFound || status == http.StatusSeeOther
}

// sampleRequest is the step's request with its templates unfilled, for the guard's checks to be tried at load.
func (s *httpStep) sampleRequest() request {
	r := request{step: s, method: s.httpMethod(), url: &url.URL{}, header: s.fixedHeader(), json: s.json}
	if s.target != nil {
		r.url.RawQuery = s.target.fixedQuery()
	}
	for _, f := range s.form {
		r.form = append(r.form, pair{f.name, f.value.outline(asStar)})
	}
	if s.raw != nil {
		r.raw = s.raw.outline(asStar)
	}
	return r
}
