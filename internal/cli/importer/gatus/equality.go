package gatus

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

var plainNumber = lazyregexp.New(`^(0|-?[1-9]\d{0,17})(\.\d{1,15})?$`)

// equality writes == or !=, which Gatus applies to text.
func equality(c condition, left, right operand) (string, bool) {
	asText, isText := left.asText()
	if right.kind != literal {
		other, ok := right.asText()
		return asText + " " + c.operator + " " + other, isText && ok
	}
	if glob, isPattern := argument("pat", c.right); isPattern {
		code, ok := matching(asText, glob, c.operator == "!=")
		return code, ok && isText
	}
	if left.kind == boolean {
		at := strings.LastIndex(left.code, " != ")
		if (c.right == "true") != (c.operator == "==") {
			left.code = left.code[:at] + " == " + left.code[at+len(" != "):]
			for _, parent := range left.parents {
				// Gatus stops at a number or a boolean, and takes it for whatever was asked of it.
				left.code += " && !(type(" + parent + ") in [int, double, bool])"
			}
		}
		return left.code, c.right == "true" || c.right == "false"
	}
	subject := left.code
	var values []string
	for _, option := range c.options() {
		equal := equalValues(left.kind, option)
		values = append(values, equal...)
		if equal == nil {
			return "", false
		}
	}
	if left.kind == anyJSON && draft.HasReference(c.right) {
		subject = asText
	} else if left.kind == anyJSON && c.operator == "!=" {
		subject = left.optional // in Gatus, what is missing differs from everything
	}
	list := "[" + strings.Join(values, ", ") + "]"
	switch {
	case len(values) == 1:
		return subject + " " + c.operator + " " + values[0], true
	case c.operator == "==":
		return subject + " in " + list, true
	default:
		return "!(" + subject + " in " + list + ")", true
	}
}

// equalValues lists the values of a kind that Gatus finds equal to the text, if they can be written.
func equalValues(kind operandKind, option string) []string {
	switch {
	case kind == integer:
		value, ok := literalIn(integer, option)
		if _, err := strconv.ParseInt(option, 0, 64); ok && (err == nil || draft.HasReference(option)) {
			return []string{value}
		}
	case kind == anyJSON && (option == "[]" || option == "{}"):
		return []string{option}
	case kind == anyJSON && (strings.HasPrefix(option, "[") || strings.HasPrefix(option, `{"`)):
		// Gatus compares a list or an object as Go prints it.
	case kind == anyJSON && (plainNumber.MatchString(option) || option == "true" || option == "false"):
		return []string{option, draft.Quote(option)}
	case kind == anyJSON || kind == text:
		return []string{draft.Quote(option)}
	}
	return nil
}

var globPart = lazyregexp.New(`(?s)\\.|\[\^?(?:\\.|[^\]\\])+\]|.`)

// unusualClass finds a class that a regular expression would read in another way.
var unusualClass = lazyregexp.New(`(?:^|[^\\])\[[^\]]*(?:\\\w|\[:)`)

// matching writes pat(glob). Gatus ignores slashes on both sides. That matters where a match must be found to fail, and
// where one character is asked for.
func matching(subject, glob string, negated bool) (string, bool) {
	if negated || strings.ContainsAny(glob, "?[") {
		subject += `.replace("/", "")`
		glob = strings.ReplaceAll(glob, "/", "")
	}
	if negated {
		subject = "!" + subject
	}
	if _, err := path.Match(glob, ""); err != nil || unusualClass.MatchString(glob) {
		return "", false
	}
	inner := strings.Trim(glob, "*")
	if strings.HasPrefix(glob, "*") && strings.HasSuffix(glob, "*") && !strings.ContainsAny(inner, `*?[\`) {
		return subject + ".contains(" + draft.Quote(inner) + ")", true
	}
	pattern := globPart.ReplaceAllStringFunc(glob, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case part[0] == '[':
			return part
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	})
	pattern = "(?s)^" + pattern + "$"
	_, err := regexp.Compile(pattern)
	return subject + ".matches(" + draft.Quote(pattern) + ")", err == nil && !draft.HasReference(glob)
}
