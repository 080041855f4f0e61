package secret

import (
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

// quotings are the errors in which Go's HTTP parsers quote what a server sent, each with the part of the quoted text
// that may be shown. Trailers, WebSocket upgrades and proxies' answers are read by the same parsers.
var quotings = []struct {
	phrase string
	shown  func(quoted string) string
}{
	{"malformed MIME header line: ", headerName},
	{"malformed MIME header initial line: ", headerName},
	{"malformed MIME header: missing colon: ", headerName},
	{"malformed HTTP response ", greeting},
	{"malformed HTTP version ", greeting},
	{"malformed HTTP status code ", framingValue},
	{"bad Content-Length ", framingValue},
	{"multiple Content-Length headers; got ", framingValue},
	{"unsupported transfer encoding: ", framingValue},
	{"too many transfer encodings: ", framingValue},
	{"invalid header field name ", greeting},
	{"invalid pseudo-header ", pseudoHeader},
}

var (
	// leadingName allows the odd names that servers send, but nothing that could be a cookie.
	leadingName  = lazyregexp.New(`^(?: |\\t)*[^\s:=;]{1,64}(?: |\\t)*:`)
	plainFraming = lazyregexp.New(`^(?i)(?:(?:[-+]?\d{1,10}|chunked|identity|gzip|deflate|compress|br|zstd)(?:, ?|$))*$`)
)

// HideQuotedHeaders hides the values in the header lines that an error of net/http quotes. probe learns no secret from
// a line that it cannot parse, so nothing else would hide a cookie in that line.
func HideQuotedHeaders(text string) string {
	if !strings.Contains(text, `"`) {
		return text
	}
	for _, q := range quotings {
		text = hideQuotedAfter(text, q.phrase, q.shown)
	}
	return text
}

func hideQuotedAfter(text, phrase string, shown func(string) string) string {
	var spans []span
	for at := 0; ; {
		found := strings.Index(text[at:], phrase)
		if found < 0 {
			return cover(text, spans)
		}
		at += found + len(phrase)
		opening := `"`
		isList := strings.HasPrefix(text[at:], `["`)
		if isList {
			opening = `["`
		}
		for strings.HasPrefix(text[at:], opening) {
			start := at + len(opening)
			at = start + quotedLength(text[start:])
			spans = append(spans, span{start, at, shown(text[start:at])})
			if !isList {
				break
			}
			opening = `" "`
		}
	}
}

func headerName(line string) string {
	if name := leadingName.FindString(line); name != "" {
		return name + " " + Hidden
	}
	return Hidden
}

// greeting keeps text such as SSH-2.0-OpenSSH, which says what listens there, unless it looks like a header.
func greeting(text string) string {
	if strings.ContainsAny(text, ":=;") {
		return headerName(text)
	}
	return text
}

func pseudoHeader(name string) string {
	return ":" + greeting(strings.TrimPrefix(name, ":"))
}

// framingValue keeps lengths, status codes and known codings. Anything else may be a line that was folded into them.
func framingValue(value string) string {
	if plainFraming.MatchString(value) {
		return value
	}
	return Hidden
}
