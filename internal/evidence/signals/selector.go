package signals

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

// Selector picks series by name and labels, as in PromQL.
type Selector struct {
	Name     string
	matchers []matcher
}

type matcher struct {
	label   string
	pattern *regexp.Regexp
	negated bool
}

var (
	selectorForm = lazyregexp.New(`^([a-zA-Z_:][\w:]*)\s*(?:\{(.*)\})?$`)
	matcherForm  = lazyregexp.New(`^\s*(\w+)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*")\s*(?:,|$)`)
	errSelector  = errors.New(`write a metric's name and any labels, such as jobs_queued{queue="orders"}`)
)

// ParseSelector reads name{label="value", other=~"pattern"}.
func ParseSelector(text string) (Selector, error) {
	m := selectorForm.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return Selector{}, errSelector
	}
	s := Selector{Name: m[1]}
	rest := m[2]
	for strings.TrimSpace(rest) != "" {
		part := matcherForm.FindStringSubmatch(rest)
		if part == nil {
			return s, errSelector
		}
		next, err := newMatcher(part[1], part[2], part[3])
		if err != nil {
			return s, err
		}
		s.matchers = append(s.matchers, next)
		rest = rest[len(part[0]):]
	}
	return s, nil
}

func newMatcher(label, operator, quoted string) (matcher, error) {
	value, err := strconv.Unquote(quoted)
	if err != nil {
		return matcher{}, errSelector
	}
	if !strings.HasSuffix(operator, "~") {
		value = regexp.QuoteMeta(value)
	}
	pattern, err := regexp.Compile("^(?:" + value + ")$")
	if err != nil {
		return matcher{}, fmt.Errorf("the pattern for %s: %w", label, err)
	}
	return matcher{label: label, pattern: pattern, negated: strings.HasPrefix(operator, "!")}, nil
}

func mustSelect(text string) Selector {
	s, err := ParseSelector(text)
	if err != nil {
		panic(err)
	}
	return s
}

func (s Selector) matches(labels map[string]string) bool {
	for _, m := range s.matchers {
		if m.pattern.MatchString(labels[m.label]) == m.negated {
			return false
		}
	}
	return true
}
