package draft

import (
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// Names hands out unique names. It holds how often each has been asked for.
type Names map[string]int

// Claim returns the name, or else the name and a number in the format.
func (n Names) Claim(name, format string) string {
	claimed := name
	for n[claimed] > 0 {
		n[name]++
		claimed = fmt.Sprintf(format, name, n[name])
	}
	n[claimed]++
	return claimed
}

// IsName reports whether text is empty, or fit for a key that takes a short name on one line.
func IsName(text string) bool {
	const longest = 200
	text = WithoutReferences(text, "x")
	return text == strings.TrimSpace(humanize.Printable(text)) && len(text) <= longest &&
		!strings.Contains(text, "{{") && !strings.Contains(text, "\uFFFD")
}

// IsToken reports whether text is one word as HTTP defines it.
func IsToken(text string) bool { return httpguts.ValidHeaderFieldName(text) }

// CaptureName makes a name fit to follow vars.
func CaptureName(name string) string {
	name = SnakeCase(name)
	if !IsIdentifier(name) {
		return strings.TrimSuffix("value_"+name, "_")
	}
	return name
}

var variableUse = lazyregexp.New(`(?:\$\{?|%)([A-Z_][A-Z0-9_]*)`)

// variablesIn finds the variables that an input may use itself, so that no secret is given one of their names.
func variablesIn(input string) Names {
	names := Names{}
	for _, m := range variableUse.FindAllStringSubmatch(input, -1) {
		names[m[1]] = 1
	}
	return names
}
