package secret

import (
	"slices"
	"strings"
	"sync"
)

// known is a secret, and what is shown in its place.
type known struct{ value, label string }

// Up to this many secrets are searched one by one. Nearly every set is so small, and needs no index and no matcher.
const few = 32

// Set holds known secrets. [Hide] may read it from several goroutines, but not while one adds to it.
type Set struct {
	encodings func(value string) []string
	secrets   []known
	values    map[string]bool // of secrets, once they are more than a few
	// short has the labels of values under [Shortest].
	short map[string]string

	mu sync.Mutex
	// matcher has the secrets of up to matcherReach bytes. A longer one, such as a whole file, fits in few texts.
	matcher      *matcher
	matcherReach int
}

// NewSet returns an empty set. encodings gives the forms in which a value may be met, none shorter than the value.
// The set adds the usual percent-encodings, and the base64 of a value within a longer text.
func NewSet(encodings func(value string) []string) *Set {
	return &Set{encodings: encodings}
}

// Add notes a secret. One under [Shortest] is hidden only as a whole word, shortly after a name that suggests a secret.
func (s *Set) Add(value, label string) {
	if value == "" || s.has(value) {
		return
	}
	if len(value) < Shortest {
		if s.short == nil {
			s.short = map[string]string{}
		}
		s.short[value] = label
		return
	}
	s.secrets = append(s.secrets, known{value, label})
	s.matcher = nil
	if len(s.secrets) <= few {
		return
	}
	if s.values == nil {
		s.values = map[string]bool{}
	}
	for _, k := range s.secrets[len(s.values):] {
		s.values[k.value] = true
	}
}

func (s *Set) has(value string) bool {
	switch {
	case len(value) < Shortest:
		return s.short[value] != ""
	case s.values != nil:
		return s.values[value]
	default:
		return slices.ContainsFunc(s.secrets, func(k known) bool { return k.value == value })
	}
}

// Hide replaces the secrets of the sets with their labels. Its time is linear in the text and in the secrets.
func Hide(text string, sets ...*Set) string {
	var spans []span
	for _, s := range sets {
		spans = append(spans, s.find(text)...)
		spans = append(spans, s.findShort(text)...)
	}
	return cover(text, append(spans, newReworkedFinder(sets).find(text)...))
}

func (s *Set) find(text string) []span {
	if len(s.secrets) > few {
		return s.matcherFor(len(text)).find(text)
	}
	present := slices.DeleteFunc(s.forms(len(text)), func(form known) bool { return !strings.Contains(text, form.value) })
	if len(present) == 0 {
		return nil
	}
	return newMatcher(present).find(text)
}

func (s *Set) matcherFor(length int) *matcher {
	const leastReach = 64 << 10
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.matcher == nil || s.matcherReach < length {
		s.matcherReach = max(leastReach, 2*length)
		s.matcher = newMatcher(s.forms(s.matcherReach))
	}
	return s.matcher
}

// forms lists the secrets of up to longest bytes, in each of their encodings.
func (s *Set) forms(longest int) []known {
	var forms []known
	for _, k := range s.secrets {
		if len(k.value) > longest {
			continue
		}
		encoded := slices.Concat(s.encodings(k.value), percentEncodings(k.value), base64Parts(k.value))
		slices.Sort(encoded)
		for _, form := range slices.Compact(encoded) {
			forms = append(forms, known{form, k.label})
		}
	}
	return forms
}

// findShort finds the 123 in <cvv>123</cvv>, whatever the syntax, and leaves it in "123 items".
func (s *Set) findShort(text string) []span {
	const nameWithin = 48 // bytes before the value
	if len(s.short) == 0 {
		return nil
	}
	var spans []span
	for start := range len(text) {
		if start > 0 && isInWord(text[start-1]) {
			continue
		}
		for end := start + 1; end < start+Shortest && end <= len(text); end++ {
			if end < len(text) && isInWord(text[end]) {
				continue
			}
			label := s.short[text[start:end]]
			if label != "" && announces(text[max(0, start-nameWithin):start], label) {
				spans = append(spans, span{start, end, label})
			}
		}
	}
	return spans
}

// announces reports whether the text before a value names a secret. A last word that ends the value's label counts
// too, since net/http spells the header userPin as Userpin.
func announces(before, label string) bool {
	if Suggests(before) {
		return true
	}
	words := strings.TrimSuffix(spell(before, false), "_")
	last := words[strings.LastIndexByte(words, '_')+1:]
	return len(last) >= Shortest && strings.HasSuffix(strings.ReplaceAll(spell(label, false), "_", ""), last)
}
