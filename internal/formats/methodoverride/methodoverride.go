// Package methodoverride finds the headers and parameters that web frameworks read as a request's real method.
// With one of them, a GET can delete.
package methodoverride

import (
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

var (
	headers = []string{"x-http-method-override", "x-http-method", "x-method-override"}
	// inBody matches _method as a form parameter, a multipart field or a JSON key.
	inBody = lazyregexp.New(`(?i)(^|[&;])\s*(_|%5f)method=|name="?_method\b|"_method"\s*:`)
)

// IsHeader reports whether a header of this name overrides the method. It takes - and _ alike, as CGI-style servers do.
func IsHeader(name string) bool {
	if !strings.HasPrefix(name, "x") && !strings.HasPrefix(name, "X") { // which spares the usual headers a copy
		return false
	}
	return slices.Contains(headers, strings.ReplaceAll(strings.ToLower(name), "_", "-"))
}

// IsParameter reports whether a query parameter, form field or JSON key of this name overrides the method.
func IsParameter(name string) bool {
	return strings.EqualFold(strings.TrimSpace(name), "_method") || IsHeader(name)
}

// InQuery returns the parameter of an encoded query that overrides the method, or "". It splits on ; as well as &,
// because some servers do.
func InQuery(query string) string {
	for field := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, _, _ := strings.Cut(field, "=")
		if decoded, err := url.QueryUnescape(name); err == nil {
			name = decoded
		}
		if IsParameter(name) {
			return name
		}
	}
	return ""
}

// InBody returns the field that overrides the method in a body of unknown format, or "".
func InBody(body string) string {
	if name := InQuery(body); name != "" {
		return name
	}
	// The pattern takes seconds over a large body, so a plain search comes first.
	if strings.Contains(strings.ToLower(body), "method") && inBody.MatchString(body) {
		return "_method"
	}
	return ""
}
