package guard

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/jsondoc"
)

// Marker is what tells a server that a request is a dry run.
type Marker struct {
	Header, Query, Form []Pair
	JSON                *jsondoc.Value
}

// IsEmpty reports whether the marker would add nothing to a request.
func (m Marker) IsEmpty() bool { return len(m.Header)+len(m.Query)+len(m.Form) == 0 && m.JSON == nil }

// Apply returns r with the marker added. It fails if r has a field of the same name, since the server could read either.
func (m Marker) Apply(r Request) (Request, error) {
	if err := m.collisions(r); err != nil {
		return r, err
	}
	r.Header = r.Header.Clone()
	for _, p := range m.Header {
		r.Header.Set(p.Name, p.Value)
	}
	if len(m.Query) > 0 {
		marked := *r.URL
		marked.RawQuery = strings.TrimPrefix(marked.RawQuery+"&"+encodePairs(m.Query), "&")
		r.URL = &marked
	}
	if len(m.Form) > 0 {
		if r.JSON != nil || r.Raw != "" {
			return r, errors.New("a form marker needs a form body; use a header or query marker, or write the body as form")
		}
		r.Form = slices.Concat(r.Form, m.Form)
	}
	if m.JSON == nil {
		return r, nil
	}
	if r.Form != nil || r.Raw != "" {
		return r, errors.New("a json marker needs a json body; use a header or query marker, or write the body as json")
	}
	body := jsondoc.Value{Kind: jsondoc.Object}
	if r.JSON != nil {
		body = *r.JSON
	}
	body, err := body.Merge(*m.JSON)
	if err != nil {
		return r, fmt.Errorf("the dry-run marker cannot be added: %w", err)
	}
	r.JSON = &body
	return r, nil
}

func (m Marker) collisions(r Request) error {
	var headers []Pair
	for name := range r.Header {
		headers = append(headers, Pair{Name: name})
	}
	// Many frameworks merge query and body parameters, so they collide with each other too.
	parameters := slices.Concat(QueryPairs(r.URL.RawQuery), r.Form)
	if strings.Contains(r.Header.Get("Content-Type"), "urlencoded") {
		parameters = append(parameters, QueryPairs(r.Raw)...)
	}
	return errors.Join(
		collision(m.Header, headers),
		collision(slices.Concat(m.Query, m.Form, keysOf(m.JSON)), parameters),
		collision(m.Query, keysOf(r.JSON)),
	)
}

func collision(marks, own []Pair) error {
	same := func(a, b string) bool {
		return strings.EqualFold(strings.ReplaceAll(a, "_", "-"), strings.ReplaceAll(b, "_", "-"))
	}
	for _, mark := range marks {
		if slices.ContainsFunc(own, func(p Pair) bool { return same(p.Name, mark.Name) }) {
			return fmt.Errorf("the step sets %q itself, which collides with the dry-run marker; remove it, as probe adds the marker",
				mark.Name)
		}
	}
	return nil
}
