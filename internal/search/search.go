// Package search reads what an operator types to find services.
package search

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mostTerms bounds the work, which is done for every journey.
const mostTerms = 10

// A term ends at a space, unless that is in double quotes.
var termPattern = regexp.MustCompile(`(?:"[^"]*"?|[^\s"])+`)

// Term is a word to look for, or a label written as name=value. It is in lower case.
type Term string

// Parse splits a search into its terms. A service is found if it has them all.
func Parse(text string) []Term {
	var terms []Term
	for _, written := range termPattern.FindAllString(text, mostTerms) {
		terms = append(terms, termOf(written))
	}
	return terms
}

func termOf(written string) Term { return Term(fold(written)) }

// fold leaves out what a search does not tell apart: case, and the quotes that it uses itself.
func fold(text string) string { return strings.ToLower(strings.ReplaceAll(text, `"`, "")) }

// InName reports whether a service's or a journey's name has the term.
func (t Term) InName(name string) bool {
	_, rest, found := strings.Cut(fold(name), string(t))
	if !found || !strings.Contains(string(t), "=") || strings.HasSuffix(string(t), "=") {
		return found
	}
	// The names of a matrix have values too, and there as well tier=1 is not tier=10.
	next, _ := utf8.DecodeRuneInString(rest)
	return !unicode.IsLetter(next) && !unicode.IsDigit(next)
}

// InLabels reports whether the term is one of the labels. name= stands for any value, and a plain word for any part of one.
func (t Term) InLabels(labels map[string]string) bool {
	wantedName, wantedValue, isLabel := strings.Cut(string(t), "=")
	for name, value := range labels {
		if isLabel && fold(name) == wantedName && (wantedValue == "" || fold(value) == wantedValue) {
			return true
		}
		if !isLabel && (t.InName(name) || t.InName(value)) {
			return true
		}
	}
	return false
}

// Toggle returns a search with a label added or, if it had that label, taken out.
func Toggle(text, name, value string) (toggled string, had bool) {
	label := name + "=" + strings.ReplaceAll(value, `"`, "")
	if strings.ContainsFunc(label, unicode.IsSpace) {
		label = `"` + label + `"`
	}
	terms := termPattern.FindAllString(text, mostTerms)
	others := slices.DeleteFunc(slices.Clone(terms), func(written string) bool { return termOf(written) == termOf(label) })
	if len(others) < len(terms) {
		return strings.Join(others, " "), true
	}
	return strings.Join(append(terms, label), " "), false
}
