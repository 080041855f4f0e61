package expr

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/probe/probe/checks/internal/answer"
)

var pageType = cel.OpaqueType("page")

// page is the html variable: a parsed body, to be read with CSS selectors.
type page struct {
	root *html.Node
	of   *answer.Answer
}

func (page) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }

func (page) ConvertToType(ref.Type) ref.Val {
	return types.NewErr("html is read with attr, text and count")
}

func (page) Equal(ref.Val) ref.Val { return types.False }

func (page) Type() ref.Type { return pageType }

func (page) Value() any { return "a page" }

func pageOf(a *answer.Answer) ref.Val {
	root, err := a.HTML()
	if err != nil {
		return types.WrapErr(err)
	}
	return page{root, a}
}

// find returns the first match and, if all are wanted, how many there are. A selector such as :nth-child can take long.
func (p page) find(selector cascadia.Matcher, all bool) (first *html.Node, count int, err error) {
	const nodesPerLook = 64
	seen := 0
	for n := range p.root.Descendants() {
		seen++
		if seen%nodesPerLook == 0 {
			if err := p.of.CheckTime(); err != nil {
				return nil, 0, err
			}
		}
		if !selector.Match(n) {
			continue
		}
		first = cmp.Or(first, n)
		count++
		if !all {
			break
		}
	}
	return first, count, nil
}

func compileSelector(selector string) (cascadia.Matcher, error) {
	const longest = 1000 // its parser recurses
	if len(selector) > longest {
		return nil, fmt.Errorf("it is longer than %d characters", longest)
	}
	return cascadia.ParseGroup(selector)
}

func pageFunctions() []cel.EnvOption {
	type reading func(first *html.Node, count int, args []ref.Val) ref.Val
	method := func(name string, result *cel.Type, read reading, more ...*cel.Type) cel.EnvOption {
		return cel.Function(name, cel.MemberOverload("page_"+name, append([]*cel.Type{pageType, cel.StringType}, more...), result,
			cel.FunctionBinding(func(args ...ref.Val) ref.Val {
				p, _ := args[0].(page)
				selector, err := compileSelector(textOf(args[1]))
				if err != nil {
					return types.WrapErr(err)
				}
				counts := result == cel.IntType
				first, count, err := p.find(selector, counts)
				if err != nil {
					return types.WrapErr(err)
				}
				if count == 0 && !counts {
					return types.NewErr("no element matches")
				}
				return read(first, count, args[2:])
			})))
	}
	return []cel.EnvOption{
		method("count", cel.IntType, func(_ *html.Node, count int, _ []ref.Val) ref.Val { return types.Int(count) }),
		method("text", cel.StringType, func(first *html.Node, _ int, _ []ref.Val) ref.Val { return types.String(textIn(first)) }),
		method("attr", cel.StringType, func(first *html.Node, _ int, args []ref.Val) ref.Val {
			for _, attribute := range first.Attr {
				if strings.EqualFold(attribute.Key, textOf(args[0])) {
					return types.String(attribute.Val)
				}
			}
			return types.NewErr("the element has no such attribute")
		}, cel.StringType),
	}
}

// textIn is an element's text with its white space collapsed, and without that of scripts and styles inside it.
func textIn(element *html.Node) string {
	var text strings.Builder
	for n := range element.Descendants() {
		if n.Type == html.TextNode && (n.Parent == element || n.Parent.DataAtom != atom.Script && n.Parent.DataAtom != atom.Style) {
			text.WriteString(n.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}
