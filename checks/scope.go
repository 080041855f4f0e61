package checks

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// scope gives expressions the latest answer and the captures. It converts only what they ask for.
type scope struct {
	answer  *answer
	vars    map[string]ref.Val
	cookies map[string]string
	learnt  secrets // tokens and cookies met during this run

	// While planning, a template gives a placeholder, which no escaping changes, in place of a value.
	planning bool
	unfilled []*expression
}

func (s *scope) Parent() cel.Activation { return nil }

func (s *scope) ResolveName(name string) (any, bool) {
	if name == "vars" {
		return s.vars, true
	}
	a := s.answer
	if a == nil {
		return nil, false
	}
	switch name {
	case "status":
		return types.Int(a.status), true
	case "duration":
		return types.Duration{Duration: a.latency()}, true
	case "headers":
		headers := make(map[string]string, len(a.header))
		for key, values := range a.header {
			headers[strings.ToLower(key)] = strings.Join(values, ", ")
		}
		return headers, true
	case "cookies":
		return s.cookies, true
	case "tls":
		return a.security.value(), true
	case "html":
		return a.html(), true
	case "body":
		if a.unusable != nil {
			return types.WrapErr(a.unusable), true
		}
		return types.String(a.body), true
	case "json":
		value, err := a.json()
		if err != nil {
			return types.WrapErr(err), true
		}
		return value, true
	}
	return nil, false
}

const (
	placeholderStem    = "probeunfilled"
	placeholderPattern = placeholderStem + `(\d+)x`
)

var placeholder = regexp.MustCompile(placeholderPattern)

func (s *scope) placeholderFor(e *expression) ref.Val {
	s.unfilled = append(s.unfilled, e)
	return types.String(fmt.Sprintf("%s%dx", placeholderStem, len(s.unfilled)-1))
}

func (s *scope) restorePlaceholders(text string, known secrets) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if i, err := strconv.Atoi(placeholder.FindStringSubmatch(match)[1]); err == nil && i < len(s.unfilled) {
			return known.hide(asWritten(s.unfilled[i]))
		}
		return match
	})
}
