package secret

import (
	"cmp"
	"slices"
	"strings"
)

// span is a part of a text, and what to show in its place.
type span struct {
	start, end int
	label      string
}

// cover replaces the spans. They may overlap, and then nothing of either shows. Of two that are alike, the first counts.
func cover(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, s := range outermost(spans) {
		out.WriteString(text[done:max(done, s.start)])
		out.WriteString(s.label)
		done = s.end
	}
	out.WriteString(text[done:])
	return out.String()
}

// outermost sorts the spans in place, and leaves out those that lie within others.
func outermost(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	outer := spans[:0]
	done := 0
	for _, s := range spans {
		if s.end > done {
			outer = append(outer, s)
			done = s.end
		}
	}
	return outer
}
