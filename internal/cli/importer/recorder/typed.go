package recorder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// A recording does not say which fields hide their text, and a password's label may be in any language. So what was
// typed is a secret unless its field is known to be for something else.
var (
	ordinaryWords = draft.Set(`search q query filter quantity qty size color colour sort email mail user username name firstname
		lastname surname company address street city town state region country zip zipcode postcode postal phone tel
		title subject message comment note notes description`)
	fillerWords = draft.Set(`a an the your my our of for or and to e enter first last full given family middle number line
		billing shipping delivery home work mobile contact order gift product products optional required`)
	// secretWords are those of forms, beyond the names that are secret everywhere.
	secretWords = draft.Set(`card cardnumber cc csc cvn expiry expiration exp security maiden answer verification code
		social tax passport licence license routing bank birth dob`)

	postalCode  = lazyregexp.New(`(postal|post|zip|country)_code`)
	cardNumber  = lazyregexp.New(`(?:\d[ -]?){12,}\d`)
	onlyLetters = lazyregexp.New(`[a-z]+`)
	lastClass   = lazyregexp.New(`\.[^\]]*$`)
	// foreignLetter is one that wordsOf leaves out.
	foreignLetter = lazyregexp.New(`[^\PLa-zA-Z]`)
)

// wordsOf takes each text in pieces, since a name for a variable is cut short.
func wordsOf(texts ...string) (words []string) {
	for _, text := range texts {
		var snakes []string
		for piece := range strings.FieldsSeq(text) {
			snakes = append(snakes, draft.SnakeCase(piece))
		}
		words = append(words, onlyLetters.FindAllString(postalCode.ReplaceAllString(strings.Join(snakes, "_"), "$1"), -1)...)
	}
	return words
}

// ownName is the field's accessible name, even where that needs a chain to be unique.
func (e element) ownName() string {
	if e.name == "" && len(e.nearNames) > 0 {
		return e.nearNames[len(e.nearNames)-1]
	}
	return e.name
}

func (e element) takesSecret() bool {
	words := wordsOf(e.ownName(), e.ownCSS())
	hasOneOf := func(set map[string]bool) bool {
		return slices.ContainsFunc(words, func(word string) bool { return set[word] })
	}
	if hasOneOf(secretWords) || secret.Suggests(strings.Join(words, "_")) {
		return true
	}
	return !isOrdinaryLabel(e.ownName()) && !isOrdinaryID(e.ownCSS()) && e.tag != "select"
}

// isOrdinaryLabel must know every word, since E-Mail-Kennwort has an ordinary one too. Only a search can be for anything.
func isOrdinaryLabel(label string) bool {
	words := wordsOf(label)
	if len(words) > 0 && words[0] == "search" {
		return true
	}
	isOrdinary := func(word string) bool { return ordinaryWords[word] }
	isUnknown := func(word string) bool { return !ordinaryWords[word] && !fillerWords[word] }
	return slices.ContainsFunc(words, isOrdinary) && !slices.ContainsFunc(words, isUnknown) && !foreignLetter.MatchString(label)
}

// isOrdinaryID goes by the last word, since user_kennwort says whose field it is, and not what for. A class says neither.
func isOrdinaryID(css string) bool {
	words := wordsOf(css)
	return len(words) > 0 && ordinaryWords[words[len(words)-1]] && !lastClass.MatchString(css) && !foreignLetter.MatchString(css)
}

// forgetTypedTexts is for an element around a field, such as its label. The Recorder reads the field's value into its text.
func forgetTypedTexts(events []*event) {
	const shortest = 3
	var pairs []string
	for _, e := range events {
		if e.Type != "change" || !e.element.takesSecret() && !cardNumber.MatchString(e.Value) {
			continue
		}
		for word := range strings.FieldsSeq(e.Value) {
			if len(word) >= shortest {
				pairs = append(pairs, word, "")
			}
		}
	}
	withoutTyped := strings.NewReplacer(pairs...).Replace
	for _, e := range events {
		if withoutTyped(e.element.text) != e.element.text {
			e.element.text = ""
		}
	}
}

// typed returns the value of a change, or a variable in its place.
func typed(vault draft.Vault, e *event) string {
	field := e.element
	what := "what was typed into " + cmp.Or(field.ownName(), field.css, "a field")
	switch {
	case cardNumber.MatchString(e.Value):
		return vault.Hide("card_number", what, e.Value)
	case field.takesSecret():
		return vault.Hide(cmp.Or(draft.SnakeCase(field.ownName()), draft.SnakeCase(field.ownCSS()), "field"), what, e.Value)
	}
	return vault.Screen(draft.InBody, "", e.Value)
}
