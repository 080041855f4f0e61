package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
)

const (
	maxExpressionSize = 10_000
	// maxExpressionCost stops a loop over a huge body after about a second.
	maxExpressionCost = 5_000_000
	// longestLoop is for loops whose few operations are each slow, such as searches of a large page.
	longestLoop = 10 * time.Second
)

var environment = sync.OnceValue(func() *cel.Env {
	env, err := cel.NewEnv(append(slices.Concat(arithmetic(), functions(), pageFunctions()),
		cel.Variable("status", cel.IntType),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("cookies", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("tls", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("html", pageType),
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

// expression is compiled CEL.
type expression struct {
	shown   string // the source, without secrets
	program cel.Program
	usage
	maybeBool bool
}

var expressions shared[Text, expression]

func compileExpression(source Text) (*expression, error) {
	return expressions.get(source, func() (*expression, error) { return newExpression(source) })
}

func newExpression(source Text) (*expression, error) {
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
	e := &expression{shown: strings.TrimSpace(source.String()), usage: usageOf(parsed.NativeRep())}
	if e.mistake != nil {
		return nil, e.mistake
	}
	mixNumbers(parsed.NativeRep())
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, expressionError(issues)
	}
	kind := checked.OutputType().Kind()
	e.maybeBool = kind == types.BoolKind || kind == types.DynKind
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	if e.loops {
		options = append(options, cel.CostLimit(maxExpressionCost), cel.InterruptCheckFrequency(1))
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

var bareLiteral = regexp.MustCompile(`^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$`)

// celSource writes each inserted value as a CEL literal, so that none can become code.
func celSource(source Text) string {
	var code strings.Builder
	var quotes quoteTracker
	for _, f := range source.fragments() {
		switch {
		case !f.inserted:
			for i := range len(f.text) {
				quotes.feed(f.text[i])
			}
			code.WriteString(f.text)
		case quotes.inString():
			for _, r := range f.text {
				fmt.Fprintf(&code, `\U%08x`, r)
			}
		case bareLiteral.MatchString(f.text):
			code.WriteString(f.text)
		default:
			code.WriteString(strconv.Quote(f.text))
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

func (e *expression) eval(s *scope) (ref.Val, error) {
	if !e.loops {
		value, _, err := e.program.Eval(s)
		return value, err
	}
	if a := s.answer; a != nil && a.run != nil {
		// The loop's time begins once the answer has room, and a pause of the process must not pass for a slow loop.
		e.parseAhead(a)
		start := time.Now()
		value, err := e.loop(s)
		if _, stalled := a.run.stalledThrough(start, longestLoop); err == nil || !stalled {
			return value, err
		}
	}
	return e.loop(s)
}

// parseAhead leaves any error to be met by the expression.
func (e *expression) parseAhead(a *answer) {
	if e.reads("json") {
		_, _ = a.json()
	}
	if e.reads("html") {
		a.html()
	}
}

func (e *expression) loop(s *scope) (ref.Val, error) {
	limit := longestLoop
	if deadline, ok := s.answer.workDeadline(); ok {
		limit = min(limit, time.Until(deadline))
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	value, _, err := e.program.ContextEval(ctx, s)
	if err != nil && ctx.Err() != nil {
		err = cmp.Or(s.answer.checkTime(), err)
	}
	return value, err
}

// isTrue takes a condition that cannot be evaluated for false.
func (e *expression) isTrue(s *scope) bool {
	truth, _ := e.holds(s)
	return truth
}

// holds evaluates a condition.
func (e *expression) holds(s *scope) (bool, error) {
	value, err := e.eval(s)
	if err != nil {
		return false, err
	}
	truth, ok := value.(types.Bool)
	if !ok {
		return false, errors.New("the result is not true or false")
	}
	return bool(truth), nil
}

// usage is what an expression reads.
type usage struct {
	variables []string
	vars      []string // names read from vars
	headers   []string // names read from headers
	operands  []string // the sources of the values worth showing when it fails
	loops     bool
	makesCode bool     // it calls totp
	seeds     []string // of totp, where written out
	patterns  []*regexp.Regexp
	mistake   error
}

func (u usage) reads(variable string) bool { return slices.Contains(u.variables, variable) }
func (u usage) readsBody() bool            { return u.reads("json") || u.reads("body") || u.reads("html") }

// readsAnswer reports whether the expression needs a step's answer at all.
func (u usage) readsAnswer() bool {
	return slices.ContainsFunc(u.variables, func(v string) bool { return v != "vars" })
}

func usageOf(tree *ast.AST) usage {
	w := usageWalker{tree: tree}
	w.walk(ast.NavigateAST(tree), nil, false)
	return w.usage
}
