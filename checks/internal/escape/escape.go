// Package escape writes text into JSON and URLs. Requests and the hiding of secrets must agree on these forms.
package escape

import (
	"fmt"
	"strings"

	"github.com/probe/probe/internal/formats/jsonstring"
	"github.com/probe/probe/internal/lazyregexp"
)

// InJSON is s as it stands between the quotes of a JSON string.
func InJSON(s string) string { return jsonstring.StripQuotes(jsonstring.Quote(s)) }

var percentEscape = lazyregexp.New(`^%[0-9a-fA-F]{2}`)

// InURL encodes what a browser's address bar would, and leaves existing escapes alone.
func InURL(s string) string {
	var b strings.Builder
	for i := range len(s) {
		c := s[i]
		if c <= ' ' || c >= 0x7f || strings.IndexByte("\"<>\\^`{|}", c) >= 0 || c == '%' && !percentEscape.MatchString(s[i:]) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
