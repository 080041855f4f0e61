package checks

import (
	"cmp"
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

func (c *compiler) compileHTTP(at path, common *step, spec Step) *httpStep {
	common.method = strings.ToUpper(strings.TrimSpace(cmp.Or(spec.Method, http.MethodGet)))
	s := &httpStep{step: common, status: c.compileStatus(at, spec.Status), noRedirects: spec.NoRedirects}
	c.compileURL(at, s, spec.URL, spec.Query)
	c.compileHeaders(at, s, spec)
	c.compileBody(at, s, spec)
	c.compileSafety(at, s, spec, c.permitFor(at, s, spec))
	return s
}

func (c *compiler) compileStatus(at path, statuses []int) []int {
	for i, status := range statuses {
		if status < 200 || status > 599 {
			c.problemf(at.to("status", strconv.Itoa(i)), "%d is not a final HTTP status; use 200 to 599", status)
		}
	}
	return slices.Clone(statuses)
}

func (c *compiler) compileURL(at path, s *httpStep, address Text, query []Field) {
	if address == "" {
		c.problemf(at.to("url"), "step %q has no url; add one, such as url: https://shop.example.com/price", s.name)
		return
	}
	written := c.template(at.to("url"), Text(strings.TrimSpace(string(address))))
	if s.isWebSocket && len(written.parts) > 0 {
		written.parts[0].text = asHTTPURL(written.parts[0].text)
	}
	if c.compileTarget(at.to("url"), s, written); s.target == nil {
		return
	}
	if s.target.link {
		if len(query) > 0 {
			c.problemf(at.to("query"), "query cannot be added to a url that is one template")
		}
		return
	}
	c.noteHome(s.origin)
	for _, f := range query {
		s.target.addQuery(f.Name, c.template(at.to("query", f.Name), f.Value))
	}
	for _, p := range queryPairs(s.target.fixedQuery()) {
		c.journey.secrets.addField(p.name, p.value)
	}
	s.shownURL = s.target.String()
}

// compileTarget leaves the target nil after reporting a problem.
func (c *compiler) compileTarget(at path, s *httpStep, written *template) {
	if c.badBase && !hasScheme.MatchString(written.outline(asStar)) {
		return // reported at base_url
	}
	t, err := newTarget(written, c.base)
	if err != nil {
		c.problemf(at, "the url is not usable: %v", err)
		return
	}
	if s.target, s.shownURL = t, t.String(); !t.link {
		s.origin = t.origin
		c.allow(t.origin)
	}
}

func (c *compiler) compileHeaders(at path, s *httpStep, spec Step) {
	own := spec.Headers
	add := func(at path, f Field) {
		name := http.CanonicalHeaderKey(f.Name)
		value := c.template(at, f.Value)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			c.problemf(at, "%q is not a valid header name", f.Name)
		case slices.Contains(reservedHeaders, name), s.isWebSocket && slices.Contains(handshakeHeaders, name):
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
	has := func(fields []Field, name string) bool {
		return slices.ContainsFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
	}
	for _, f := range c.headers {
		if !has(own, f.Name) && spec.inherits(f) {
			add(path{"headers", f.Name}, f)
		}
	}
	switch {
	case spec.Auth != nil && has(own, "Authorization"):
		c.problemf(at.to("auth"), "the step has both auth and an Authorization header; keep one")
	case spec.Auth != nil:
		s.auth = c.compileAuth(at.to("auth"), spec.Auth)
	case has(own, "Authorization"):
	case has(c.headers, "Authorization"):
		if c.auth != nil && *c.auth != (Auth{}) {
			c.problemf(path{"auth"}, "the journey has both auth and an Authorization header; keep one")
		}
	case s.target != nil && s.target.user != nil:
		password, _ := s.target.user.Password()
		c.journey.secrets.add(password, hidden)
		s.auth = basicAuth{fixedTemplate(s.target.user.Username()), fixedTemplate(password)}
	case c.auth != nil:
		s.auth = c.compileAuth(path{"auth"}, c.auth)
	}
}

// inherits leaves out a journey's header that the step's auth replaces, or that would mislabel its body.
func (spec Step) inherits(header Field) bool {
	_, isGraphQL := spec.Protocol.(GraphQL)
	switch name, value := http.CanonicalHeaderKey(header.Name), strings.ToLower(header.Value.plain()); {
	case name == "Authorization":
		return spec.Auth == nil
	case name != "Content-Type":
		return true
	case spec.Form != nil:
		return strings.Contains(value, "urlencoded")
	case spec.JSON != "" || isGraphQL:
		return strings.Contains(value, "json")
	}
	return spec.Multipart == nil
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
		s.json = c.jsonTemplate(at.to("json"), spec.JSON)
	}
	if spec.Form != nil {
		given = append(given, "form")
		for _, f := range spec.Form {
			c.compileFormField(at.to("form", f.Name), s, f)
		}
	}
	if spec.Multipart != nil {
		given = append(given, "multipart")
		c.compileMultipart(at.to("multipart"), s, spec.Multipart)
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

func (c *compiler) compileFormField(at path, s *httpStep, f Field) {
	s.form = append(s.form, field{f.Name, c.template(at, f.Value)})
	if !f.Value.hasTemplate() {
		c.journey.secrets.addField(f.Name, f.Value.plain())
	}
}

// jsonTemplate compiles a document whose strings may hold templates.
func (c *compiler) jsonTemplate(at path, document Text) *jsonValue {
	return c.jsonDocument(at, document, func(at path, text Text) jsonValue {
		if !text.hasTemplate() {
			c.noteSecrets(text)
			c.journey.secrets.addField(at[len(at)-1], text.plain())
			return jsonValue{encoded: jsonQuote(text.plain())}
		}
		return jsonValue{text: c.template(at, text)}
	})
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
