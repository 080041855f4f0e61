package expr

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/parser"
)

// usage is what an expression reads and calls.
type usage struct {
	// Vars has the names that are read from vars.
	Vars []string
	// MakesCode says that it calls totp. Seeds has the arguments of those calls that are written out.
	MakesCode bool
	Seeds     []string
	// Varies says that it gives another value in each run, by chance or from the clock.
	Varies bool
	// OnlySeeks says that it reads the body only to look for text anywhere in it.
	OnlySeeks bool

	variables []string
	headers   []string // names read from headers
	operands  []string // the sources of the values worth showing when it fails
	loops     bool
	patterns  []*regexp.Regexp // held so that they stay compiled
	mistake   error
}

// Reads reports whether the expression reads the variable.
func (u usage) Reads(variable string) bool { return slices.Contains(u.variables, variable) }

// ReadsHeader reports whether the expression names this header, in lower case.
func (u usage) ReadsHeader(name string) bool { return slices.Contains(u.headers, name) }

// ReadsBody reports whether the expression needs the answer's body.
func (u usage) ReadsBody() bool { return slices.ContainsFunc(bodyNames, u.Reads) }

var bodyNames = []string{"json", "body", "html", "xml"}

// ReadsAnswer reports whether the expression needs a step's answer at all.
func (u usage) ReadsAnswer() bool {
	return slices.ContainsFunc(u.variables, func(v string) bool { return v != "vars" })
}

// ReadsOnlyCookies reports whether the expression needs nothing of an answer but the run's cookies.
func (u usage) ReadsOnlyCookies() bool {
	return !slices.ContainsFunc(u.variables, func(v string) bool { return v != "vars" && v != "cookies" })
}

func usageOf(tree *ast.AST) usage {
	w := usageWalker{tree: tree}
	w.walk(ast.NavigateAST(tree), nil, false)
	w.OnlySeeks = onlySeeks(ast.NavigateAST(tree))
	return w.usage
}

var variableNames = []string{"status", "headers", "body", "json", "html", "xml", "url", "cookies", "tls", "page", "duration", "vars"}

// usageWalker finds what an expression reads, leaving out the names that its own loops bind.
type usageWalker struct {
	tree *ast.AST
	usage
}

func (w *usageWalker) walk(e ast.NavigableExpr, bound []string, inOperand bool) {
	if !inOperand && len(bound) == 0 && isOperand(e) {
		inOperand = true
		if source, err := parser.Unparse(e, w.tree.SourceInfo()); err == nil && !slices.Contains(w.operands, source) {
			w.operands = append(w.operands, source)
		}
	}
	switch e.Kind() {
	case ast.IdentKind:
		if name := e.AsIdent(); slices.Contains(variableNames, name) && !slices.Contains(bound, name) {
			w.noteVariable(name, e)
		}
	case ast.ComprehensionKind:
		w.loops = true
		loop := e.AsComprehension()
		for _, child := range e.Children() {
			if child.ID() == loop.IterRange().ID() {
				w.walk(child, bound, inOperand)
			} else {
				w.walk(child, append(slices.Clip(bound), loop.IterVar(), loop.AccuVar()), inOperand)
			}
		}
	default:
		if e.Kind() == ast.CallKind {
			w.noteCall(e.AsCall())
		}
		for _, child := range e.Children() {
			w.walk(child, bound, inOperand)
		}
	}
}

func (w *usageWalker) noteCall(call ast.CallExpr) {
	name := call.FunctionName()
	w.MakesCode = w.MakesCode || name == "totp"
	w.Varies = w.Varies || name == "uuid" || name == "pick" || name == "now"
	if len(call.Args()) == 0 || call.Args()[0].Kind() != ast.LiteralKind {
		return
	}
	if call.IsMemberFunction() && call.Target().AsIdent() == "xml" && name != "find" {
		name = "xml." + name
	}
	if argument, ok := call.Args()[0].AsLiteral().(types.String); ok {
		w.mistake = cmp.Or(w.mistake, w.checkLiteral(name, string(argument)))
		if name == "totp" {
			w.Seeds = append(w.Seeds, string(argument))
		}
	}
}

func (w *usageWalker) noteVariable(name string, e ast.NavigableExpr) {
	if !w.Reads(name) {
		w.variables = append(w.variables, name)
	}
	parent, ok := e.Parent()
	if !ok {
		return
	}
	key, ok := selectedKey(parent)
	switch {
	case !ok:
	case name == "vars":
		w.Vars = append(w.Vars, key)
	case name == "headers":
		w.headers = append(w.headers, key)
	case name == "page" && !slices.Contains(pageKeys, key):
		w.mistake = fmt.Errorf("page has no %s; it has %s", key, strings.Join(pageKeys, ", "))
	case name == "tls" && !slices.Contains(tlsKeys, key):
		w.mistake = fmt.Errorf("tls has no %s; it has %s", key, strings.Join(tlsKeys, ", "))
	}
}

// selectedKey returns k for x.k, x["k"] and "k" in x.
func selectedKey(e ast.Expr) (string, bool) {
	if e.Kind() == ast.SelectKind {
		return e.AsSelect().FieldName(), true
	}
	if e.Kind() != ast.CallKind {
		return "", false
	}
	var key ast.Expr
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Index:
		key = call.Args()[1]
	case operators.In:
		key = call.Args()[0]
	default:
		return "", false
	}
	if key.Kind() != ast.LiteralKind {
		return "", false
	}
	text, ok := key.AsLiteral().(types.String)
	return string(text), ok
}

// isOperand reports whether e is a value from the answer, such as json.items[0].id or size(json.items).
func isOperand(e ast.Expr) bool {
	switch e.Kind() {
	case ast.IdentKind:
		return slices.Contains(variableNames, e.AsIdent())
	case ast.SelectKind:
		return !e.AsSelect().IsTestOnly() && isOperand(e.AsSelect().Operand())
	case ast.CallKind:
		call := e.AsCall()
		switch call.FunctionName() {
		case operators.Index:
			return isOperand(call.Args()[0])
		case "size", "find", "attr", "text", "count":
			return true
		}
	default:
	}
	return false
}
