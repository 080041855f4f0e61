package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/formats/jsonstring"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// Template is JSON with places for values. It has names and no expressions, so that it cannot fail when it is needed.
type Template struct {
	source string
	parts  []part
}

// part is text as it was typed, and the value that follows it, if any.
type part struct {
	typed string
	name  string
	limit int // in bytes
	// inString says that the place is between quotes. Elsewhere the value brings its own.
	inString bool
}

var cutCall = lazyregexp.New(`^cut\(\s*([^\s,]+)\s*,\s*(\d{1,6})\s*\)$`)

const (
	shortestCut = 20
	// longestValue is for a value without a cut.
	longestValue = 100_000
)

// ParseTemplate reads JSON in which {{ name }} and {{ cut(name, bytes) }} stand for values.
func ParseTemplate(source string) (*Template, error) {
	t := &Template{source: source}
	inString := false
	for rest := source; rest != ""; {
		typed, after, found := strings.Cut(rest, "{{")
		inString = endsInString(typed, inString)
		p := part{typed: typed, inString: inString}
		rest = ""
		if found {
			var place string
			if place, rest, found = strings.Cut(after, "}}"); !found {
				return nil, errors.New("a {{ is not closed with }}")
			}
			if err := p.readPlace(strings.TrimSpace(place)); err != nil {
				return nil, err
			}
		}
		t.parts = append(t.parts, p)
	}
	if !t.uses(func(name string) bool { return name != "" }) {
		return nil, errors.New("it has no value in it, so every alert would be the same; add one, such as {{ message }}")
	}
	var document json.RawMessage
	// No escape can end in a space, so this also finds a backslash before a place.
	if err := json.Unmarshal(t.fill(func(string, int) string { return " " }), &document); err != nil {
		return nil, fmt.Errorf(`it is not JSON (%w); write it like {"text": "{{ message }}"}`, err)
	}
	return t, nil
}

func endsInString(text string, inString bool) bool {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			inString = !inString
		}
	}
	return inString
}

func (p *part) readPlace(place string) error {
	p.name, p.limit = place, longestValue
	if call := cutCall.FindStringSubmatch(place); call != nil {
		p.name = call[1]
		p.limit, _ = strconv.Atoi(call[2]) // it is digits
	}
	names := valueNames()
	switch {
	case p.limit < shortestCut:
		return fmt.Errorf("{{ %s }} leaves too little; cut to at least %d bytes", place, shortestCut)
	case slices.Contains(names, p.name), strings.HasPrefix(p.name, labelPrefix):
		return nil
	}
	choices := "; use one of " + strings.Join(names, ", ") + " and " + labelPrefix + "NAME, or cut(NAME, BYTES)"
	return fmt.Errorf("there is no value named %q%s", humanize.Cut(p.name, 60), humanize.DidYouMean(p.name, names, choices))
}

func (t *Template) uses(isWanted func(name string) bool) bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return isWanted(p.name) })
}

// isForPeople reports whether the template can tell of several incidents or services at once.
func (t *Template) isForPeople() bool {
	return t.uses(func(name string) bool { return name == "message" || name == "story" }) &&
		!t.uses(func(name string) bool { return strings.HasPrefix(name, incidentPrefix) })
}

func (t *Template) fill(value func(name string, limit int) string) []byte {
	var body []byte
	for _, p := range t.parts {
		body = append(body, p.typed...)
		if p.name == "" {
			continue
		}
		quoted := jsonstring.Quote(value(p.name, p.limit))
		if p.inString {
			quoted = jsonstring.StripQuotes(quoted)
		}
		body = append(body, quoted...)
	}
	return body
}
