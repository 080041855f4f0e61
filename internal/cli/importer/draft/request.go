package draft

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/internal/config"
)

// Request is an HTTP request. At most one of its bodies is set.
type Request struct {
	Method string
	URL    URL
	Login  *Login
	// Digest says that the login answers a challenge, and is not sent as basic authentication.
	Digest  bool
	Headers []Field

	JSON      *config.Tree
	Form      []Field
	Multipart []Part
	Raw       string
	// given is the text that JSON or Form was read from.
	given string
}

// Part is a field of a multipart form; a file, if it has a Filename. Path names a file to send in place of Value.
type Part struct{ Name, Value, Path, Filename, ContentType string }

var (
	safeMethods   = Set("GET HEAD OPTIONS")
	unsafeMethods = Set("POST PUT PATCH DELETE")

	// framingHeaders follow from the request itself, so probe sets them itself.
	framingHeaders = Set("connection content-length proxy-connection keep-alive te x-synthetic")
	tracingHeaders = Set(`traceparent tracestate baggage sentry-trace b3 x-b3-traceid x-b3-spanid x-b3-sampled
		newrelic x-datadog-trace-id x-datadog-parent-id`)
	conditionalHeaders = Set("if-none-match if-modified-since")
)

// SetMethod reports false for a method that probe does not send.
func (r *Request) SetMethod(method string) bool {
	r.Method = strings.ToUpper(cmp.Or(method, http.MethodGet))
	return safeMethods[r.Method] || unsafeMethods[r.Method]
}

// IsSafe reports whether the method needs no declaration.
func (r *Request) IsSafe() bool { return !unsafeMethods[r.Method] }

// Header returns a header's first value.
func (r *Request) Header(name string) (string, bool) {
	for _, f := range r.Headers {
		if strings.EqualFold(f.Name, name) {
			return f.Value, true
		}
	}
	return "", false
}

// RemoveHeader removes each of a header's values.
func (r *Request) RemoveHeader(name string) {
	r.Headers = slices.DeleteFunc(r.Headers, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// AddHeader adds a header, or notes why not.
func (s *Step) AddHeader(name, value string) {
	const most = 500
	value = strings.TrimSpace(value)
	switch lower := strings.ToLower(name); {
	case lower == "transfer-encoding":
		s.Notef("the body is sent with its length, not in chunks")
	case framingHeaders[lower]:
	case len(s.Headers) == most:
		s.Losef("headers after the first %d are left out", most)
	case HasReference(name) || !httpguts.ValidHeaderFieldName(name):
		s.Losef("a header is left out: its name is not valid, or not written out")
	case !httpguts.ValidHeaderFieldValue(value) || !utf8.ValidString(value),
		lower == "host" && (HasTemplate(value) || !isHost(WithoutReferences(value, "1"))):
		s.Losef("the header %s is left out: its value cannot be sent", name)
	case lower == "upgrade":
		s.Losef("the header %s is left out; for a WebSocket, write a websocket step", name)
	case tracingHeaders[lower]:
		s.Notef("tracing headers are left out: each run has a trace of its own")
	default:
		s.Headers = append(s.Headers, Field{name, value})
	}
}

// DefaultHeader adds a header that has not been given.
func (s *Step) DefaultHeader(name, value string) {
	if _, given := s.Header(name); !given {
		s.AddHeader(name, value)
	}
}

// RemoveConditions removes the headers with which a browser asks for a 304, and reports whether there were any.
func (r *Request) RemoveConditions() bool {
	before := len(r.Headers)
	r.Headers = slices.DeleteFunc(r.Headers, func(f Field) bool { return conditionalHeaders[strings.ToLower(f.Name)] })
	return len(r.Headers) < before
}

// Place is where in a request a value stands.
type Place string

// The places, as notes name them.
const (
	InPath   Place = "path"
	InQuery  Place = "parameter"
	InHeader Place = "header"
	InField  Place = "field"
	// InNumber is a JSON number. It can only be replaced whole.
	InNumber Place = "number"
	InBody   Place = "body"
)

// Visitor returns what is to stand in a value's place. A path segment's name is the segment before it.
type Visitor func(place Place, name, value string) string

// Visit offers every value of the request, decoded.
func (r *Request) Visit(change Visitor) {
	r.URL.visit(change)
	for i, f := range r.Headers {
		r.Headers[i].Value = change(InHeader, f.Name, f.Value)
	}
	for i, f := range r.Form {
		r.Form[i].Value = change(InField, f.Name, f.Value)
	}
	for i, p := range r.Multipart {
		r.Multipart[i].Value = change(InField, p.Name, p.Value)
	}
	if r.JSON != nil {
		visitTree(r.JSON, "", change)
	}
	if r.isRawForm() {
		r.Raw = visitPairs(r.Raw, InField, change)
	} else if r.Raw != "" {
		r.Raw = change(InBody, "", r.Raw)
	}
}

func (r *Request) isRawForm() bool {
	contentType, _ := r.Header("Content-Type")
	return strings.Contains(contentType, formType) && encodedPairs.MatchString(r.Raw)
}

func visitTree(t *config.Tree, name string, change Visitor) {
	// A key called value takes its name from its parent, or from a key called name beside it.
	if t.Key != "value" {
		name = cmp.Or(t.Key, name)
	}
	switch {
	case t.Kind == config.TreeText:
		t.Value = change(InField, name, t.Value)
	case t.Kind == config.TreeBare && isNumber(t.Value):
		if changed := change(InNumber, name, t.Value); changed != t.Value {
			t.Kind = config.TreeText
			t.Value = changed
		}
	}
	if label := Child(t, "name"); label != nil && Child(t, "value") != nil && IsSecretName(label.Value) {
		name = label.Value
	}
	for _, child := range t.Children {
		visitTree(child, name, change)
	}
}

func isNumber(bare string) bool { return strings.ContainsAny(bare, "0123456789") }
