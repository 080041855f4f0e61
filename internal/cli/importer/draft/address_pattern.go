package draft

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

var (
	// addressParts are the origin, the path, and the mark that starts a query or a path's parameters. Each may be empty.
	addressParts = lazyregexp.New(`^((?:https?:)?//[^/?#]*)?([^;?#]*)[^?#]*(\??)`)
	defaultPort  = lazyregexp.New(`:(80|443)$`)
	digits       = lazyregexp.New(`^\d+$`)
	// unusual finds what a browser and a server may escape differently.
	unusual = lazyregexp.New(`[^\w.~@:,=+$!*-]`)
)

// AddressPattern matches the address, whatever its ids, its tokens and the content of its query.
func AddressPattern(address string, anyOrigin bool) string {
	m := addressParts.FindStringSubmatch(address)
	origin := "(https?://[^/]+)?"
	if m[1] != "" && anyOrigin {
		origin = "https?://[^/]+"
	}
	if u, _, err := ParseHTTP(m[1]); err == nil && !anyOrigin {
		origin = "(?i:" + literal(defaultPort.ReplaceAllString(u.Origin, "")) + ")(:80|:443)?"
	} else if strings.HasPrefix(m[1], "/") {
		origin = "//[^/]+"
	}
	segments := strings.Split(m[2], "/")
	for i, segment := range segments {
		segments[i] = segmentPattern(segment)
	}
	path := strings.Join(segments, "/")
	if m[1] != "" && cmp.Or(path, "/") == "/" {
		path = "/?"
	}
	if m[3] == "" {
		return "^" + origin + path + "([;#]|$)" // so that /?error=1 is not taken for /
	}
	return "^" + origin + path + "([;?#]|$)"
}

func segmentPattern(segment string) string {
	switch {
	case digits.MatchString(segment):
		return "[0-9]+"
	case LooksRandom(segment):
		return "[^/?#]{8,}"
	case unusual.MatchString(segment):
		return "[^/?#]+"
	}
	return literal(segment)
}

// literal needs no backslash for a dot, which CEL would have to double.
func literal(text string) string { return strings.ReplaceAll(regexp.QuoteMeta(text), `\.`, "[.]") }
