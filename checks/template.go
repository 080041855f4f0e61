package checks

import (
	"errors"
	"fmt"
	"html"
	"net/url"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// template is text with expressions in it.
type template struct{ parts []part }

// part is fixed text or, when expr is set, a value and the way to write it at its place.
type part struct {
	fragment
	expr  *expression
	write func(ref.Val) (string, error)
}

func fixedTemplate(text string) *template { return &template{[]part{{fragment: fragment{text: text}}}} }

// splitTemplate cuts source at its {{ }} pairs, handing each expression to compile.
func splitTemplate(source Text, compile func(Text) *expression) (*template, error) {
	const mostExpressions = 1000
	t, expressions := &template{}, 0
	for rest := string(source); rest != ""; {
		before, after, found := strings.Cut(rest, "{{")
		for _, f := range Text(before).fragments() {
			t.parts = append(t.parts, part{fragment: f})
		}
		if !found {
			break
		}
		if expressions++; expressions > mostExpressions {
			return t, fmt.Errorf("this value has more than %d templates", mostExpressions)
		}
		end := expressionEnd(after)
		if end < 0 {
			return t, errors.New(`this {{ is never closed; for the braces themselves write {{ "{{" }}`)
		}
		if expr := compile(Text(after[:end])); expr != nil {
			t.parts = append(t.parts, part{expr: expr, write: escapedWith(nil)})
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
		if quotes.feed(s[i]); quotes.inString() {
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

func escapedWith(escape func(string) string) func(ref.Val) (string, error) {
	return func(v ref.Val) (string, error) {
		if v == types.NullValue {
			return "", errors.New("the value is null")
		}
		text, err := valueText(v)
		if escape != nil {
			text = escape(text)
		}
		return text, err
	}
}

// escapeForBody sets how values are written into a raw body of the given content type.
func (t *template) escapeForBody(contentType string) {
	contentType = strings.ToLower(contentType)
	var quotes quoteTracker
	for i, p := range t.parts {
		for j := range len(p.text) {
			quotes.feed(p.text[j])
		}
		switch {
		case p.expr == nil:
		case strings.Contains(contentType, "json") && quotes.inString():
			t.parts[i].write = escapedWith(jsonEscape)
		case strings.Contains(contentType, "json"):
			t.parts[i].write = valueJSON
		case strings.Contains(contentType, "urlencoded"):
			t.parts[i].write = escapedWith(url.QueryEscape)
		case strings.Contains(contentType, "xml"), strings.Contains(contentType, "html"):
			t.parts[i].write = escapedWith(html.EscapeString)
		}
	}
}

// templateError is an expression that gave no usable value.
type templateError struct {
	expr  *expression
	cause error
}

func (e *templateError) Error() string { return fmt.Sprintf("{{ %s }}: %v", e.expr.shown, e.cause) }

func (p part) fill(s *scope, write func(ref.Val) (string, error)) (string, error) {
	if p.expr == nil {
		return p.text, nil
	}
	if s.planning {
		return write(s.placeholderFor(p.expr))
	}
	var text string
	value, err := p.expr.eval(s)
	if err == nil && p.expr.makesCode {
		s.learnt.add(textOf(value), hidden)
	}
	if err == nil {
		text, err = write(value)
	}
	if err != nil {
		return "", &templateError{p.expr, err}
	}
	return text, nil
}

func (t *template) fill(s *scope) (string, error) {
	if len(t.parts) == 1 {
		return t.parts[0].fill(s, t.parts[0].write)
	}
	var b strings.Builder
	for _, p := range t.parts {
		text, err := p.fill(s, p.write)
		if err != nil {
			return "", err
		}
		b.WriteString(text)
	}
	return b.String(), nil
}

// fillJSON gives an encoded JSON value. An expression that stands alone keeps its type.
func (t *template) fillJSON(s *scope) (string, error) {
	if len(t.parts) == 1 && t.parts[0].expr != nil {
		return t.parts[0].fill(s, valueJSON)
	}
	text, err := t.fill(s)
	return jsonQuote(text), err
}

// outline is the fixed text, with what mark returns in each expression's place.
func (t *template) outline(mark func(*expression) string) string {
	var b strings.Builder
	for _, p := range t.parts {
		if p.expr != nil {
			b.WriteString(mark(p.expr))
		}
		b.WriteString(p.text)
	}
	return b.String()
}

func asStar(*expression) string      { return "*" }
func asWritten(e *expression) string { return "{{ " + e.shown + " }}" }
