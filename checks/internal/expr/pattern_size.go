package expr

import (
	"regexp/syntax"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
)

// SizeOfPatterns adds up the [SizeOfPattern] of the strings in an expression that could be compiled with it.
func SizeOfPatterns(source Text) (size int) {
	code := celSource(source)
	if !strings.Contains(code, "matches") && !strings.Contains(code, "find") {
		return 0
	}
	parsed, issues := environment().Parse(code)
	if issues.Err() != nil {
		return 0 // Compile says why
	}
	ast.PostOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if text, isText := e.AsLiteral().(types.String); isText {
			size += SizeOfPattern(string(text))
		}
	}))
	return size
}

// SizeOfPattern is about how many instructions a regular expression compiles to. Seven bytes can stand for a thousand.
func SizeOfPattern(pattern string) int {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return sizeOf(parsed)
}

func sizeOf(r *syntax.Regexp) int {
	size := 1 + len(r.Rune)
	if r.Op == syntax.OpCharClass {
		const boundsPerInstruction = 100 // repeats share them
		size = 1 + len(r.Rune)/boundsPerInstruction
	}
	for _, part := range r.Sub {
		size += sizeOf(part)
	}
	return size * max(1, r.Min, r.Max)
}
