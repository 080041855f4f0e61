package discovery

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// rule sends some requests to some backends.
type rule struct {
	match pathMatch
	path  string
	query map[string]string
	// namesGET is set for a rule that asks for that method, and needsMore for one that no plain GET can match.
	namesGET, needsMore bool
	// alters is set if the backend gets another request than the one that was sent.
	alters   bool
	backends []backend
}

type pathMatch int

const (
	fallback pathMatch = iota // the default backend
	prefix                    // by whole segments
	pattern                   // a regular expression from the start of the path, which a plain text also is
	wholePattern
	exact
)

// backend has no service if it is something else, such as a bucket.
type backend struct {
	namespace, service string
	// port is 0 if it is given by name.
	port, weight int
}

func (r rule) takes(target *url.URL) bool {
	for name, value := range r.query {
		if target.Query().Get(name) != value {
			return false
		}
	}
	return !r.needsMore && r.takesPath(target.Path)
}

func (r rule) takesPath(path string) bool {
	switch r.match {
	case fallback:
		return true
	case exact:
		return path == r.path
	case prefix:
		return strings.HasPrefix(path+"/", strings.TrimSuffix(r.path, "/")+"/")
	case wholePattern:
		matches, _ := regexp.MatchString("^(?:"+r.path+")$", path) // one that Go cannot read matches nothing
		return matches
	default:
		matches, _ := regexp.MatchString("^(?:"+r.path+")", path)
		return matches || strings.HasPrefix(path, r.path)
	}
}

// outranks gives the order of the Gateway API, of which that of an Ingress is the beginning.
func (r rule) outranks(other rule) bool { return slices.Compare(r.rank(), other.rank()) > 0 }

func (r rule) rank() []int {
	count := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	return []int{count(r.match == exact), count(r.match != fallback), len(r.path), count(r.namesGET), len(r.query)}
}

// bestOf returns the rule that takes a request. Of equals, it is the first.
func bestOf(rules []rule, target *url.URL) (best rule, found bool) {
	for _, r := range rules {
		if r.takes(target) && (!found || r.outranks(best)) {
			best, found = r, true
		}
	}
	return best, found
}

// heaviest is the backend that gets the most requests. It is the zero value if none gets any, as with a redirect.
func (r rule) heaviest() (most backend) {
	for _, b := range r.backends {
		if b.weight > most.weight {
			most = b
		}
	}
	return most
}
