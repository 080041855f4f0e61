// Package search reads what an operator types to find services.
package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/probe/probe/internal/lazyregexp"
)

// mostTerms bounds the work, which is done for every journey.
const mostTerms = 10

// A term ends at a space, unless that is in double quotes.
var termPattern = lazyregexp.New(`(?:"[^"]*"?|[^\s"])+`)

// Term is a word to look for, or a label written as name=value. It is in lower case.
type Term struct {
	text string
	// onwards has the terms after it too, since a label's value may be typed as it is shown, without quotes.
	onwards string
}

// Phones and chat programs curl the quotes that are typed.
var straighten = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`)

func split(text string) []string {
	return termPattern.FindAllString(straighten.Replace(text), mostTerms)
}

// Parse splits a search into its terms. A service is found if it has them all.
func Parse(text string) []Term {
	var terms []Term
	written := split(text)
	for at := range written {
		terms = append(terms, Term{text: fold(written[at]), onwards: fold(strings.Join(written[at:], " "))})
	}
	return terms
}

// fold leaves out what a search does not tell apart: case, and the quotes that it uses itself.
func fold(text string) string { return strings.ToLower(strings.Map(unquoted, text)) }

func unquoted(r rune) rune {
	if r == '"' || r == '“' || r == '”' || r == '„' {
		return -1
	}
	return r
}

// InName reports whether a service's or a journey's name has the term.
func (t Term) InName(name string) bool {
	_, rest, found := strings.Cut(fold(name), t.text)
	if !found || !strings.Contains(t.text, "=") || strings.HasSuffix(t.text, "=") {
		return found
	}
	// The names of a matrix have values too, and there as well tier=1 is not tier=10.
	next, _ := utf8.DecodeRuneInString(rest)
	return !unicode.IsLetter(next) && !unicode.IsDigit(next)
}

// InLabels reports whether the term is one of the labels. name= stands for any value, and a plain word for any part of one.
func (t Term) InLabels(labels map[string]string) bool {
	wantedName, wantedValue, isLabel := strings.Cut(t.text, "=")
	for name, value := range labels {
		if isLabel && fold(name) == wantedName && (wantedValue == "" || fold(value) == wantedValue || t.spellsOut(name, value)) {
			return true
		}
		if !isLabel && (t.InName(name) || t.InName(value)) {
			return true
		}
	}
	return false
}

// spellsOut reports whether the term and those after it are a label whose value has spaces.
func (t Term) spellsOut(name, value string) bool {
	label := fold(name + "=" + value)
	return len(label) > len(t.text) && strings.HasPrefix(t.onwards+" ", label+" ")
}

// Toggle returns a search with a label added or, if it had that label, taken out.
func Toggle(text, name, value string) (toggled string, had bool) {
	label := name + "=" + strings.Map(unquoted, value)
	if strings.ContainsFunc(label, unicode.IsSpace) {
		label = `"` + label + `"`
	}
	terms := split(text)
	others := slices.DeleteFunc(slices.Clone(terms), func(written string) bool { return fold(written) == fold(label) })
	if len(others) < len(terms) {
		return strings.Join(others, " "), true
	}
	return strings.Join(append(terms, label), " "), false
}
