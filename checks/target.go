package checks

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types/ref"
	"golang.org/x/net/idna"
)

// origin is a scheme, host and port in one spelling, so that origins compare with ==.
type origin struct {
	scheme  string
	address string // host:port
}

func originOf(u *url.URL) (origin, error) {
	scheme, host, port := strings.ToLower(u.Scheme), strings.ToLower(u.Hostname()), u.Port()
	if scheme != "http" && scheme != "https" {
		return origin{}, errors.New("it must start with http:// or https://")
	}
	if host == "" {
		return origin{}, errors.New("it has no host")
	}
	if port == "" {
		port = defaultPort(scheme)
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return origin{}, fmt.Errorf("port %s is not between 1 and 65535", port)
	}
	if host, err = idna.ToASCII(host); err != nil {
		return origin{}, fmt.Errorf("its host is not valid: %w", err)
	}
	return origin{scheme, net.JoinHostPort(host, strconv.FormatUint(number, 10))}, nil
}

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}

func (o origin) isSecure() bool { return o.scheme == "https" || o.scheme == "tls" }

func (o origin) String() string {
	return o.scheme + "://" + strings.TrimSuffix(o.address, ":"+defaultPort(o.scheme))
}

// target is a step's URL. Its origin is fixed when the journey is compiled, unless the URL is a link.
type target struct {
	origin origin
	user   *url.Userinfo
	rest   *template // path and query, or the whole link
	// link marks a URL that an earlier answer supplies whole. The guard decides whether it may be requested.
	link bool
}

var hasScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)

// newTarget splits a URL into its fixed origin and the rest. base may be nil.
func newTarget(t *template, base *target) (*target, error) {
	if len(t.parts) == 1 && t.parts[0].expr != nil {
		link := &target{rest: t, link: true}
		if base != nil {
			link.origin = base.origin
		}
		return link, nil
	}
	if hasScheme.MatchString(t.outline(asStar)) {
		return absoluteTarget(t)
	}
	if base == nil {
		return nil, errors.New("it is not a full URL; start it with https:// or set base_url on the journey")
	}
	if strings.HasPrefix(t.outline(asStar), "//") {
		return nil, errors.New("it starts with //; write a full URL, or a path with one slash")
	}
	prefix := strings.TrimSuffix(base.rest.outline(asStar), "/")
	if written := t.outline(asStar); !strings.HasPrefix(written, "/") && !strings.HasPrefix(written, "?") {
		prefix += "/"
	}
	parts := append([]part{{fragment: fragment{text: prefix}}}, t.parts...)
	return &target{origin: base.origin, user: base.user, rest: escapeForURL(parts)}, nil
}

func absoluteTarget(t *template) (*target, error) {
	var authority string
	parts := slices.Clone(t.parts)
	for len(parts) > 0 {
		p := parts[0]
		if p.expr != nil {
			return nil, errors.New("its scheme, host and port must be written out; a template can fill only the path and query")
		}
		start := 0
		if !strings.Contains(authority, "://") {
			if start = strings.Index(p.text, "://") + len("://"); start < len("://") {
				start = len(p.text)
			}
		} else if p.inserted && inUserinfo(parts[1:]) {
			p.text = strings.ReplaceAll(url.QueryEscape(p.text), "+", "%20")
		}
		if end := strings.IndexAny(p.text[start:], "/?#"); end >= 0 {
			authority += p.text[:start+end]
			parts[0].text = p.text[start+end:]
			break
		}
		authority += p.text
		parts = parts[1:]
	}
	u, err := url.Parse(authority)
	if err != nil {
		// url.Error would repeat the URL, password and all.
		return nil, errors.New("its host or port is not valid")
	}
	o, err := originOf(u)
	return &target{origin: o, user: u.User, rest: escapeForURL(parts)}, err
}

// inUserinfo reports whether the written text that follows reaches an @ before the path begins.
func inUserinfo(following []part) bool {
	for _, p := range following {
		if i := strings.IndexAny(p.text, "@/?#"); i >= 0 && !p.inserted {
			return p.text[i] == '@'
		}
	}
	return false
}

// escapeForURL makes fixed text legal and sets each value's escaping by its place. It drops the fragment.
func escapeForURL(parts []part) *template {
	t := &template{}
	var written string
	for _, p := range parts {
		_, query, inQuery := strings.Cut(written, "?")
		inValue := inQuery && strings.Contains(query[strings.LastIndex(query, "&")+1:], "=")
		var hasFragment bool
		switch {
		case p.expr != nil && inQuery:
			p.write = escapedWith(url.QueryEscape)
		case p.expr != nil:
			p.write = writePathSegment
		case p.inserted && inValue:
			p.text = url.QueryEscape(p.text)
		default:
			p.text, _, hasFragment = strings.Cut(p.text, "#")
			p.text = escapeIllegal(p.text)
		}
		written += p.text
		if t.parts = append(t.parts, p); hasFragment {
			break
		}
	}
	return t
}

func writePathSegment(v ref.Val) (string, error) {
	text, err := escapedWith(url.PathEscape)(v)
	if err == nil && strings.Trim(text, ".") == "" && len(text) <= 2 {
		return "", fmt.Errorf("the value %q would lead to another path", text)
	}
	return text, err
}

var percentEscape = regexp.MustCompile(`^%[0-9a-fA-F]{2}`)

// escapeIllegal encodes what a browser's address bar would, and leaves existing escapes alone.
func escapeIllegal(s string) string {
	var b strings.Builder
	for i := range len(s) {
		c := s[i]
		if c <= ' ' || c >= 0x7f || strings.IndexByte("\"<>\\^`{|}", c) >= 0 || c == '%' && !percentEscape.MatchString(s[i:]) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// addQuery appends a parameter.
func (t *target) addQuery(name string, value *template) {
	separator := "?"
	if strings.Contains(t.rest.outline(asStar), "?") {
		separator = "&"
	}
	t.rest.parts = append(t.rest.parts, part{fragment: fragment{text: separator + url.QueryEscape(name) + "="}})
	for _, p := range value.parts {
		p.text, p.write = url.QueryEscape(p.text), escapedWith(url.QueryEscape)
		t.rest.parts = append(t.rest.parts, p)
	}
}

func (t *target) fill(s *scope) (*url.URL, error) {
	rest, err := t.rest.fill(s)
	if err != nil {
		return nil, err
	}
	if !t.link {
		return url.Parse(t.origin.String() + rest)
	}
	link, err := url.Parse(escapeIllegal(rest))
	if err != nil {
		return nil, &templateError{t.rest.parts[0].expr, errors.New("the value is not a URL")}
	}
	if t.origin == (origin{}) {
		return link, nil
	}
	base, err := url.Parse(t.origin.String())
	if err != nil {
		return nil, err
	}
	return base.ResolveReference(link), nil
}

// fixedQuery is the query as far as it is known before a run.
func (t *target) fixedQuery() string {
	_, query, _ := strings.Cut(t.rest.outline(asStar), "?")
	return query
}

func (t *target) String() string {
	if t.link {
		return t.rest.outline(asWritten)
	}
	return t.origin.String() + t.rest.outline(asWritten)
}
