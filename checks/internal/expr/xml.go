package expr

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/antchfx/xpath"

	"github.com/probe/probe/checks/internal/answer"
)

var documentType = cel.OpaqueType("document")

// document is the xml variable: a parsed body, to be read with XPath.
type document struct {
	root *answer.XMLNode
	of   *answer.Answer
}

func (document) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }

func (document) ConvertToType(ref.Type) ref.Val {
	return types.NewErr("xml is read with attr, text and count")
}

func (document) Equal(ref.Val) ref.Val { return types.False }

func (document) Type() ref.Type { return documentType }

func (document) Value() any { return "a document" }

func documentOf(a *answer.Answer) ref.Val {
	root, err := a.XML()
	if err != nil {
		return types.WrapErr(err)
	}
	return document{root, a}
}

func compileXPath(path string) (*xpath.Expr, error) {
	const longest = 1000 // its parser recurses
	if len(path) > longest {
		return nil, fmt.Errorf("it is longer than %d characters", longest)
	}
	return xpath.Compile(path)
}

// xpathResult is nodes, or else the text of a value, such as count(//item) gives.
type xpathResult struct {
	nodes *xpath.NodeIterator
	value string
}

var (
	errNoNode   = errors.New("nothing matches")
	errNotNodes = errors.New("the path gives a value, not elements; read it with xml.text")
)

// query hands what a path selects to read, which may go on to walk the document.
func (d document) query(path string, read func(xpathResult) ref.Val) (result ref.Val) {
	compiled, err := compileXPath(path) // a compiled path holds the state of its search, so runs cannot share one
	if err != nil {
		return types.WrapErr(err)
	}
	// The library has no other way to be stopped, and it panics itself on arguments of the wrong type.
	defer func() {
		if cause := recover(); cause != nil {
			result = types.NewErr("%v", cause)
		}
	}()
	switch found := compiled.Evaluate(&xmlCursor{walk: &xmlWalk{document: d}, node: d.root}).(type) {
	case *xpath.NodeIterator:
		return read(xpathResult{nodes: found})
	case float64:
		return read(xpathResult{value: strconv.FormatFloat(found, 'f', -1, 64)})
	default:
		return read(xpathResult{value: fmt.Sprint(found)})
	}
}

func (r xpathResult) count() ref.Val {
	if r.nodes == nil {
		return types.WrapErr(errNotNodes)
	}
	count := 0
	for r.nodes.MoveNext() {
		count++
	}
	return types.Int(count)
}

func (r xpathResult) text() ref.Val {
	if r.nodes == nil {
		return types.String(r.value)
	}
	if !r.nodes.MoveNext() {
		return types.WrapErr(errNoNode)
	}
	return types.String(strings.TrimSpace(r.nodes.Current().Value()))
}

func (r xpathResult) attr(name string) ref.Val {
	if r.nodes == nil {
		return types.WrapErr(errNotNodes)
	}
	if !r.nodes.MoveNext() {
		return types.WrapErr(errNoNode)
	}
	for at := r.nodes.Current(); at.MoveToNextAttribute(); {
		if strings.TrimPrefix(at.Prefix()+":"+at.LocalName(), ":") == name {
			return types.String(at.Value())
		}
	}
	return types.NewErr("the element has no such attribute")
}

func documentFunctions() []cel.EnvOption {
	method := func(name string, result *cel.Type, read func(xpathResult, []ref.Val) ref.Val, more ...*cel.Type) cel.EnvOption {
		return cel.Function(name, cel.MemberOverload("document_"+name, append([]*cel.Type{documentType, cel.StringType}, more...), result,
			cel.FunctionBinding(func(args ...ref.Val) ref.Val {
				d, _ := args[0].(document)
				return d.query(textOf(args[1]), func(found xpathResult) ref.Val { return read(found, args[2:]) })
			})))
	}
	return []cel.EnvOption{
		method("count", cel.IntType, func(found xpathResult, _ []ref.Val) ref.Val { return found.count() }),
		method("text", cel.StringType, func(found xpathResult, _ []ref.Val) ref.Val { return found.text() }),
		method("attr", cel.StringType, func(found xpathResult, args []ref.Val) ref.Val {
			return found.attr(textOf(args[0]))
		}, cel.StringType),
	}
}
