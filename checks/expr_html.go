package checks

import (
	"bytes"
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
)

var pageType = cel.OpaqueType("page")

// page is the html variable: a parsed body, to be read with CSS selectors.
type page struct{ root *html.Node }

func (page) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }
func (page) ConvertToType(ref.Type) ref.Val {
	return types.NewErr("html is read with attr, text and count")
}
func (page) Equal(ref.Val) ref.Val { return types.False }
func (page) Type() ref.Type        { return pageType }
func (page) Value() any            { return "a page" }

func (a *answer) html() ref.Val {
	if a.unusable != nil {
		return types.WrapErr(a.unusable)
	}
	if a.page == nil {
		if root, err := html.Parse(bytes.NewReader(a.body)); err != nil {
			a.page = types.WrapErr(err)
		} else {
			a.page = page{root}
		}
	}
	return a.page
}

func compileSelector(selector string) (cascadia.Matcher, error) {
	const longest = 1000 // its parser recurses
	if len(selector) > longest {
		return nil, fmt.Errorf("it is longer than %d characters", longest)
	}
	return cascadia.ParseGroup(selector)
}

func pageFunctions() []cel.EnvOption {
	method := func(name string, result *cel.Type, read func(found []*html.Node, args []ref.Val) ref.Val, more ...*cel.Type) cel.EnvOption {
		return cel.Function(name, cel.MemberOverload("page_"+name, append([]*cel.Type{pageType, cel.StringType}, more...), result,
			cel.FunctionBinding(func(args ...ref.Val) ref.Val {
				p, _ := args[0].(page)
				selector, err := compileSelector(textOf(args[1]))
				if err != nil {
					return types.WrapErr(err)
				}
				found := cascadia.QueryAll(p.root, selector)
				if len(found) == 0 && result != cel.IntType {
					return types.NewErr("no element matches")
				}
				return read(found, args[2:])
			})))
	}
	return []cel.EnvOption{
		method("count", cel.IntType, func(found []*html.Node, _ []ref.Val) ref.Val { return types.Int(len(found)) }),
		method("text", cel.StringType, func(found []*html.Node, _ []ref.Val) ref.Val { return types.String(textIn(found[0])) }),
		method("attr", cel.StringType, func(found []*html.Node, args []ref.Val) ref.Val {
			for _, attribute := range found[0].Attr {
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
