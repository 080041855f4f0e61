package kept

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/secret"
)

// Of a longer header, only the length is kept.
const longestHeader = 4 << 10

// headerNames lists those that are kept.
func headerNames(header http.Header) []string {
	names := slices.Sorted(maps.Keys(header))
	// A name with these marks is a cookie whose line lost its colon.
	names = slices.DeleteFunc(names, func(name string) bool { return len(name) > longestHeaderName || strings.ContainsAny(name, "=;") })
	return names[:min(len(names), mostHeaders)]
}

// joined puts each value of a repeated header on a line of its own. It may still hold secrets.
func joined(values []string) string {
	value := strings.Join(values, "\n")
	if len(value) > longestHeader {
		return fmt.Sprintf("(%d bytes)", len(value))
	}
	return value
}

// isSecretHeader leaves out those that only speak of credentials, such as Access-Control-Allow-Credentials.
func isSecretHeader(name string) bool {
	return secret.Suggests(name) && !strings.HasPrefix(name, "Access-Control-")
}

func (c *censor) headers(header http.Header) map[string]string {
	shown := map[string]string{}
	for _, name := range headerNames(header) {
		shown[c.headerName(name)] = c.headerValue(name, joined(header[name]))
	}
	return shown
}

func (c *censor) headerName(name string) string {
	return strings.ToLower(harmless(c.known.Hide(name)))
}

func (c *censor) headerValue(name, lines string) string {
	var shown []string
	for value := range strings.SplitSeq(lines, "\n") {
		shown = append(shown, c.headerLine(name, value))
	}
	return humanize.Line(harmless(strings.Join(shown, ", ")), longestLine)
}

func (c *censor) headerLine(name, value string) string {
	switch {
	case name == "Set-Cookie":
		return c.cookie(value)
	case isSecretHeader(name):
		return redact.Hidden
	case strings.HasSuffix(name, "-Bin"):
		return "(not text)" // gRPC's binary metadata
	case name == "Location", name == "Content-Location", name == "Link", name == "Refresh":
		return c.hideLink(value)
	case name == "Grpc-Message":
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
	}
	return c.hide(value)
}

// cookie keeps only the name. The attributes have dates that differ from run to run, and say little.
func (c *censor) cookie(line string) string {
	pair, _, _ := strings.Cut(line, ";")
	name, value, isNamed := strings.Cut(pair, "=")
	if !isNamed || strings.Trim(value, "=") == "" && secret.LooksRandom(name) { // a bare value, which may end in padding
		return redact.Hidden
	}
	return c.known.Hide(name) + "=" + redact.Hidden
}
