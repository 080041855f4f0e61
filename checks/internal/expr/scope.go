package expr

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/lazyregexp"
)

// Scope gives expressions the latest answer and the captures. It converts only what they ask for.
type Scope struct {
	Answer  *answer.Answer
	Cookies map[string]string
	// Secrets has the tokens and cookies that the run has met.
	Secrets redact.Secrets
	// Previewing makes each template give a placeholder, which no escaping changes, in place of a value.
	Previewing bool

	vars     map[string]ref.Val
	unfilled []*Expression // by the number in their placeholders
	spending spending
}

// Set gives vars.name a value.
func (s *Scope) Set(name string, value ref.Val) {
	if s.vars == nil {
		s.vars = map[string]ref.Val{}
	}
	s.vars[name] = value
}

// Unset takes the value of vars.name away.
func (s *Scope) Unset(name string) { delete(s.vars, name) }

// JSONOf returns the value of vars.name as JSON, if it has one that can be written so.
func (s *Scope) JSONOf(name string) (encoded string, isSet bool) {
	value := s.vars[name]
	if value == nil {
		return "", false
	}
	encoded, err := valueJSON(value)
	return encoded, err == nil
}

// NamesOfTexts returns the name of each var that is a string, by its value.
func (s *Scope) NamesOfTexts() map[string]string {
	names := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.vars)) {
		if text, isText := s.vars[name].(types.String); isText {
			names[string(text)] = name
		}
	}
	return names
}

// Remember returns a function that puts the answer and the vars back as they are now.
func (s *Scope) Remember() (restore func()) {
	a, vars := s.Answer, maps.Clone(s.vars)
	return func() { s.Answer, s.vars = a, vars }
}

// Parent is part of [cel.Activation].
func (s *Scope) Parent() cel.Activation { return nil }

// ResolveName gives CEL the value of a variable.
func (s *Scope) ResolveName(name string) (any, bool) {
	if name == "vars" {
		return s.vars, true
	}
	if name == scopeName {
		return s, true
	}
	a := s.Answer
	if a == nil {
		return nil, false
	}
	switch name {
	case "status":
		return types.Int(a.Status), true
	case "url":
		if a.URL == nil {
			return types.NewErr("this kind of step has no URL"), true
		}
		withoutLogin := *a.URL
		withoutLogin.User = nil
		return types.String(withoutLogin.String()), true
	case "duration":
		return types.Duration{Duration: a.Latency}, true
	case "headers":
		headers := make(map[string]string, len(a.Header))
		for key, values := range a.Header {
			headers[strings.ToLower(key)] = strings.Join(values, ", ")
		}
		return headers, true
	case "cookies":
		return s.Cookies, true
	case "tls":
		return tlsValue(a.Handshake), true
	case "page":
		return pageValue(a.Page), true
	case "html":
		return pageOf(a), true
	case "xml":
		return documentOf(a), true
	case "body":
		if a.Unusable != nil {
			return types.WrapErr(a.Unusable), true
		}
		return types.String(a.Body), true
	case "json":
		value, err := a.JSON()
		if err != nil {
			return types.WrapErr(err), true
		}
		return value, true
	}
	return nil, false
}

// PlaceholderPattern matches the word that stands for a template in a preview.
const PlaceholderPattern = redact.PlaceholderStem + `(\d+)x`

var placeholder = lazyregexp.New(PlaceholderPattern)

func (s *Scope) placeholderFor(e *Expression) ref.Val {
	s.unfilled = append(s.unfilled, e)
	return types.String(fmt.Sprintf("%s%dx", redact.PlaceholderStem, len(s.unfilled)-1))
}

// RestorePlaceholders writes each template's source in place of its placeholder.
func (s *Scope) RestorePlaceholders(text string, known redact.Secrets) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if i, err := strconv.Atoi(placeholder.FindStringSubmatch(match)[1]); err == nil && i < len(s.unfilled) {
			return known.Hide(asWritten(s.unfilled[i]))
		}
		return match
	})
}
