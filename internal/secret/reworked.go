package secret

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/probe/probe/internal/lazyregexp"
)

// This file finds a known secret that a page's script has reworked: in capitals, in groups, over several elements, or shortened.

// Reworked is a set that stays empty. Beside it, the secrets of the other sets are also hidden in their reworked forms.
var Reworked = &Set{}

const (
	// So many letters and digits of a secret's start or end give it away. Fewer will do beside an ellipsis.
	telling           = 12
	tellingAtEllipsis = 6
)

// reworkedFinder goes by letters and digits alone, in any case.
type reworkedFinder struct {
	long []foldedSecret
	// short has the labels of those that count only as a whole word.
	short  map[string]string
	labels []string
}

type foldedSecret struct {
	forwards, backwards []byte
	label               string
	// isURL says that it starts as the page's other URLs do.
	isURL bool
}

// newReworkedFinder returns nil unless one of the sets is [Reworked].
func newReworkedFinder(sets []*Set) *reworkedFinder {
	if !slices.Contains(sets, Reworked) {
		return nil
	}
	f := &reworkedFinder{short: map[string]string{}}
	for _, s := range sets {
		for value, label := range s.All() {
			if !slices.Contains(f.labels, label) {
				f.labels = append(f.labels, label)
			}
			letters := fold(value, nil, false).letters
			if len(letters) < Shortest {
				f.short[string(letters)] = label
				continue
			}
			f.long = append(f.long, foldedSecret{letters, reversed(letters), label, strings.Contains(value, "://")})
		}
	}
	return f
}

// FindReworked returns the start and end of each reworked secret in text. One of the sets must be [Reworked].
func FindReworked(text string, sets ...*Set) (found [][2]int) {
	for _, s := range newReworkedFinder(sets).find(text) {
		found = append(found, [2]int{s.start, s.end})
	}
	return found
}

func (f *reworkedFinder) find(text string) []span {
	if f == nil || len(f.labels) == 0 {
		return nil
	}
	whole := fold(text, f.labels, false)
	spans := append(f.findLong(text, whole), f.findShort(whole)...)
	if strings.Contains(text, "<") {
		spans = append(spans, f.findLong(text, fold(text, f.labels, true))...)
	}
	return spans
}

func (f *reworkedFinder) findLong(text string, t folded) (spans []span) {
	backwards := reversed(t.letters)
	for _, s := range f.long {
		for at, length := range startsOf(s.forwards, t.letters) {
			found := t.span(at, at+length, s.label)
			if length == len(s.forwards) || !s.isURL && (length >= telling || startsWithEllipsis(text[found.end:])) {
				spans = append(spans, found)
			}
		}
		for fromEnd, length := range startsOf(s.backwards, backwards) {
			end := len(backwards) - fromEnd
			if found := t.span(end-length, end, s.label); length >= telling || endsWithEllipsis(text[:found.start]) {
				spans = append(spans, found)
			}
		}
	}
	return spans
}

func (f *reworkedFinder) findShort(t folded) (spans []span) {
	start := 0
	for end := 1; end <= len(t.letters); end++ {
		if end < len(t.letters) && t.places[end].start <= t.places[end-1].end {
			continue
		}
		if label, isSecret := f.short[string(t.letters[start:end])]; isSecret {
			spans = append(spans, t.span(start, end, label))
		}
		start = end
	}
	return spans
}

// startsOf lists where text has the start of value, and how much of value it has there.
func startsOf(value, text []byte) iter.Seq2[int, int] {
	head := value[:min(len(value), tellingAtEllipsis)]
	return func(yield func(at, length int) bool) {
		for at := 0; ; {
			next := bytes.Index(text[at:], head)
			if next < 0 {
				return
			}
			at += next
			length := len(head)
			for length < len(value) && at+length < len(text) && text[at+length] == value[length] {
				length++
			}
			if !yield(at, length) {
				return
			}
			at += max(1, length-telling) // a value such as 4242… overlaps itself, and single steps would take quadratic time
		}
	}
}

var ellipses = []string{"…", "...", "**", "•"}

// Chromium's errors put the ellipsis outside their quotes.
func startsWithEllipsis(text string) bool {
	text = strings.TrimLeft(text, `"-_ `)
	return slices.ContainsFunc(ellipses, func(ellipsis string) bool { return strings.HasPrefix(text, ellipsis) })
}

func endsWithEllipsis(text string) bool {
	text = strings.TrimRight(text, `"-_ `)
	return slices.ContainsFunc(ellipses, func(ellipsis string) bool { return strings.HasSuffix(text, ellipsis) })
}

func reversed(letters []byte) []byte {
	letters = slices.Clone(letters)
	slices.Reverse(letters)
	return letters
}

// folded is a text's letters and digits in lower case. places has, for each byte, where its character is in the text.
type folded struct {
	letters []byte
	places  []place
}

type place struct{ start, end int32 }

func (t folded) span(from, to int, label string) span {
	return span{int(t.places[from].start), int(t.places[to-1].end), label}
}

// escapedMark is a space or a mark as a live document or a URL writes it.
var escapedMark = lazyregexp.New(`^(?:&(?:nbsp|amp|lt|gt|quot);|%2[[:xdigit:]])`)

// fold passes over labels, since a text may be hidden twice, and PASSWORD in a label is not the secret "password".
func fold(text string, labels []string, skipsTags bool) (t folded) {
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		switch rest := text[at:]; {
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			t.letters = utf8.AppendRune(t.letters, unicode.ToLower(r))
			for len(t.places) < len(t.letters) {
				t.places = append(t.places, place{int32(at), int32(at + size)})
			}
		case r == '&' || r == '%':
			size = max(size, len(escapedMark.FindString(rest[:min(len(rest), len("&nbsp;"))])))
		case r == '<' && skipsTags:
			if end := 1 + strings.IndexAny(rest[1:], "<>"); rest[end] == '>' {
				size = end + 1
			}
		case r == '$' || r == '[' || r == '{':
			if i := slices.IndexFunc(labels, func(label string) bool { return strings.HasPrefix(rest, label) }); i >= 0 {
				size = max(size, len(labels[i]))
			}
		}
		at += size
	}
	return t
}
