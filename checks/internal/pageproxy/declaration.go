package pageproxy

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/step/graphqlstep"
)

// A declaration is read narrowly when it lets a request be sent (permits), and widely when it holds one back (resembles).

// WebSocket is the method of a declaration that lets a WebSocket send.
const WebSocket = "WEBSOCKET"

// anyText stands for text within one segment of a path, or for the whole value of a parameter.
const anyText = "*"

// Declaration says which of a page's requests is meant by an item of requests. It is good for one request.
type Declaration struct {
	Method string
	Origin guard.Origin
	// Operation names a GraphQL operation, or is empty.
	Operation string
	// Form has fields that the body must have.
	Form []guard.Pair
	// Stop says that the request is never sent, DryRun that it gets a marker, and ReadOnly that it is claimed to write nothing.
	Stop, DryRun, ReadOnly bool

	writtenPath         string
	path, pathInAnyCase *regexp.Regexp
	query               []guard.Pair
}

// SetTarget takes a decoded path, and parameters that the query must have.
func (d *Declaration) SetTarget(path string, query []guard.Pair) {
	// Some servers end a segment at a semicolon or a backslash, so that "..;" would lead to another path.
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(path, "/")), regexp.QuoteMeta(anyText), `[^/;\\]+`)
	// Java's servers put the session into the links of a visitor who has no cookie yet.
	pattern = "^" + strings.ToValidUTF8(pattern, "\uFFFD") + `/?(;jsessionid=[\w.!-]*)?$`
	d.writtenPath, d.query = path, query
	d.path, d.pathInAnyCase = regexp.MustCompile(pattern), regexp.MustCompile("(?i)"+pattern)
}

// strictness is higher for a declaration that does more to keep its request from writing.
func (d *Declaration) strictness() int {
	switch {
	case d.Stop:
		return 3
	case d.DryRun:
		return 2
	case d.ReadOnly:
		return 0
	}
	return 1 // it is undone
}

// includes reports whether d means every request that the other does.
func (d *Declaration) includes(other *Declaration) bool {
	return d.path.MatchString(other.writtenPath) && hasParameters(other.query, d.query) && hasParameters(other.Form, d.Form) &&
		(d.Operation == "" || d.Operation == other.Operation)
}

func (d *Declaration) isWiderThan(other *Declaration) bool {
	return d.includes(other) && !other.includes(d)
}

func hasParameters(query, wanted []guard.Pair) bool {
	for _, w := range wanted {
		if !slices.ContainsFunc(query, func(p guard.Pair) bool { return p.Name == w.Name && isValue(p.Value, w.Value) }) {
			return false
		}
	}
	return true
}

func isValue(value, wanted string) bool { return value == wanted || wanted == anyText }

// hasTarget reports whether a request has the declared method, URL and fields beyond doubt.
func (d *Declaration) hasTarget(r *request) bool {
	sent := slices.Concat(r.query, r.fields) // many servers read a parameter from either
	for _, wanted := range slices.Concat(d.query, d.Form) {
		if slices.ContainsFunc(sent, func(p guard.Pair) bool { return p.Name == wanted.Name && !isValue(p.Value, wanted.Value) }) {
			return false
		}
	}
	return d.Method == r.meantMethod && d.Origin == r.origin && d.path.MatchString(r.url.Path) &&
		hasParameters(r.query, d.query) && hasParameters(r.fields, d.Form)
}

// permits reports whether a request is the declared one, and has nothing else in it that could write.
func (d *Declaration) permits(r *request) bool {
	isNamed := func(op graphqlstep.Operation) bool { return op.IsNamed(d.Operation) }
	writes := r.graphQL.Writes()
	switch {
	case !d.hasTarget(r) || len(d.unnamed(r.actions())) > 0:
		return false
	case d.Operation == "":
		return len(writes) == 0 && !r.graphQL.IsRead
	case r.graphQL.IsAmbiguous:
		return false
	case len(writes) == 0:
		return slices.ContainsFunc(r.graphQL.Operations, isNamed)
	}
	return len(writes) == 1 && isNamed(writes[0]) && (!d.ReadOnly || writes[0].MayBeReadOnly())
}

// resembles reports whether a server could take a request for the declared one. It leaves the origin aside, since a
// shop can have several names.
func (d *Declaration) resembles(r *request) bool {
	switch {
	case !d.resemblesTarget(r):
		return false
	case d.Operation == "":
		return (d.Method == r.method || d.Method == r.meantMethod) && !r.graphQL.IsRead
	case r.method == http.MethodOptions: // the browser asks first, with the URL of the request itself
		return false
	}
	return slices.ContainsFunc(r.graphQL.Operations, func(op graphqlstep.Operation) bool { return op.Mentions(d.Operation) })
}

// mayHideIn reports whether the declared operation could be in a request whose GraphQL probe cannot read.
func (d *Declaration) mayHideIn(r *request) bool {
	isUnread := len(r.graphQL.Operations) == 0 || r.graphQL.IsAmbiguous
	return d.Operation != "" && isUnread && d.resemblesTarget(r)
}

func (d *Declaration) resemblesTarget(r *request) bool {
	wanted := slices.Concat(d.query, d.Form)
	for i := range wanted {
		if wanted[i].Value == "" {
			wanted[i].Value = anyText
		}
	}
	hasPath := d.pathInAnyCase.MatchString(r.url.Path) || d.pathInAnyCase.MatchString(plainPath(r.url))
	return hasPath && hasParameters(slices.Concat(r.query, r.fields), wanted)
}

// plainPath is the path as a lenient server reads it: without parameters and empty segments, and split before it is decoded.
func plainPath(u *url.URL) string {
	segments := strings.Split(u.EscapedPath(), "/")
	for i, segment := range segments {
		segment, _, _ = strings.Cut(segment, ";")
		segment, _ = url.PathUnescape(segment) // EscapedPath has escaped it
		segments[i] = strings.NewReplacer("/", "_", ";", "_", `\`, "_").Replace(segment)
	}
	return path.Clean(strings.Join(segments, "/"))
}
