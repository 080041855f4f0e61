package draft

import (
	"slices"

	"github.com/probe/probe/internal/lazyregexp"
)

// tokenShapes find credentials that can be told by their form. The JWT must have a pattern of its own: as one
// alternative among others, it would scan a long word to its end again for every other token inside that word.
var tokenShapes = []*lazyregexp.Regexp{
	lazyregexp.New(`\beyJ[\w-]{8,}\.[\w-]{4,}\.[\w-]*`),
	lazyregexp.New(`-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*-----END [A-Z ]*-----` +
		`|\b(?:[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|whsec_|AIza)[\w-]{10,}` +
		`|\bsk-[\w-]{32,}` +
		`|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b` +
		`|\d{8,12}:AA[\w-]{30,}`),
}

func hasToken(text string) bool {
	return slices.ContainsFunc(tokenShapes, func(shape *lazyregexp.Regexp) bool { return shape.MatchString(text) })
}

// replaceTokens leaves references as they are.
func replaceTokens(text string, replace func(token string) string) string {
	for _, shape := range tokenShapes {
		text = MapLiterals(text, func(literal string) string { return shape.ReplaceAllStringFunc(literal, replace) })
	}
	return text
}
