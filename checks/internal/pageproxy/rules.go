package pageproxy

import (
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/guard"
)

// Rules are what one step lets the page do beyond reading, and what it adds to the page's requests.
type Rules struct {
	Declared []*Declaration
	// Writes has what any browser step of the journey says would write. None of it passes for a read, whatever its method.
	Writes []*Declaration
	// Credentials are added to the requests for Home alone, and Common to all.
	Home                guard.Origin
	Credentials, Common http.Header
	// UserAgent is put after the browser's own.
	UserAgent string
}

// activeRules are the rules in force, and what has been made of them.
type activeRules struct {
	Rules
	// used has the request that each declaration was used for.
	used  map[*Declaration]*request
	ended chan struct{}
}

func newActiveRules(rules Rules) *activeRules {
	return &activeRules{Rules: rules, used: map[*Declaration]*request{}, ended: make(chan struct{})}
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
	covering := slices.DeleteFunc(slices.Clone(a.Declared), func(d *Declaration) bool { return !a.covers(d, r) })
	for _, d := range covering {
		if slices.ContainsFunc(covering, d.isWiderThan) {
			continue
		}
		if a.used[d] != nil {
			if found == nil || r.repeats(a.used[d]) {
				found = d
			}
		} else if d.Stop || !a.hasSentAnotherAction(d, r, covering) {
			a.used[d] = r
			return d, true
		}
	}
	return found, false
}

// hasSentAnotherAction keeps an item that is listed twice to one action, so that its second use cannot be the order.
func (a *activeRules) hasSentAnotherAction(d *Declaration, r *request, covering []*Declaration) bool {
	return slices.ContainsFunc(covering, func(twin *Declaration) bool {
		return a.used[twin] != nil && twin.includes(d) && d.includes(twin) && d.isAnotherAction(r, a.used[twin])
	})
}

func (a *activeRules) covers(d *Declaration, r *request) bool {
	if d.Stop {
		return d.Origin == r.origin && d.resembles(r)
	}
	return d.permits(r) && !slices.ContainsFunc(a.Writes, func(other *Declaration) bool { return a.overrules(other, d, r) })
}

// overrules reports whether a stricter declaration keeps d from sending a request. Without that, a read_only for /api/*
// would send the order that /api/orders is to stop or to mark.
func (a *activeRules) overrules(other, d *Declaration, r *request) bool {
	if other.strictness() <= d.strictness() || other.Origin != r.origin || !other.resembles(r) && !other.mayHideIn(r) {
		return false
	}
	if !slices.Contains(a.Declared, other) {
		return !other.includes(d) // a form of several pages may post each of them to one URL, in a step of its own
	}
	return other.Stop || !other.isWiderThan(d)
}

// isWrite reports whether the journey says that a request writes, although it looks like a read.
func (a *activeRules) isWrite(r request) bool {
	if r.method == http.MethodHead {
		r.method = http.MethodGet // most servers answer both with the same code
	}
	return slices.ContainsFunc(a.Writes, func(d *Declaration) bool { return d.resembles(&r) })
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
