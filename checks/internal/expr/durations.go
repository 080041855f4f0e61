package expr

import (
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/probe/probe/internal/humanize"
)

// spellDurations lets duration("90d") have the units of the config. CEL's own end at hours.
func spellDurations(tree *ast.AST) {
	factory := ast.NewExprFactory()
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.CallKind || e.AsCall().FunctionName() != overloads.TypeConvertDuration || len(e.AsCall().Args()) != 1 {
			return
		}
		argument := e.AsCall().Args()[0]
		written, _ := argument.AsLiteral().(types.String)
		if _, err := time.ParseDuration(string(written)); err == nil {
			return
		}
		if length, err := humanize.ParseDuration(string(written)); err == nil {
			argument.SetKindCase(factory.NewLiteral(argument.ID(), types.String(length.String())))
		}
	}))
}
