package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

// onlySeeks reports whether all that e does with the body is to look for text anywhere in it. What it finds in a part of
// the body, it then finds in the whole.
func onlySeeks(e ast.NavigableExpr) bool {
	if !mentionsBody(e) {
		return true
	}
	if e.Kind() != ast.CallKind {
		return false
	}
	call := e.AsCall()
	if name := call.FunctionName(); name == operators.LogicalAnd || name == operators.LogicalOr {
		return !slices.ContainsFunc(e.Children(), func(side ast.NavigableExpr) bool { return !onlySeeks(side) })
	}
	if !call.IsMemberFunction() || call.Target().AsIdent() != "body" || len(call.Args()) != 1 {
		return false
	}
	switch call.FunctionName() {
	case overloads.Contains:
		return !mentionsBody(e.Children()[1])
	case overloads.Matches, "find":
		pattern, isWrittenOut := call.Args()[0].AsLiteral().(types.String)
		return isWrittenOut && !isAnchored(string(pattern))
	}
	return false
}

func mentionsBody(e ast.NavigableExpr) bool {
	isBody := func(e ast.NavigableExpr) bool { return slices.Contains(bodyNames, e.AsIdent()) }
	return len(ast.MatchDescendants(e, isBody)) > 0
}

// isAnchored errs on the side of true.
func isAnchored(pattern string) bool {
	pattern = strings.ReplaceAll(pattern, "[^", "[")
	return strings.ContainsAny(pattern, "^$") || strings.Contains(pattern, `\A`) || strings.Contains(pattern, `\z`)
}
