package expr

import (
	"errors"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/checks/internal/escape"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/formats/jsonstring"
)

// Template is text with expressions in it.
type Template struct{ Parts []Part }

// Part is fixed text or, when Expr is set, a value and the way to write it at its place.
type Part struct {
	Fragment
	Expr  *Expression
	Write Writer
}

// Writer turns a value into text, or says why it cannot stand at its place.
type Writer func(ref.Val) (string, error)

// FixedPart returns a part that is text alone.
func FixedPart(text string) Part { return Part{Fragment: Fragment{Text: text}} }

// FixedTemplate returns a template that has no expressions.
func FixedTemplate(text string) *Template { return &Template{Parts: []Part{FixedPart(text)}} }

// HasExpression reports whether anything in the template is computed.
func (t *Template) HasExpression() bool {
	return slices.ContainsFunc(t.Parts, func(p Part) bool { return p.Expr != nil })
}

// IsOneExpression reports whether the template is an expression and nothing else.
func (t *Template) IsOneExpression() bool { return len(t.Parts) == 1 && t.Parts[0].Expr != nil }

// SplitTemplate cuts source at its {{ }} pairs, handing each expression to compile.
func SplitTemplate(source Text, compile func(Text) *Expression) (*Template, error) {
	const mostExpressions = 1000
	t := &Template{}
	count := 0
	for rest := string(source); rest != ""; {
		before, after, found := strings.Cut(rest, "{{")
		for _, f := range Text(before).Fragments() {
			t.Parts = append(t.Parts, Part{Fragment: f})
		}
		if !found {
			break
		}
		count++
		if count > mostExpressions {
			return t, fmt.Errorf("this value has more than %d templates", mostExpressions)
		}
		end := expressionEnd(after)
		if end < 0 {
			return t, errors.New(`this {{ is never closed; for the braces themselves write {{ "{{" }}`)
		}
		if expr := compile(Text(after[:end])); expr != nil {
			t.Parts = append(t.Parts, Part{Expr: expr, Write: EscapedWith(nil)})
		}
		rest = after[end+2:]
	}
	return t, nil
}

// expressionEnd finds the closing }}, passing over strings and map literals.
func expressionEnd(s string) int {
	var quotes quoteTracker
	depth := 0
	for i := range len(s) {
		quotes.feed(s[i])
		if quotes.inString() {
			continue
		}
		switch {
		case depth == 0 && strings.HasPrefix(s[i:], "}}"):
			return i
		case s[i] == '{':
			depth++
		case s[i] == '}':
			depth--
		}
	}
	return -1
}

// EscapedWith returns a writer that refuses null and escapes any other value. escaper may be nil.
func EscapedWith(escaper func(string) string) Writer {
	return func(v ref.Val) (string, error) {
		if v == types.NullValue {
			return "", errors.New("the value is null")
		}
		text, err := valueText(v)
		if escaper != nil {
			text = escaper(text)
		}
		return text, err
	}
}

// EscapeForBody sets how values are written into a raw body of the given content type.
func (t *Template) EscapeForBody(contentType string) {
	contentType = strings.ToLower(contentType)
	var quotes quoteTracker
	for i, p := range t.Parts {
		for j := range len(p.Text) {
			quotes.feed(p.Text[j])
		}
		switch {
		case p.Expr == nil:
		case strings.Contains(contentType, "json") && quotes.inString():
			t.Parts[i].Write = EscapedWith(escape.InJSON)
		case strings.Contains(contentType, "json"):
			t.Parts[i].Write = valueJSON
		case strings.Contains(contentType, "urlencoded"):
			t.Parts[i].Write = EscapedWith(url.QueryEscape)
		case strings.Contains(contentType, "xml"), strings.Contains(contentType, "html"):
			t.Parts[i].Write = EscapedWith(html.EscapeString)
		}
	}
}

// TemplateError is an expression that gave no usable value.
type TemplateError struct {
	Expr  *Expression
	Cause error
}

func (e *TemplateError) Error() string { return fmt.Sprintf("{{ %s }}: %v", e.Expr.Shown, e.Cause) }

// MakesSecret reports whether the expression's result is a one-time code, or is computed from a secret of the config.
func (e *Expression) MakesSecret() bool { return e.MakesCode || strings.Contains(e.Shown, "${") }

func (p Part) fill(s *Scope, write Writer) (string, error) {
	if p.Expr == nil {
		return p.Text, nil
	}
	if s.Previewing {
		return write(s.placeholderFor(p.Expr))
	}
	var text string
	value, err := p.Expr.Eval(s)
	if err == nil && p.Expr.MakesSecret() {
		s.Secrets.Add(textOf(value), redact.Hidden)
	}
	if err == nil {
		text, err = write(value)
	}
	if err != nil {
		return "", &TemplateError{p.Expr, err}
	}
	return text, nil
}

// Fill returns the text with the value of each expression in its place.
func (t *Template) Fill(s *Scope) (string, error) {
	if len(t.Parts) == 1 {
		return t.Parts[0].fill(s, t.Parts[0].Write)
	}
	var b strings.Builder
	for _, p := range t.Parts {
		text, err := p.fill(s, p.Write)
		if err != nil {
			return "", err
		}
		b.WriteString(text)
	}
	return b.String(), nil
}

// fillJSON gives an encoded JSON value. An expression that stands alone keeps its type.
func (t *Template) fillJSON(s *Scope) (string, error) {
	if t.IsOneExpression() {
		return t.Parts[0].fill(s, valueJSON)
	}
	text, err := t.Fill(s)
	return jsonstring.Quote(text), err
}

// Outline is the fixed text, with what mark returns in each expression's place.
func (t *Template) Outline(mark func(*Expression) string) string {
	var b strings.Builder
	for _, p := range t.Parts {
		if p.Expr != nil {
			b.WriteString(mark(p.Expr))
		}
		b.WriteString(p.Text)
	}
	return b.String()
}

// Starred is the fixed text, with a * in each expression's place.
func (t *Template) Starred() string { return t.Outline(func(*Expression) string { return "*" }) }

// AsWritten is the fixed text, with each expression's source in its place.
func (t *Template) AsWritten() string { return t.Outline(asWritten) }

func asWritten(e *Expression) string { return "{{ " + e.Shown + " }}" }
