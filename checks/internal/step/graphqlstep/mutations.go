package graphqlstep

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/probe/probe/internal/lazyregexp"
)

func parseDocument(query string) (*ast.QueryDocument, error) {
	const mostTokens = 100_000
	return parser.ParseQueryWithTokenLimit(&ast.Source{Name: "query", Input: query}, mostTokens)
}

// mutationsIn names the mutations of all the document's operations: not every server heeds the operation's name.
func mutationsIn(document *ast.QueryDocument) (names []string) {
	for _, op := range document.Operations {
		if op.Operation != ast.Mutation {
			continue
		}
		for _, selection := range op.SelectionSet {
			name := "a fragment"
			if field, isField := selection.(*ast.Field); isField {
				name = field.Name
			}
			names = append(names, name)
		}
	}
	return names
}

var (
	wordStart = lazyregexp.New(`([a-z0-9])([A-Z])`)
	// These are matched against a name as _words_with_underscores_.
	aboutSigningIn = lazyregexp.New(`_((log|sign)_?(in|out|on|off)|auth|authenticate|authentication|token|session|jwt)_`)
	aboutMore      = lazyregexp.New(`_(checkout|payment|billing|order|cart|basket|card|register|signup|reset)s?_`)
)

// firstWrite returns the first of the mutations whose name does not say that it signs in or out, or is empty.
func firstWrite(mutations []string) string {
	at := slices.IndexFunc(mutations, func(name string) bool {
		words := "_" + strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2")) + "_"
		return name != "__typename" && (!aboutSigningIn.MatchString(words) || aboutMore.MatchString(words))
	})
	if at < 0 {
		return ""
	}
	return mutations[at]
}

// WriteIn names a mutation in text that does more than sign in or out. It is empty if text is no GraphQL, or has none.
func WriteIn(text string) string {
	document, err := parseDocument(text)
	if err != nil {
		return ""
	}
	return firstWrite(mutationsIn(document))
}
