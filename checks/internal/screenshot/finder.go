package screenshot

import (
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/secret"
)

// finder tells which pieces of a page are secret.
type finder struct {
	known      redact.Secrets
	hasSecrets bool
	censored   map[string]string
}

func newFinder(known redact.Secrets) *finder {
	f := &finder{known: known.AlsoReworked(), censored: map[string]string{}}
	for _, set := range known {
		for range set.All() {
			f.hasSecrets = true
		}
	}
	return f
}

// markKnown searches all the pieces as one text, since a secret may be spread over several.
func (f *finder) markKnown(pieces []piece) {
	var joined strings.Builder
	ends := make([]int, len(pieces))
	for i, p := range pieces {
		joined.WriteString(p.text + " ")
		ends[i] = joined.Len()
	}
	for _, found := range secret.FindReworked(joined.String(), f.known...) {
		first, _ := slices.BinarySearch(ends, found[0]+1)
		last, _ := slices.BinarySearch(ends, found[1])
		for i := first; i <= last; i++ {
			pieces[i].isSecret = true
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
		return f.hasSecrets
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
