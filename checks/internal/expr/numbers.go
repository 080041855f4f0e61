package expr

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// JSON has one kind of number and CEL has three, which its operators refuse to mix. A price that happens to be 20
// must behave like one that is 19.99, so these functions stand in for the four operators.
var mixedOperators = map[string]struct {
	name  string
	apply func(a, b ref.Val) ref.Val
}{
	operators.Add:      {"@add", operator(traits.Adder.Add)},
	operators.Subtract: {"@subtract", operator(traits.Subtractor.Subtract)},
	operators.Multiply: {"@multiply", operator(traits.Multiplier.Multiply)},
	operators.Divide:   {"@divide", divide},
}

func arithmetic() []cel.EnvOption {
	var options []cel.EnvOption
	for _, op := range mixedOperators {
		options = append(options, cel.Function(op.name,
			cel.Overload(op.name, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType, cel.BinaryBinding(op.apply))))
	}
	return options
}

func mixNumbers(tree *ast.AST) {
	factory := ast.NewExprFactory()
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.CallKind {
			return
		}
		call := e.AsCall()
		if op, ok := mixedOperators[call.FunctionName()]; ok && !isAccumulation(call) {
			e.SetKindCase(factory.NewCall(e.ID(), op.name, call.Args()...))
		}
	}))
}

// isAccumulation spots the + that filter and map expand to, which CEL optimises and which must stay as it is.
func isAccumulation(call ast.CallExpr) bool {
	left := call.Args()[0]
	return left.Kind() == ast.IdentKind && (left.AsIdent() == "@result" || left.AsIdent() == "__result__")
}

func operator[T any](apply func(T, ref.Val) ref.Val) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		if isNumber(a) && isNumber(b) && a.Type() != b.Type() {
			a, b = a.ConvertToType(types.DoubleType), b.ConvertToType(types.DoubleType)
		}
		if left, ok := a.(T); ok {
			return apply(left, b)
		}
		return types.MaybeNoSuchOverloadErr(a)
	}
}

// divide keeps the fraction: 1999 / 100 is 19.99.
func divide(a, b ref.Val) ref.Val {
	left, leftWhole := a.(types.Int)
	right, rightWhole := b.(types.Int)
	if leftWhole && rightWhole && right != 0 && left%right != 0 {
		return types.Double(left) / types.Double(right)
	}
	return operator(traits.Divider.Divide)(a, b)
}

func isNumber(v ref.Val) bool {
	switch v.(type) {
	case types.Int, types.Uint, types.Double:
		return true
	}
	return false
}
