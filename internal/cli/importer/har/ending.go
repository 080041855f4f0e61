package har

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// expectEnding makes a step fail if its redirects end elsewhere than in the recording. A refused login or an expired
// session often ends in a 200 too, but at another address. last is the last hop that the step follows.
func (x *exchange) expectEnding(last *exchange, oneOrigin bool) {
	s := x.step
	switch location := last.Response.Headers.get("Location"); {
	case s.Protocol != nil:
	case last.location() != "" && location != "":
		s.RequireMatch(`headers["location"]`, addressPattern(location, oneOrigin))
	case last != x:
		s.RequireMatch("url", addressPattern(last.Request.URL, oneOrigin))
	default:
		s.NoRedirects = last.location() == ""
	}
}

// stopAtUnprovenRedirect is for a form whose redirects end at its own path, as from /?do=login to /?do=home. The ending
// would not show that a refused login was never redirected, so the step must stop at the redirect and expect that.
func (x *exchange) stopAtUnprovenRedirect() {
	if x.step.IsSafe() || !x.followed() {
		return
	}
	last := x
	for last.followed() {
		last = last.to
	}
	x.needed, _ = regexp.MatchString(addressPattern(last.Request.URL, false), x.Request.URL) // the pattern's literals are quoted
}

var (
	// addressParts are the origin, the path, and the mark that starts a query or a path's parameters. Each may be empty.
	addressParts = regexp.MustCompile(`^((?:https?:)?//[^/?#]*)?([^;?#]*)[^?#]*(\??)`)
	defaultPort  = regexp.MustCompile(`:(80|443)$`)
	digits       = regexp.MustCompile(`^\d+$`)
	// unusual finds what a browser and a server may escape differently.
	unusual = regexp.MustCompile(`[^\w.~@:,=+$!*-]`)
)

// addressPattern matches the address, whatever its ids, its tokens and the content of its query.
func addressPattern(address string, anyOrigin bool) string {
	m := addressParts.FindStringSubmatch(address)
	origin := "(https?://[^/]+)?"
	if m[1] != "" && anyOrigin {
		origin = "https?://[^/]+"
	}
	if u, _, err := draft.ParseHTTP(m[1]); err == nil && !anyOrigin {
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
	case draft.LooksRandom(segment):
		return "[^/?#]{8,}"
	case unusual.MatchString(segment):
		return "[^/?#]+"
	}
	return literal(segment)
}

// literal needs no backslash for a dot, which CEL would have to double.
func literal(text string) string { return strings.ReplaceAll(regexp.QuoteMeta(text), `\.`, "[.]") }
