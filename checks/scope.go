package checks

import (
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// scope gives expressions the latest answer and the captures. It converts only what they ask for.
type scope struct {
	answer *answer
	vars   map[string]ref.Val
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
		return types.Duration{Duration: a.duration}, true
	case "headers":
		headers := make(map[string]string, len(a.header))
		for key, values := range a.header {
			headers[strings.ToLower(key)] = strings.Join(values, ", ")
		}
		return headers, true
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
