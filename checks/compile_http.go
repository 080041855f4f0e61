package checks

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
}

// A Connection header could name the marker as hop-by-hop, and a proxy would then strip it.
var reservedHeaders = []string{"Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Proxy-Connection", syntheticHeader}

func (c *compiler) compileStep(at path, spec Step, shared []Field) *httpStep {
	s := &httpStep{
		name:   cmp.Or(spec.Name, fmt.Sprint("step ", len(c.journey.steps)+1)),
		method: strings.ToUpper(strings.TrimSpace(cmp.Or(spec.Method, http.MethodGet))),
		status: slices.Clone(spec.Status), noRedirects: spec.NoRedirects, index: len(c.journey.steps),
	}
	if slices.ContainsFunc(c.journey.steps, func(earlier *httpStep) bool { return earlier.name == s.name }) {
		c.problemf(at.to("name"), "an earlier step is also named %q; give each its own name", s.name)
	}
	for i, status := range spec.Status {
		if status < 200 || status > 599 {
			c.problemf(at.to("status", strconv.Itoa(i)), "%d is not a final HTTP status; use 200 to 599", status)
		}
	}
	c.compileURL(at, s, spec)
	c.compileHeaders(at, s, spec.Headers, shared)
	c.compileBody(at, s, spec)
	c.compileSafety(at, s, spec)
	s.judgement = c.compileJudgement(at, spec)
	s.needsBody = s.needsBody || s.proof != nil && s.proof.readsBody()
	if s.method == http.MethodHead && s.needsBody {
		c.problemf(at.to("method"), "the answer to HEAD has no body to read; use GET")
	}
	return s
}

func (c *compiler) compileURL(at path, s *httpStep, spec Step) {
	if spec.URL == "" {
		c.problemf(at.to("url"), "step %q has no url; add one, such as url: https://shop.example.com/price", s.name)
		return
	}
	written := c.template(at.to("url"), Text(strings.TrimSpace(string(spec.URL))))
	if c.badBase && !hasScheme.MatchString(written.outline(asStar)) {
		return // reported at base_url
	}
	t, err := newTarget(written, c.base)
	if err != nil {
		c.problemf(at.to("url"), "the url is not usable: %v", err)
		return
	}
	s.target = t
	if t.link {
		if len(spec.Query) > 0 {
			c.problemf(at.to("query"), "query cannot be added to a url that is one template")
		}
		return
	}
	c.allow(t.origin)
	for _, f := range spec.Query {
		t.addQuery(f.Name, c.template(at.to("query", f.Name), f.Value))
	}
	for _, p := range queryPairs(t.fixedQuery()) {
		c.journey.secrets.addField(p.name, p.value)
	}
}

func (c *compiler) compileHeaders(at path, s *httpStep, own, shared []Field) {
	add := func(at path, f Field) {
		name := http.CanonicalHeaderKey(f.Name)
		value := c.template(at, f.Value)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			c.problemf(at, "%q is not a valid header name", f.Name)
		case slices.Contains(reservedHeaders, name):
			c.problemf(at, "probe sets the %s header itself; remove it", name)
		case name == "Host" && f.Value.hasTemplate():
			c.problemf(at, "the Host header cannot hold a template; write it out")
		case !httpguts.ValidHeaderFieldValue(strings.TrimSpace(value.outline(asStar))):
			c.problemf(at, "the value of %s holds a line break or another control character", name)
		}
		if !f.Value.hasTemplate() {
			c.journey.secrets.addField(name, f.Value.plain())
		}
		s.headers = append(s.headers, field{name, value})
	}
	for _, f := range own {
		add(at.to("headers", f.Name), f)
	}
	for _, f := range shared {
		if !slices.ContainsFunc(own, func(o Field) bool { return strings.EqualFold(o.Name, f.Name) }) {
			add(path{"headers", f.Name}, f)
		}
	}
	if s.target != nil && s.target.user != nil && s.fixedHeader().Get("Authorization") == "" {
		password, _ := s.target.user.Password()
		c.journey.secrets.add(password, hidden)
		credential := base64.StdEncoding.EncodeToString([]byte(s.target.user.Username() + ":" + password))
		add(at.to("url"), Field{"Authorization", Text("Basic " + credential)})
	}
}

// fixedHeader is the step's headers as far as they are known before a run.
func (s *httpStep) fixedHeader() http.Header {
	header := http.Header{}
	for _, f := range s.headers {
		header.Add(f.name, f.value.outline(asStar))
	}
	return header
}

func (c *compiler) compileBody(at path, s *httpStep, spec Step) {
	var given []string
	if spec.JSON != "" {
		given = append(given, "json")
		s.json = c.jsonDocument(at.to("json"), spec.JSON, func(at path, text Text) jsonValue {
			if !text.hasTemplate() {
				c.noteSecrets(text)
				c.journey.secrets.addField(at[len(at)-1], text.plain())
				return jsonValue{encoded: jsonQuote(text.plain())}
			}
			return jsonValue{text: c.template(at, text)}
		})
	}
	if spec.Form != nil {
		given = append(given, "form")
		for _, f := range spec.Form {
			s.form = append(s.form, field{f.Name, c.template(at.to("form", f.Name), f.Value)})
			if !f.Value.hasTemplate() {
				c.journey.secrets.addField(f.Name, f.Value.plain())
			}
		}
	}
	if spec.Body != "" {
		given = append(given, "body")
		s.raw = c.template(at.to("body"), spec.Body)
		s.raw.escapeForBody(s.fixedHeader().Get("Content-Type"))
	}
	if len(given) > 1 {
		c.problemf(at.to(given[1]), "a step has one body, but this one has %s; keep one", strings.Join(given, " and "))
	}
	if len(given) > 0 && spec.Method == "" {
		c.problemf(at.to(given[0]), "step %q has a body but no method; add method: POST, or method: GET if that is meant", s.name)
	}
}

func (c *compiler) jsonDocument(at path, document Text, compileString func(path, Text) jsonValue) *jsonValue {
	value, err := parseJSON(document, func(keys []string, text Text) jsonValue { return compileString(at.to(keys...), text) })
	if err != nil {
		c.problemf(at, "this is not valid JSON: %v", err)
		return nil
	}
	c.checkJSONKeys(at, value)
	return &value
}

func (c *compiler) checkJSONKeys(at path, value jsonValue) {
	for _, m := range value.members {
		if Text(m.key).hasTemplate() {
			c.problemf(at.to(m.key), "a JSON key cannot hold a template; only values can")
		}
		c.checkJSONKeys(at.to(m.key), m.value)
	}
}
