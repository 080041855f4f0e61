package guard

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/probe/probe/checks/internal/jsondoc"
	"github.com/probe/probe/internal/formats/methodoverride"
)

// Request is what a sender wants sent. Only the guard can turn it into an HTTP request.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	// Spelling maps canonical header names to how the author wrote them, where that differs.
	Spelling map[string]string
	// At most one of JSON, Form and Raw is the body. It is kept apart so that the guard can read it and add a marker.
	JSON *jsondoc.Value
	Form []Pair
	Raw  string
	// EncodeForm, if set, takes the place of URL encoding for the form.
	EncodeForm func(fields []Pair) (body []byte, contentType string)
	// Encode, if set, turns the body, with its marker, into what goes on the wire.
	Encode func(body []byte) ([]byte, error)
	// ProvenRead is for a permit whose ground is [ProvenEachTime].
	ProvenRead bool
	// StandsFor is set for a page's POST whose method overrides all name this method. It needs a permit for that.
	StandsFor string
}

// Pair is a header, or a field of a query or form.
type Pair struct{ Name, Value string }

// MethodOverride names the header or parameter, if any, that frameworks read as the real method.
func (r Request) MethodOverride() string {
	for name := range r.Header {
		if methodoverride.IsHeader(name) {
			return name
		}
	}
	for _, p := range r.Form {
		if methodoverride.IsParameter(p.Name) {
			return p.Name
		}
	}
	for _, p := range keysOf(r.JSON) {
		if methodoverride.IsParameter(p.Name) {
			return "_method"
		}
	}
	return cmp.Or(methodoverride.InQuery(r.URL.RawQuery), methodoverride.InBody(r.Raw))
}

// body returns the body as text, and its content type if that follows from its kind.
func (r Request) body() (body []byte, contentType string) {
	switch {
	case r.JSON != nil:
		return r.JSON.AppendTo(nil), "application/json"
	case r.Form != nil && r.EncodeForm != nil:
		return r.EncodeForm(r.Form)
	case r.Form != nil:
		return []byte(encodePairs(r.Form)), "application/x-www-form-urlencoded"
	}
	return []byte(r.Raw), ""
}

// keysOf lists the keys of an object, which may be nil.
func keysOf(object *jsondoc.Value) []Pair {
	if object == nil {
		return nil
	}
	keys := make([]Pair, len(object.Members))
	for i, m := range object.Members {
		keys[i].Name = m.Key
	}
	return keys
}

// QueryPairs splits on ; as well as &, and keeps what it cannot decode: it must see all that any server would.
func QueryPairs(query string) []Pair {
	var pairs []Pair
	for field := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(field, "=")
		pairs = append(pairs, Pair{unescapeQuery(name), unescapeQuery(value)})
	}
	return pairs
}

func unescapeQuery(s string) string {
	if decoded, err := url.QueryUnescape(s); err == nil {
		return decoded
	}
	return s
}

func encodePairs(pairs []Pair) string {
	fields := make([]string, len(pairs))
	for i, p := range pairs {
		fields[i] = url.QueryEscape(p.Name) + "=" + url.QueryEscape(p.Value)
	}
	return strings.Join(fields, "&")
}
