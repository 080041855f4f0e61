package screenshot

import (
	"slices"
	"strings"
	"unicode"

	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/secret"
)

// finder tells which pieces of a page are secret.
type finder struct {
	known redact.Secrets
	// long has the known secrets, folded. short has those that count only as a whole word.
	long, short []string
	censored    map[string]string
}

func newFinder(known redact.Secrets) *finder {
	const telling = 12 // so much of a secret's start or end is masked too, as where a page has shortened it
	f := &finder{known: known, censored: map[string]string{}}
	for _, set := range known {
		for value := range set.All() {
			switch folded := fold(value); {
			case len(folded) > telling:
				f.long = append(f.long, folded, folded[:telling], folded[len(folded)-telling:])
			case len(folded) >= secret.Shortest:
				f.long = append(f.long, folded)
			default:
				f.short = append(f.short, folded)
			}
		}
	}
	return f
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func wordsOf(text string) []string { return strings.FieldsFunc(strings.ToLower(text), isSeparator) }

// fold leaves what is the same however a page writes a value: in capitals, or in groups of four.
func fold(text string) string { return strings.Join(wordsOf(text), "") }

// markKnown searches all the pieces as one text, since a secret may be spread over several.
func (f *finder) markKnown(pieces []piece) {
	var joined strings.Builder
	ends := make([]int, len(pieces))
	for i, p := range pieces {
		joined.WriteString(fold(p.text))
		ends[i] = joined.Len()
	}
	text := joined.String()
	for _, value := range f.long {
		for from := 0; ; from++ {
			next := strings.Index(text[from:], value)
			if next < 0 {
				break
			}
			from += next
			first, _ := slices.BinarySearch(ends, from+1)
			last, _ := slices.BinarySearch(ends, from+len(value))
			for i := first; i <= last; i++ {
				pieces[i].isSecret = true
			}
		}
	}
}

// isSecret adds the rules for a kept answer, which know encodings, shapes and names.
func (f *finder) isSecret(pieces []piece, i int) bool {
	p := pieces[i]
	switch {
	case p.isSecret:
		return true
	case p.isOpaque:
		return len(f.long)+len(f.short) > 0
	case slices.ContainsFunc(wordsOf(p.text), func(word string) bool { return slices.Contains(f.short, word) }):
		return true
	case f.censor(p.text) != p.text:
		return true
	}
	// Its name may stand before it, as in "Token: <b>…</b>".
	return i > 0 && !strings.HasSuffix(f.censor(pieces[i-1].text+p.text), p.text)
}

func (f *finder) censor(text string) string {
	if _, isDone := f.censored[text]; !isDone {
		f.censored[text] = f.known.Censor(text)
	}
	return f.censored[text]
}
