package httpstep

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/step"
)

// A Connection header could name the marker as hop-by-hop, and a proxy would then strip it.
var reservedHeaders = []string{"Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Proxy-Connection", syntheticHeader}

// IsReservedHeader reports whether probe alone may set the header with this canonical name.
func IsReservedHeader(name string) bool { return slices.Contains(reservedHeaders, name) }

// CompileHeaders compiles the step's headers and credentials, and those that it inherits. It comes after the URL.
func (t *Template) CompileHeaders(c *step.Compiler, at step.Path, spec step.Spec) {
	for _, f := range spec.Headers {
		t.addHeader(c, at.To("headers", f.Name), f)
	}
	for _, f := range c.Headers {
		if !hasHeader(spec.Headers, f.Name) && t.inherits(spec, f) {
			t.addHeader(c, step.Path{"headers", f.Name}, f)
		}
	}
	t.chooseCredentials(c, at, spec)
	if _, isDigest := t.auth.(digestAuth); isDigest && t.options.HTTP2Only {
		c.Problemf(at.To("auth"), "gRPC has no Digest authentication; give this step another auth, or auth: off")
	}
}

func (t *Template) addHeader(c *step.Compiler, at step.Path, f step.Field) {
	name := http.CanonicalHeaderKey(f.Name)
	value := c.Template(at, f.Value)
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		c.Problemf(at, "%q is not a valid header name", f.Name)
	case IsReservedHeader(name), slices.Contains(t.options.OwnHeaders, name):
		c.Problemf(at, "probe sets the %s header itself; remove it", name)
	case name == "Host" && f.Value.HasTemplate():
		c.Problemf(at, "the Host header cannot hold a template; write it out")
	case !httpguts.ValidHeaderFieldValue(strings.TrimSpace(value.Starred())):
		c.Problemf(at, "the value of %s holds a line break or another control character", name)
	}
	if !f.Value.HasTemplate() {
		c.Journey.Secrets.AddField(name, f.Value.Plain())
	}
	if f.Name != name {
		if t.spelling == nil {
			t.spelling = map[string]string{}
		}
		t.spelling[name] = f.Name
	}
	t.headers = append(t.headers, field{name, value})
}

func hasHeader(fields []step.Field, name string) bool {
	return slices.ContainsFunc(fields, func(f step.Field) bool { return strings.EqualFold(f.Name, name) })
}

// inherits leaves out a journey's header that the step's auth replaces, or that would mislabel its body.
func (t *Template) inherits(spec step.Spec, header step.Field) bool {
	name := http.CanonicalHeaderKey(header.Name)
	value := strings.ToLower(header.Value.Plain())
	switch {
	case name == "Authorization":
		return spec.Auth == nil
	case name != "Content-Type":
		return true
	case spec.Form != nil:
		return strings.Contains(value, "urlencoded")
	case spec.JSON != "" || t.options.SendsJSON:
		return strings.Contains(value, "json")
	}
	return spec.Multipart == nil
}

// chooseCredentials prefers the step's own to the journey's header, that to the URL's, and those to the journey's auth.
func (t *Template) chooseCredentials(c *step.Compiler, at step.Path, spec step.Spec) {
	hasOwnHeader := hasHeader(spec.Headers, "Authorization")
	switch {
	case spec.Auth != nil && hasOwnHeader:
		c.Problemf(at.To("auth"), "the step has both auth and an Authorization header; keep one")
	case spec.Auth != nil:
		t.auth = compileAuth(c, at.To("auth"), spec.Auth)
	case hasOwnHeader:
	case hasHeader(c.Headers, "Authorization"):
		if c.Auth != nil && *c.Auth != (step.Auth{}) {
			c.Problemf(step.Path{"auth"}, "the journey has both auth and an Authorization header; keep one")
		}
	case t.URL != nil && t.URL.User != nil:
		password, _ := t.URL.User.Password()
		c.Journey.Secrets.Add(password, redact.Hidden)
		t.auth = basicAuth{user: expr.FixedTemplate(t.URL.User.Username()), password: expr.FixedTemplate(password)}
	case c.Auth != nil:
		t.auth = compileAuth(c, step.Path{"auth"}, c.Auth)
	}
}
