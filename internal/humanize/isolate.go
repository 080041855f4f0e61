package humanize

import (
	"strings"

	"golang.org/x/text/unicode/bidi"
)

// Isolate keeps a name that is written from right to left from changing places with its neighbours.
func Isolate(name string) string {
	if strings.ContainsFunc(name, isRightToLeft) {
		return "\u2068" + name + "\u2069"
	}
	return name
}

func isRightToLeft(r rune) bool {
	properties, _ := bidi.LookupRune(r)
	return properties.Class() == bidi.R || properties.Class() == bidi.AL
}
