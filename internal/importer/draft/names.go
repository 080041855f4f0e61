package draft

import (
	"fmt"
	"regexp"
)

// Names hands out names that differ. It holds how often each has been asked for.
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

var variableUse = regexp.MustCompile(`(?:\$\{?|%)([A-Z_][A-Z0-9_]*)`)

// variablesIn finds the variables that an input may use itself, so that no secret is given one of their names.
func variablesIn(input string) Names {
	names := Names{}
	for _, m := range variableUse.FindAllStringSubmatch(input, -1) {
		names[m[1]] = 1
	}
	return names
}
