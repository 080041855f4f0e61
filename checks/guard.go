package checks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/internal/methodoverride"
)

// permit is the ground on which a request may be sent.
type permit int

const (
	refused permit = iota // a step nobody classified never leaves the process
	safeMethod
	provenSafe   // a POST that its protocol shows to be a read, such as a parsed GraphQL query
	safeIfMarked // a gRPC call, which is one if its method is marked NO_SIDE_EFFECTS
	declaredReadOnly
	markedDryRun
)

func isSafeMethod(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// request is what a step wants sent. Only the guard can turn it into an HTTP request.
type request struct {
	step   *httpStep
	method string
	url    *url.URL
	header http.Header
	// At most one of these is the body.
	json *jsonValue
	form []pair
	raw  string
	// encode, if set, turns the body into what goes on the wire.
	encode        func([]byte) ([]byte, error)
	noSideEffects bool
}

// isRead reports whether the request may be sent more than once.
func (r request) isRead() bool {
	permit := r.step.permit
	return isSafeMethod(r.method) && permit != markedDryRun ||
		r.method == http.MethodPost && (permit == provenSafe || permit == safeIfMarked && r.noSideEffects)
}

type pair struct{ name, value string }

// marker is what tells a server that a request is a dry run.
type marker struct {
	header, query, form []pair
	json                *jsonValue
}

// guard checks every request of one run, redirects included, whatever the compiler has already checked.
type guard struct {
	journey *Journey
	ledger  *Ledger
	sent    []*step // the unsafe steps that have had their one request
	// unproven is the dry run that has been let through, until it is proven or is known not to have left.
	unproven *step
}

// admit returns the request to send and where to send it, with the dry-run marker added, or the reason to refuse.
func (g *guard) admit(ctx context.Context, r request) (admitted, origin, error) {
	to, err := originOf(r.url)
	if err != nil {
		return admitted{}, to, fmt.Errorf("the URL is not usable: %w", err)
	}
	if !slices.Contains(g.journey.origins, to) {
		return admitted{}, to, fmt.Errorf("%s is not an origin of this journey; if it is expected, add it to allow_origins", to)
	}
	if name := r.methodOverride(); name != "" {
		return admitted{}, to, fmt.Errorf("the request carries %s, which can change its method", name)
	}
	if !isSafeMethod(r.method) || r.step.permit == markedDryRun {
		if err := g.admitUnsafe(r, to); err != nil {
			return admitted{}, to, err
		}
	}
	if r.step.permit == markedDryRun {
		if r, err = r.step.marker.apply(r); err != nil {
			return admitted{}, to, err
		}
	}
	built, err := r.build(ctx)
	if err == nil && r.step.permit == markedDryRun {
		g.unproven = r.step.step
	}
	return built, to, err
}

func (g *guard) admitUnsafe(r request, to origin) error {
	step := r.step
	declared := step.permit == markedDryRun || step.permit == declaredReadOnly && r.method == http.MethodPost
	switch {
	case step.permit == safeIfMarked && !r.noSideEffects:
		return errNotMarked
	case !declared && !r.isRead() || r.method != step.httpMethod() || to != step.target.origin:
		return fmt.Errorf("this %s is declared neither dry_run nor read_only", r.method)
	case !declared:
		return nil
	}
	return g.admitOnce(step.step)
}

// admitMessages comes before a step writes to a socket that it has opened.
func (g *guard) admitMessages(s *step) error {
	if s.permit != declaredReadOnly {
		return errors.New("this message is not declared read_only")
	}
	return g.admitOnce(s)
}

func (g *guard) admitOnce(step *step) error {
	if slices.Contains(g.sent, step) {
		return fmt.Errorf("this %s has been sent once already", step.method)
	}
	// Another journey may have found out, since this run began, that the server ignores the marker.
	if _, held := g.ledger.Holding(g.journey); held {
		return ErrQuarantined
	}
	g.sent = append(g.sent, step)
	return nil
}

// methodOverride names the header or parameter, if any, that frameworks read as the real method.
func (r request) methodOverride() string {
	for name := range r.header {
		if methodoverride.IsHeader(name) {
			return name
		}
	}
	for _, p := range r.form {
		if methodoverride.IsParameter(p.name) {
			return p.name
		}
	}
	if r.json != nil && slices.ContainsFunc(r.json.members, func(m jsonMember) bool { return methodoverride.IsParameter(m.key) }) {
		return "_method"
	}
	return cmp.Or(methodoverride.InQuery(r.url.RawQuery), methodoverride.InBody(r.raw))
}

// queryPairs splits on ; as well as &, and keeps what it cannot decode: it must see all that any server would.
func queryPairs(query string) []pair {
	var pairs []pair
	for field := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(field, "=")
		pairs = append(pairs, pair{unescapeQuery(name), unescapeQuery(value)})
	}
	return pairs
}

func unescapeQuery(s string) string {
	if decoded, err := url.QueryUnescape(s); err == nil {
		return decoded
	}
	return s
}

func encodePairs(pairs []pair) string {
	fields := make([]string, len(pairs))
	for i, p := range pairs {
		fields[i] = url.QueryEscape(p.name) + "=" + url.QueryEscape(p.value)
	}
	return strings.Join(fields, "&")
}

// apply returns r with the marker added. It fails if r has a field of the same name: the server could read either.
func (m marker) apply(r request) (request, error) {
	var headers []pair
	for name := range r.header {
		headers = append(headers, pair{name: name})
	}
	// Many frameworks merge query and body parameters, so they collide with each other too.
	parameters := slices.Concat(queryPairs(r.url.RawQuery), r.form)
	if strings.Contains(r.header.Get("Content-Type"), "urlencoded") {
		parameters = append(parameters, queryPairs(r.raw)...)
	}
	err := errors.Join(collision(m.header, headers), collision(slices.Concat(m.query, m.form, m.json.keys()), parameters), collision(m.query, r.json.keys()))
	if err != nil {
		return r, err
	}

	r.header = r.header.Clone()
	for _, p := range m.header {
		r.header.Set(p.name, p.value)
	}
	if len(m.query) > 0 {
		marked := *r.url
		marked.RawQuery = strings.TrimPrefix(marked.RawQuery+"&"+encodePairs(m.query), "&")
		r.url = &marked
	}
	if len(m.form) > 0 {
		if r.json != nil || r.raw != "" {
			return r, errors.New("a form marker needs a form body; use a header or query marker, or write the body as form")
		}
		r.form = slices.Concat(r.form, m.form)
	}
	if m.json == nil {
		return r, nil
	}
	if r.form != nil || r.raw != "" {
		return r, errors.New("a json marker needs a json body; use a header or query marker, or write the body as json")
	}
	body := jsonValue{kind: jsonObject}
	if r.json != nil {
		body = *r.json
	}
	body, err = body.merge(*m.json)
	if err != nil {
		return r, fmt.Errorf("the dry-run marker cannot be added: %w", err)
	}
	r.json = &body
	return r, nil
}

func collision(marks, own []pair) error {
	same := func(a, b string) bool {
		return strings.EqualFold(strings.ReplaceAll(a, "_", "-"), strings.ReplaceAll(b, "_", "-"))
	}
	for _, mark := range marks {
		if slices.ContainsFunc(own, func(p pair) bool { return same(p.name, mark.name) }) {
			return fmt.Errorf("the step sets %q itself, which collides with the dry-run marker; remove it, as probe adds the marker", mark.name)
		}
	}
	return nil
}

// admitted is a request that has passed the guard.
type admitted struct {
	*http.Request
	wire, readable []byte // its body
}

// fresh returns the request with its body unread.
func (a admitted) fresh() *http.Request {
	if len(a.wire) == 0 {
		return a.Request
	}
	req := *a.Request
	req.Body = io.NopCloser(bytes.NewReader(a.wire))
	return &req
}

func (r request) build(ctx context.Context) (a admitted, err error) {
	contentType := ""
	switch {
	case r.json != nil:
		a.readable, contentType = r.json.appendTo(nil), "application/json"
	case r.form != nil && r.step.parts != nil:
		a.readable, contentType = encodeMultipart(r.form, r.step.parts)
	case r.form != nil:
		a.readable, contentType = []byte(encodePairs(r.form)), "application/x-www-form-urlencoded"
	default:
		a.readable = []byte(r.raw)
	}
	if a.wire = a.readable; r.encode != nil {
		a.wire, err = r.encode(a.readable)
	}
	if contentType != "" && r.header.Get("Content-Type") == "" {
		r.header.Set("Content-Type", contentType)
	}
	a.Request = (&http.Request{Method: r.method, URL: r.url, Header: r.header, Host: r.header.Get("Host"), ContentLength: int64(len(a.wire))}).WithContext(ctx)
	return a, err
}
