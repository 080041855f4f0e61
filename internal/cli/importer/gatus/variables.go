package gatus

import (
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// dollar finds what Gatus replaces, and also ${NAME:-default} and ${NAME:=default}, which Flux or envsubst fill in before
// Gatus reads the file. Its groups are the name without braces, the name within them, and the default.
var dollar = lazyregexp.New(`\$(?:\$|([A-Za-z_]\w*)|` +
	`\{([A-Za-z_]\w*)(?::?[-=]((?:\$\{[^{}\n]*\}|[^{}\n])*))?\}|\{[^}\n]*\}|[*#@!?\d-])`)

// expandVariables puts a reference in the place of each variable.
func expandVariables(d *draft.Draft, text string) string {
	return dollar.ReplaceAllStringFunc(text, func(found string) string {
		m := dollar.FindStringSubmatch(found)
		name := m[1] + m[2]
		fallback := m[3]
		switch {
		case found == "$$":
			return "$"
		case name == "":
			d.Notef("a $ that starts no variable is removed with what follows it, as Gatus does; $$ is a dollar sign")
			return ""
		case strings.HasSuffix(found, name), found == "${"+name+"}":
			return draft.Variable(name)
		}
		return d.VariableOr(name, strings.Trim(fallback, `"'`), &d.Notes)
	})
}
