package draft

import (
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/lazyregexp"
)

var (
	graphQLAddress = lazyregexp.New(`(?i)graphql|\bgql\b`)
	// overridesQuery finds the parameters that a graphql step refuses in its URL.
	overridesQuery = lazyregexp.New(`(?i)[?&](query|operationname|extensions|documentid)\b|[?&][^=&]*[*%]`)
)

// graphQL returns a graphql mapping, without its url, if a graphql step would send the same request. A query then
// needs no declaration, so the body's shape is not enough: the address must say GraphQL too.
func (s *Step) graphQL() (step *config.Tree, mutates bool) {
	const mostTokens = 50_000
	query := Child(s.JSON, "query")
	hasPlainQuery := query != nil && query.Kind == config.TreeText && !HasTemplate(query.Value)
	if s.Method != http.MethodPost || !hasPlainQuery || overridesQuery.MatchString(s.URL.Query) {
		return nil, false
	}
	if !s.GraphQL && !graphQLAddress.MatchString(s.URL.Origin+s.URL.Path) {
		return nil, false
	}
	var variables *config.Tree
	var operation string
	for _, member := range s.JSON.Children {
		switch {
		case member == query || isNull(member):
		case member.Key == "variables" && member.Kind == config.TreeMapping:
			variables = member
		case member.Key == "operationName" && member.Kind == config.TreeText && IsName(member.Value) && !HasReference(member.Value):
			operation = member.Value
		default:
			return nil, false
		}
	}
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: query.Value}, mostTokens)
	if err != nil {
		return nil, false
	}
	has := func(kind ast.Operation) bool {
		return slices.ContainsFunc(document.Operations, func(o *ast.OperationDefinition) bool { return o.Operation == kind })
	}
	if has(ast.Subscription) || document.Operations.ForName(operation) == nil || operation == "" && len(document.Operations) > 1 {
		return nil, false
	}
	text := strings.TrimSpace(query.Value)
	if !s.isSpeltAs(Mapping("", Text("query", text), Optional("operationName", operation), variables)) {
		s.Notef("a graphql step sends the same query and variables, but with probe's own spaces and order of keys")
	}
	return Mapping("graphql", Text("query", text), variables, Optional("operation", operation)), has(ast.Mutation)
}
