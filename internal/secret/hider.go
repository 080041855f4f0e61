package secret

import (
	"iter"
	"slices"
	"strings"
)

// All lists the secrets of the set, each with its label.
func (s *Set) All() iter.Seq2[string, string] {
	return func(yield func(value, label string) bool) {
		for _, k := range s.secrets {
			if !yield(k.value, k.label) {
				return
			}
		}
		for value, label := range s.short {
			if !yield(value, label) {
				return
			}
		}
	}
}

// Hider is [Hide] for many texts, since it works the forms of the secrets out only once. Its sets must not grow.
type Hider struct {
	sets  []*Set
	forms [][]known // of each set
	// reworked is nil unless one of the sets is [Reworked].
	reworked *reworkedFinder
}

// NewHider returns a hider for texts of up to longest bytes.
func NewHider(longest int, sets ...*Set) *Hider {
	h := &Hider{sets: sets, reworked: newReworkedFinder(sets)}
	for _, s := range sets {
		h.forms = append(h.forms, s.forms(longest))
	}
	return h
}

// Hide replaces the secrets in text with their labels.
func (h *Hider) Hide(text string) string { return cover(text, h.find(text)) }

// Replace puts what with returns in the place of each secret. found is the secret in the form that text has it in.
func (h *Hider) Replace(text string, with func(found, label string) string) string {
	spans := outermost(h.find(text))
	for i, s := range spans {
		spans[i].label = with(text[s.start:s.end], s.label)
	}
	return cover(text, spans)
}

func (h *Hider) find(text string) (spans []span) {
	for i, s := range h.sets {
		spans = append(spans, s.findShort(text)...)
		if len(s.secrets) > few {
			spans = append(spans, s.find(text)...)
			continue
		}
		var present []known
		for _, form := range h.forms[i] {
			if strings.Contains(text, form.value) {
				present = append(present, form)
			}
		}
		if len(present) > 0 {
			spans = append(spans, newMatcher(present).find(text)...)
		}
	}
	return append(spans, h.reworked.find(text)...)
}

// WholeUpTo is for a text that was cut. It returns the length of the text without any secret that the cut runs through.
func (h *Hider) WholeUpTo(text string) int {
	end := len(text)
	for _, form := range slices.Concat(h.forms...) {
		end = min(end, startOfCut(text, form.value))
	}
	// What is left may now end in the middle of a secret that was whole.
	for _, s := range slices.Backward(outermost(h.find(text))) {
		if s.start < end && end < s.end {
			end = s.start
		}
	}
	return end
}

// startOfCut finds the longest end of text that is only the start of value. It returns the length of text if there is none.
func startOfCut(text, value string) int {
	const enough = 64 // to compare more would take quadratic time
	for at := max(0, len(text)-len(value)+1); at <= len(text)-Shortest; at++ {
		if strings.HasPrefix(value, text[at:min(at+enough, len(text))]) {
			return at
		}
	}
	return len(text)
}
