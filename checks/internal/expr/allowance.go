package expr

import (
	"fmt"
	"slices"
	"strings"

	celfunctions "cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

const (
	// allowance is how many bytes a bounded expression may build on its way, and how many the results of one run may have.
	allowance = 16 << 20
	// bytesPerItem stands for a member of a list or a map, and bytesPerInstruction for a part of a compiled pattern.
	bytesPerItem, bytesPerInstruction = 16, 64
	// scopeName lets a call reach the scope. No expression can spell it.
	scopeName = "@scope"
)

var errOverspent = fmt.Errorf("it builds more than the %d MiB that a resource may; keep less of the answer", allowance>>20)

// spending is what the bounded expressions of a run have built.
type spending struct{ onTheWay, inResults int }

func (s *spending) affords(bytes int) bool {
	s.onTheWay += bytes
	return s.onTheWay <= allowance
}

// keeps counts a result, which a var or a request may hold until the run ends.
func (s *spending) keeps(result ref.Val) bool {
	if _, isVerdict := result.(types.Bool); isVerdict {
		return true
	}
	s.inResults += weightOf(result, allowance)
	return s.inResults <= allowance
}

// forecasts has the functions that can build far more than they are given, and so are counted before they are called.
var forecasts = map[string]func(args []ref.Val) int{
	"replace": func(args []ref.Val) int {
		return len(textOf(args[0])) + strings.Count(textOf(args[0]), textOf(args[1]))*len(textOf(args[2]))
	},
	"split":         func(args []ref.Val) int { return strings.Count(textOf(args[0]), textOf(args[1])) * bytesPerItem },
	"strings.quote": func(args []ref.Val) int { return 2 * len(textOf(args[0])) },
	"join":          forecastJoin,
	"format":        forecastWriting,
	"json.encode":   forecastWriting,
	"yaml.encode":   forecastWriting,
	"matches":       forecastPattern,
	"find":          forecastPattern,
}

func forecastJoin(args []ref.Val) int {
	list, isList := args[0].(traits.Lister)
	if !isList || len(args) < 2 {
		return weightOf(args[0], allowance)
	}
	items, _ := list.Size().(types.Int)
	return weightOf(list, allowance) + int(min(items, allowance))*len(textOf(args[1]))
}

func forecastWriting(args []ref.Val) int { return weightOf(args[len(args)-1], allowance) }

func forecastPattern(args []ref.Val) int { return SizeOfPattern(textOf(args[1])) * bytesPerInstruction }

// weightOf is about how many bytes a value takes when it is written out. It stops once it has passed most, since a list can
// hold another many times over at no cost.
func weightOf(v ref.Val, most int) (weight int) {
	switch v := v.(type) {
	case types.String:
		return len(v)
	case types.Bytes:
		return len(v)
	case *types.Optional:
		if v.HasValue() {
			return weightOf(v.GetValue(), most)
		}
	case traits.Iterable:
		object, isObject := v.(traits.Mapper)
		for items := v.Iterator(); weight <= most && items.HasNext() == types.True; {
			item := items.Next()
			weight += bytesPerItem + weightOf(item, most-weight)
			if isObject {
				weight += weightOf(object.Get(item), most-weight)
			}
		}
	}
	return weight
}

// countCalls makes each call of a bounded expression count what it builds.
func countCalls(part interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := part.(interpreter.InterpretableCall)
	if !isCall {
		return part, nil
	}
	name := call.Function()
	if forecasts[name] == nil || hasWrittenPattern(call) {
		return countedCall{call}, nil
	}
	bindings, err := environment().Functions()[name].Bindings()
	if err != nil {
		return nil, err
	}
	// The binding with the function's own name chooses among its overloads.
	byName := slices.IndexFunc(bindings, func(b *celfunctions.Overload) bool { return b.Operator == name })
	return countedCall{forecastCall{call, bindings[byName]}}, nil
}

// hasWrittenPattern reports a call whose pattern was measured when the journey was compiled.
func hasWrittenPattern(call interpreter.InterpretableCall) bool {
	if call.Function() != "matches" && call.Function() != "find" {
		return false
	}
	_, isWritten := call.Args()[1].(interpreter.InterpretableConst)
	return isWritten
}

// spendingIn has a new one for the calls that CEL works out while it compiles.
func spendingIn(frame *interpreter.ExecutionFrame) *spending {
	found, _ := frame.ResolveName(scopeName)
	if s, ok := found.(*Scope); ok {
		return &s.spending
	}
	return &spending{}
}

// countedCall counts its result.
type countedCall struct{ interpreter.InterpretableCall }

func (c countedCall) Eval(a interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(a, c.Exec)
}

func (c countedCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	spent := spendingIn(frame)
	if !spent.affords(0) {
		return types.WrapErr(errOverspent)
	}
	result := c.InterpretableCall.Exec(frame)
	// Joining lists copies nothing, and a loop does it at every turn.
	if _, isList := result.(traits.Lister); isList && c.Function() == "_+_" {
		return result
	}
	if !spent.affords(weightOf(result, allowance)) {
		return types.WrapErr(errOverspent)
	}
	return result
}

// forecastCall is made only if what it would build fits.
type forecastCall struct {
	interpreter.InterpretableCall
	binding *celfunctions.Overload
}

func (c forecastCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	var args []ref.Val
	for _, part := range c.Args() {
		arg := part.Exec(frame)
		if types.IsError(arg) {
			return arg
		}
		args = append(args, arg)
	}
	spent := spendingIn(frame)
	forecast := forecasts[c.Function()](args)
	if spent.onTheWay+forecast > allowance {
		spent.onTheWay += forecast
		return types.WrapErr(errOverspent)
	}
	switch b := c.binding; {
	case b.OperandTrait != 0 && !args[0].Type().HasTrait(b.OperandTrait):
		return types.NoSuchOverloadErr()
	case len(args) == 1 && b.Unary != nil:
		return b.Unary(args[0])
	case len(args) == 2 && b.Binary != nil:
		return b.Binary(args[0], args[1])
	default:
		return b.Function(args...)
	}
}
