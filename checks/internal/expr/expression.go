// Package expr compiles and evaluates what a journey computes: CEL expressions, templates in text, and templates in JSON.
// A value that was inserted from outside, such as a secret, is always data and never code.
package expr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/weakcache"
	"github.com/probe/probe/internal/lazyregexp"
)

const (
	maxExpressionSize = 10_000
	// maxExpressionCost stops a loop over a huge body after about a second.
	maxExpressionCost = 5_000_000
	// longestLoop is for loops whose few operations are each slow, such as searches of a large page.
	longestLoop = 10 * time.Second
)

var environment = sync.OnceValue(func() *cel.Env {
	env, err := cel.NewEnv(append(slices.Concat(arithmetic(), functions(), pageFunctions(), documentFunctions()),
		cel.Variable("status", cel.IntType),
		cel.Variable("url", cel.StringType),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("cookies", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("tls", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("page", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("html", pageType),
		cel.Variable("xml", documentType),
		cel.Variable("body", cel.StringType),
		cel.Variable("json", cel.DynType),
		cel.Variable("duration", cel.DurationType),
		cel.Variable("vars", cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true), cel.OptionalTypes(),
		cel.EnableMacroCallTracking(), cel.ParserExpressionSizeLimit(maxExpressionSize),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		ext.Strings(), ext.Encoders(), ext.Math(),
	)...)
	if err != nil {
		panic(fmt.Errorf("declare the CEL environment: %w", err))
	}
	return env
})

// Expression is compiled CEL. It is safe for concurrent use.
type Expression struct {
	// Shown is the source, without secrets.
	Shown string
	// MaybeBool is false if the result cannot be true or false.
	MaybeBool bool
	usage
	program   cel.Program
	isBounded bool
}

var expressions, boundedExpressions weakcache.Cache[Text, Expression]

// Compile returns the expression for source. Journeys that have the same source share it.
func Compile(source Text) (*Expression, error) {
	return expressions.Get(source, func() (*Expression, error) { return newExpression(source, false) })
}

// CompileBounded is [Compile] for an author who is not trusted with probe's memory. See [allowance].
func CompileBounded(source Text) (*Expression, error) {
	return boundedExpressions.Get(source, func() (*Expression, error) { return newExpression(source, true) })
}

func newExpression(source Text, isBounded bool) (*Expression, error) {
	code := celSource(source)
	if strings.TrimSpace(code) == "" {
		return nil, errors.New("the expression is empty")
	}
	if strings.HasPrefix(strings.TrimSpace(code), "{{") {
		return nil, errors.New("this is already an expression; leave out the {{ }}")
	}
	env := environment()
	parsed, issues := env.Parse(code)
	if issues.Err() != nil {
		return nil, expressionError(issues)
	}
	e := &Expression{Shown: strings.TrimSpace(source.String()), usage: usageOf(parsed.NativeRep()), isBounded: isBounded}
	if e.mistake != nil {
		return nil, e.mistake
	}
	mixNumbers(parsed.NativeRep())
	spellDurations(parsed.NativeRep())
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, expressionError(issues)
	}
	kind := checked.OutputType().Kind()
	e.MaybeBool = kind == types.BoolKind || kind == types.DynKind
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	if e.loops {
		options = append(options, cel.CostLimit(maxExpressionCost), cel.InterruptCheckFrequency(1))
	}
	if isBounded {
		options = append(options, cel.CustomDecoratorV2(countCalls))
	}
	var err error
	if e.program, err = env.Program(checked, options...); err != nil {
		return nil, err
	}
	for _, header := range e.headers {
		if lower := strings.ToLower(header); lower != header {
			return nil, fmt.Errorf("header names are lower-case here; write headers[%q]", lower)
		}
	}
	return e, nil
}

func expressionError(issues *cel.Issues) error {
	message := strings.TrimSuffix(issues.Errors()[0].Message, " (in container '')")
	message, _, _ = strings.Cut(message, " expecting {")
	switch {
	case strings.Contains(message, "undeclared reference to 'matrix'"), strings.Contains(message, "undeclared reference to 'with'"):
		message += "; write it as ${matrix.NAME} or ${with.NAME}"
	case strings.Contains(message, "token recognition error at: '$"):
		message += "; write a JSONPath such as $.id as json.id, and a variable as ${NAME}"
	case strings.Contains(message, "undeclared reference"):
		message += "; an expression can read " + strings.Join(variableNames, ", ")
	case strings.Contains(message, "no matching overload") && strings.Contains(message, "duration"):
		message += `; compare durations like this: duration < duration("500ms")`
	case strings.Contains(message, "token recognition error at: '="):
		message += "; use == to compare"
	}
	return errors.New(message)
}

var bareLiteral = lazyregexp.New(`^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$`)

// celSource writes each inserted value as a CEL literal, so that none can become code.
func celSource(source Text) string {
	var code strings.Builder
	var quotes quoteTracker
	for _, f := range source.Fragments() {
		switch {
		case !f.Inserted:
			for i := range len(f.Text) {
				quotes.feed(f.Text[i])
			}
			code.WriteString(f.Text)
		case quotes.inString():
			for _, r := range f.Text {
				fmt.Fprintf(&code, `\U%08x`, r)
			}
		case bareLiteral.MatchString(f.Text):
			code.WriteString(f.Text)
		default:
			code.WriteString(strconv.Quote(f.Text))
		}
	}
	return code.String()
}

// quoteTracker follows whether a position in CEL or JSON text is inside a string.
type quoteTracker struct {
	open    byte
	escaped bool
}

func (q *quoteTracker) feed(c byte) {
	switch {
	case q.escaped:
		q.escaped = false
	case q.open != 0 && c == '\\':
		q.escaped = true
	case q.open == c:
		q.open = 0
	case q.open == 0 && (c == '"' || c == '\''):
		q.open = c
	}
}

func (q *quoteTracker) inString() bool { return q.open != 0 }

// Eval returns the expression's value.
func (e *Expression) Eval(s *Scope) (ref.Val, error) {
	if !e.isBounded {
		return e.eval(s)
	}
	s.spending.onTheWay = 0
	value, err := e.eval(s)
	if err == nil && !s.spending.keeps(value) {
		return nil, errOverspent
	}
	return value, err
}

func (e *Expression) eval(s *Scope) (ref.Val, error) {
	if !e.loops {
		value, _, err := e.program.Eval(s)
		return value, err
	}
	if a := s.Answer; a != nil && a.Budget != nil {
		// The loop's time begins once the answer has room, and a pause of the process must not pass for a slow loop.
		e.parseAhead(a)
		start := time.Now()
		value, err := e.loop(s)
		_, stalled := a.Budget.StalledThrough(start, longestLoop)
		if err == nil || !stalled {
			return value, err
		}
	}
	return e.loop(s)
}

// parseAhead leaves any error to be met by the expression.
func (e *Expression) parseAhead(a *answer.Answer) {
	if e.Reads("json") {
		_, _ = a.JSON()
	}
	if e.Reads("html") {
		_, _ = a.HTML()
	}
	if e.Reads("xml") {
		_, _ = a.XML()
	}
}

func (e *Expression) loop(s *Scope) (ref.Val, error) {
	limit := longestLoop
	if deadline, ok := s.Answer.WorkDeadline(); ok {
		limit = min(limit, time.Until(deadline))
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	value, _, err := e.program.ContextEval(ctx, s)
	if err != nil && ctx.Err() != nil {
		err = cmp.Or(s.Answer.CheckTime(), err)
	}
	return value, err
}

// IsTrue takes a condition that cannot be evaluated for false.
func (e *Expression) IsTrue(s *Scope) bool {
	truth, _ := e.Holds(s)
	return truth
}

// Holds evaluates a condition.
func (e *Expression) Holds(s *Scope) (bool, error) {
	value, err := e.Eval(s)
	if err != nil {
		return false, err
	}
	truth, ok := value.(types.Bool)
	if !ok {
		return false, errors.New("the result is not true or false")
	}
	return bool(truth), nil
}

// AllTrue reports whether every condition holds.
func AllTrue(conditions []*Expression, s *Scope) bool {
	for _, e := range conditions {
		if !e.IsTrue(s) {
			return false
		}
	}
	return true
}

// AnyReads reports whether one of the expressions reads the variable.
func AnyReads(all []*Expression, variable string) bool {
	return slices.ContainsFunc(all, func(e *Expression) bool { return e.Reads(variable) })
}
