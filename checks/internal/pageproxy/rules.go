package pageproxy

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/step/graphqlstep"
)

// WebSocket is the method of a declaration that lets a WebSocket send.
const WebSocket = "WEBSOCKET"

// Rules are what one step lets the page do beyond reading, and what it adds to the page's requests.
type Rules struct {
	Declared []*Declaration
	// Writes has what any step of the journey says would write. None of it passes for a read, whatever its method.
	Writes []*Declaration
	// Credentials are added to the requests for Home alone, and Common to all.
	Home                guard.Origin
	Credentials, Common http.Header
	// UserAgent is put after the browser's own.
	UserAgent string
}

// Declaration says which of a page's requests is meant by an item of requests. It is good for one request.
type Declaration struct {
	Method string
	Origin guard.Origin
	// Operation names a GraphQL operation, or is empty.
	Operation string
	// Stop says that the request is never sent. ReadOnly says that it is claimed to write nothing.
	Stop, ReadOnly bool

	path  *regexp.Regexp
	query []guard.Pair
}

// SetTarget takes a decoded path, in which * stands for text within one segment, and parameters that the query must have.
func (d *Declaration) SetTarget(path string, query []guard.Pair) {
	// Some servers end a segment at a semicolon or a backslash, so that "..;" would lead to another path.
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(path, "/")), `\*`, `[^/;\\]+`)
	d.path = regexp.MustCompile("^" + strings.ToValidUTF8(pattern, "\uFFFD") + "/?$")
	d.query = query
}

func (d *Declaration) hasTarget(r *request) bool {
	if d.Method != r.method || d.Origin != r.origin || !d.path.MatchString(r.url.Path) {
		return false
	}
	sent := guard.QueryPairs(r.url.RawQuery)
	for _, wanted := range d.query {
		contradicts := func(p guard.Pair) bool { return p.Name == wanted.Name && p.Value != wanted.Value }
		if !slices.Contains(sent, wanted) || !d.Stop && slices.ContainsFunc(sent, contradicts) {
			return false
		}
	}
	return true
}

// covers errs on the side of stopping: a stop takes a request that has its operation anywhere, and any other
// declaration only one that has nothing else that could write.
func (d *Declaration) covers(r *request) bool {
	if !d.hasTarget(r) {
		return false
	}
	isNamed := func(op graphqlstep.Operation) bool { return op.IsNamed(d.Operation) }
	switch {
	case d.Operation == "":
		return len(r.graphQL.Operations) == 0 || d.Stop && !r.graphQL.IsRead
	case d.Stop:
		return slices.ContainsFunc(r.graphQL.Operations, func(op graphqlstep.Operation) bool { return op.Mentions(d.Operation) })
	case r.graphQL.IsAmbiguous:
		return false
	}
	writes := r.graphQL.Writes()
	if len(writes) == 0 {
		return slices.ContainsFunc(r.graphQL.Operations, isNamed)
	}
	return len(writes) == 1 && isNamed(writes[0]) && (!d.ReadOnly || writes[0].MayBeReadOnly())
}

// activeRules are the rules in force, and what has been made of them.
type activeRules struct {
	Rules
	used  map[*Declaration]bool
	ended chan struct{}
}

func newActiveRules(rules Rules) *activeRules {
	return &activeRules{Rules: rules, used: map[*Declaration]bool{}, ended: make(chan struct{})}
}

// SetRules replaces the rules. A request that waits to be claimed under the old ones is blocked.
func (p *Proxy) SetRules(rules Rules) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.rules.ended)
	p.rules = newActiveRules(rules)
}

// match returns the declaration that covers a request, or nil. isFresh says that this request has used it up.
// The caller holds the proxy's lock.
func (a *activeRules) match(r *request) (found *Declaration, isFresh bool) {
	covering := slices.DeleteFunc(slices.Clone(a.Declared), func(d *Declaration) bool { return !d.covers(r) })
	if slices.ContainsFunc(covering, func(d *Declaration) bool { return d.Stop }) {
		covering = slices.DeleteFunc(covering, func(d *Declaration) bool { return !d.Stop })
	}
	for _, found = range covering {
		if !a.used[found] {
			a.used[found] = true
			return found, true
		}
	}
	return found, false
}

// isWrite reports whether the journey says that a request writes, although it looks like a read.
func (a *activeRules) isWrite(r request) bool {
	if r.method == http.MethodHead {
		r.method = http.MethodGet // most servers answer both with the same code
	}
	return slices.ContainsFunc(a.Writes, func(d *Declaration) bool { return d.covers(&r) })
}

// hopByHop are the headers that concern only one connection.
var hopByHop = []string{
	"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding",
	"Upgrade",
}

// headerFor returns the request's header as it is to be sent.
func (a *activeRules) headerFor(r *request) http.Header {
	header := r.header.Clone()
	if a.UserAgent != "" {
		header.Set("User-Agent", strings.TrimSpace(header.Get("User-Agent")+" "+a.UserAgent))
	}
	if r.origin == a.Home {
		addCredentials(header, a.Credentials)
	}
	for name, values := range a.Common {
		header[name] = values
	}
	return header
}

// addCredentials leaves what the page has set itself, such as a token that it got by signing in.
func addCredentials(header, credentials http.Header) {
	for name, values := range credentials {
		switch {
		case name == "Content-Type":
		case name == "Cookie":
			header.Set(name, strings.Join(slices.Concat(values, header[name]), "; "))
		case name == "User-Agent" || name == "Accept-Language" || header[name] == nil:
			header[name] = values
		}
	}
}
