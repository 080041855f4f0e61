// Package urltemplate compiles a URL with templates in it, so that no value can lead it to another origin or path.
package urltemplate

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/checks/internal/escape"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/internal/lazyregexp"
)

// URL is a step's URL. Its origin is fixed when the journey is compiled, unless the URL is a link.
type URL struct {
	Origin guard.Origin
	User   *url.Userinfo
	// IsLink marks a URL that an earlier answer supplies whole. The guard decides whether it may be requested.
	IsLink bool

	rest *expr.Template // path and query, or the whole link
}

var scheme = lazyregexp.New(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)

// HasScheme reports whether t is written as a full URL.
func HasScheme(t *expr.Template) bool { return scheme.MatchString(t.Starred()) }

// New splits a URL into its fixed origin and the rest. base may be nil.
func New(t *expr.Template, base *URL) (*URL, error) {
	if t.IsOneExpression() {
		link := &URL{rest: t, IsLink: true}
		if base != nil {
			link.Origin = base.Origin
		}
		return link, nil
	}
	if HasScheme(t) {
		return Absolute(t)
	}
	if base == nil {
		return nil, errors.New("it is not a full URL; start it with https:// or set base_url on the journey")
	}
	written := t.Starred()
	if strings.HasPrefix(written, "//") {
		return nil, errors.New("it starts with //; write a full URL, or a path with one slash")
	}
	prefix := strings.TrimSuffix(base.FixedRest(), "/")
	if !strings.HasPrefix(written, "/") && !strings.HasPrefix(written, "?") {
		prefix += "/"
	}
	parts := append([]expr.Part{expr.FixedPart(prefix)}, t.Parts...)
	return &URL{Origin: base.Origin, User: base.User, rest: escapeForURL(parts)}, nil
}

// Absolute splits a URL that has a scheme.
func Absolute(t *expr.Template) (*URL, error) {
	var authority string
	parts := slices.Clone(t.Parts)
	for len(parts) > 0 {
		p := parts[0]
		if p.Expr != nil {
			return nil, errors.New("its scheme, host and port must be written out; a template can fill only the path and query")
		}
		start := 0
		if !strings.Contains(authority, "://") {
			start = len(p.Text)
			if i := strings.Index(p.Text, "://"); i >= 0 {
				start = i + len("://")
			}
		} else if p.Inserted && inUserinfo(parts[1:]) {
			p.Text = strings.ReplaceAll(url.QueryEscape(p.Text), "+", "%20")
		}
		if end := strings.IndexAny(p.Text[start:], "/?#"); end >= 0 {
			authority += p.Text[:start+end]
			parts[0].Text = p.Text[start+end:]
			break
		}
		authority += p.Text
		parts = parts[1:]
	}
	u, err := url.Parse(authority)
	if err != nil {
		// url.Error would repeat the URL, password and all.
		return nil, errors.New("its host or port is not valid")
	}
	o, err := guard.OriginOf(u)
	return &URL{Origin: o, User: u.User, rest: escapeForURL(parts)}, err
}

// inUserinfo reports whether the written text that follows reaches an @ before the path begins.
func inUserinfo(following []expr.Part) bool {
	for _, p := range following {
		if i := strings.IndexAny(p.Text, "@/?#"); i >= 0 && !p.Inserted {
			return p.Text[i] == '@'
		}
	}
	return false
}

// escapeForURL makes fixed text legal and sets each value's escaping by its place. It drops the fragment.
func escapeForURL(parts []expr.Part) *expr.Template {
	t := &expr.Template{}
	var written string
	for _, p := range parts {
		_, query, inQuery := strings.Cut(written, "?")
		inValue := inQuery && strings.Contains(query[strings.LastIndex(query, "&")+1:], "=")
		var hasFragment bool
		switch {
		case p.Expr != nil && inQuery:
			p.Write = expr.EscapedWith(url.QueryEscape)
		case p.Expr != nil:
			p.Write = writePathSegment
		case p.Inserted && inValue:
			p.Text = url.QueryEscape(p.Text)
		default:
			p.Text, _, hasFragment = strings.Cut(p.Text, "#")
			p.Text = escape.InURL(p.Text)
		}
		written += p.Text
		t.Parts = append(t.Parts, p)
		if hasFragment {
			break
		}
	}
	return t
}

func writePathSegment(v ref.Val) (string, error) {
	text, err := expr.EscapedWith(url.PathEscape)(v)
	if err == nil && strings.Trim(text, ".") == "" && len(text) <= 2 {
		return "", fmt.Errorf("the value %q would lead to another path", text)
	}
	return text, err
}

// AddQuery appends a parameter.
func (t *URL) AddQuery(name string, value *expr.Template) {
	separator := "?"
	if strings.Contains(t.FixedRest(), "?") {
		separator = "&"
	}
	t.rest.Parts = append(t.rest.Parts, expr.FixedPart(separator+url.QueryEscape(name)+"="))
	for _, p := range value.Parts {
		p.Text = url.QueryEscape(p.Text)
		p.Write = expr.EscapedWith(url.QueryEscape)
		t.rest.Parts = append(t.rest.Parts, p)
	}
}

// Fill returns the URL for one request.
func (t *URL) Fill(s *expr.Scope) (*url.URL, error) {
	rest, err := t.rest.Fill(s)
	if err != nil {
		return nil, err
	}
	if !t.IsLink {
		return url.Parse(t.Origin.String() + rest)
	}
	link, err := url.Parse(escape.InURL(rest))
	if err != nil {
		return nil, &expr.TemplateError{Expr: t.rest.Parts[0].Expr, Cause: errors.New("the value is not a URL")}
	}
	if t.Origin.IsZero() {
		return link, nil
	}
	base, err := url.Parse(t.Origin.String())
	if err != nil {
		return nil, err
	}
	return base.ResolveReference(link), nil
}

// FixedQuery is the query as far as it is known before a run.
func (t *URL) FixedQuery() string {
	_, query, _ := strings.Cut(t.FixedRest(), "?")
	return query
}

func (t *URL) String() string {
	if t.IsLink {
		return t.rest.AsWritten()
	}
	return t.Origin.String() + t.rest.AsWritten()
}

// FixedRest is the path and query as far as they are known before a run, with a * for each template.
func (t *URL) FixedRest() string { return t.rest.Starred() }
