package har

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/lazyregexp"
)

const longestExpression = 1000

// source is a place in an answer, and the CEL that reads it.
type source struct {
	exchange         *exchange
	name, expression string
	// inJar says that it outlasts a redirect.
	inJar, isNumber bool
	// holds, if it is set, checks that the expression would find this very value.
	holds    func() bool
	captured string
}

type offer func(value string, s source)

// eachSource offers an answer's values, starting with those whose place is least likely to change.
func (x *exchange) eachSource(yield offer) {
	const (
		largestBody = 4 << 20 // the default of max_body
		deepest     = 64
	)
	found := func(value string, s source) {
		if value != "" && len(s.expression) <= longestExpression {
			yield(value, s)
		}
	}
	if body := x.body(); len(body) <= largestBody && x.step.Method != http.MethodHead && x.step.Protocol == nil && x.to == nil {
		if tree, err := draft.ParseJSON(body, deepest); err == nil {
			jsonSources(tree, "json", "", found)
		} else {
			if strings.Contains(x.Response.Content.MimeType, "html") {
				htmlSources(body, found)
			}
			defer textSources(body, found)
		}
	}
	x.headerSources(found)
	for _, cookie := range x.cookies() {
		s := source{name: cookie.Name, expression: "cookies[" + draft.Quote(cookie.Name) + "]", inJar: true}
		found(cookie.Value, s)
		if decoded, err := url.PathUnescape(cookie.Value); err == nil && decoded != cookie.Value {
			s.expression += decoding(cookie.Value)
			found(decoded, s)
		}
	}
}

var percentEscape = lazyregexp.New(`%[2-7][[:xdigit:]]`)

// decoding is the CEL that undoes the escapes of this value, and those that another in base64 could have.
func decoding(encoded string) string {
	var calls string
	escapes := append([]string{"%2B", "%2F", "%3D"}, percentEscape.FindAllString(strings.ReplaceAll(encoded, "%25", ""), -1)...)
	if strings.Contains(encoded, "%25") {
		escapes = append(escapes, "%25") // last, or what it uncovers would be decoded again
	}
	for _, escape := range escapes {
		plain, _ := url.PathUnescape(escape)
		if !strings.Contains(calls, escape) {
			calls += fmt.Sprintf(".replace(%q, %q)", escape, plain)
		}
	}
	return calls
}

func jsonSources(t *config.Tree, path, name string, found offer) {
	name = cmp.Or(t.Key, name)
	if t.Kind == config.TreeText || t.Kind == config.TreeBare && strings.Trim(t.Value, "0123456789") == "" {
		found(t.Value, source{name: name, expression: path, isNumber: t.Kind == config.TreeBare})
	}
	for i, child := range t.Children {
		switch {
		case len(path) > longestExpression:
		case t.Kind == config.TreeList:
			jsonSources(child, fmt.Sprintf("%s[%d]", path, i), name, found)
		default:
			jsonSources(child, path+draft.Member(child.Key), name, found)
		}
	}
}

var (
	// ownHeaders describe the answer itself.
	ownHeaders   = lazyregexp.New(`^(:|content-|access-control-|(set-cookie|date|server|vary|cache-control|expires|link|via|alt-svc)$)`)
	parameter    = lazyregexp.New(`[?&#;]([\w.-]+)=([^&#"'\s<>\\]+)`)
	plainSegment = lazyregexp.New(`^[\w-]+$`)
)

func (x *exchange) headerSources(found offer) {
	for _, header := range x.Response.Headers {
		name := strings.ToLower(header.Name)
		if ownHeaders.MatchString(name) {
			continue
		}
		read := "headers[" + draft.Quote(name) + "]"
		found(header.Value, source{name: name, expression: read})
		if name != "location" {
			continue
		}
		parameterSources(header.Value, read, found)
		address, _, _ := strings.Cut(header.Value, "?")
		segments := strings.Split(address, "/")
		for i := 1; i < len(segments); i++ {
			if before := segments[i-1]; plainSegment.MatchString(before) && plainSegment.MatchString(segments[i]) {
				found(segments[i], patternSource(header.Value, read, before+"_id", `\b`+before+`/([^/?#]+)`, segments[i]))
			}
		}
	}
}

// parameterSources offers the parameters of the URLs in a text.
func parameterSources(text, read string, found offer) {
	for _, m := range parameter.FindAllStringSubmatch(text, -1) {
		decoded, err := url.PathUnescape(m[2])
		if err != nil || !draft.LooksRandom(decoded) || strings.Contains(decoded, "://") {
			continue
		}
		s := patternSource(text, read, m[1], `[?&#;]`+regexp.QuoteMeta(m[1])+`=([^&#"'\s<>\\]+)`, m[2])
		if decoded != m[2] {
			s.expression += decoding(m[2])
		}
		found(decoded, s)
	}
}

// patternSource is right only if the pattern's first match is the value. That is checked when the value is wanted.
func patternSource(text, read, name, pattern, value string) source {
	return source{name: name, expression: read + ".find(" + draft.Quote(pattern) + ")", holds: sync.OnceValue(func() bool {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return false
		}
		m := compiled.FindStringSubmatch(text)
		return m != nil && m[1] == value
	})}
}

const assignedValue = `["']?\s*[:=]\s*["']([\w.~+/=-]{8,})["']`

var assignment = lazyregexp.New(`([\w-]+)` + assignedValue)

// textSources offers what a script assigns, what an attribute holds, and the parameters of links and form actions.
func textSources(body string, found offer) {
	for _, m := range assignment.FindAllStringSubmatch(body, -1) {
		if draft.LooksRandom(m[2]) && draft.IsSecretName(m[1]) {
			found(m[2], patternSource(body, "body", m[1], m[1]+assignedValue, m[2]))
		}
	}
	parameterSources(body, "body", found)
}

var (
	plainAttribute = lazyregexp.New(`^[\w$:.\[\] -]+$`)
	holders        = map[string]string{"input": "value", "meta": "content"}
)

// htmlSources offers the first input and the first meta element of each name, which is the one that a selector finds.
func htmlSources(body string, found offer) {
	seen := map[string]bool{}
	for tokens := html.NewTokenizer(strings.NewReader(body)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		holder := holders[token.Data]
		if holder == "" || token.Type != html.StartTagToken && token.Type != html.SelfClosingTagToken {
			continue
		}
		attributes := map[string]string{}
		for _, a := range token.Attr {
			attributes[a.Key] = cmp.Or(attributes[a.Key], a.Val)
		}
		by := "name"
		if attributes[by] == "" {
			by = "id"
		}
		selector := fmt.Sprintf("%s[%s='%s']", token.Data, by, attributes[by])
		// A visible input is filled in by the person, even if the page suggests a value.
		isTyped := token.Data == "input" && !strings.EqualFold(attributes["type"], "hidden")
		if !seen[selector] && !isTyped && plainAttribute.MatchString(attributes[by]) {
			found(attributes[holder], source{name: attributes[by], expression: fmt.Sprintf("html.attr(%q, %q)", selector, holder)})
		}
		seen[selector] = true
	}
}
