package alerting

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/probe/probe/internal/lazyregexp"
)

const (
	// A cause that only words itself anew must last this long to be news, since a server's errors may take turns.
	rewordedFor = 30 * time.Second
	// A cause that is found sooner than this after a page belongs to that page.
	laterCauseAfter = 2 * time.Minute
	mostCausesTold  = 10
)

var (
	aside = lazyregexp.New(`\([^()]*\)`)
	// These come and go with the figures beside them.
	figureWords = []string{"", "m", "min", "h", "d", "day", "and", "more", "of", "on"}
)

// gist is what a finding says, without its figures and ids: a code, and then words in order, with spaces between.
// A finding that names its subject has that alone, since several rules can arrive at one subject.
func gist(f Finding) string {
	const mostWords = 40
	if f.Subject != "" {
		return "subject " + f.Subject
	}
	var words []string
	for word := range strings.FieldsSeq(strings.ToLower(aside.ReplaceAllString(f.Text, " "))) {
		word = strings.TrimSuffix(strings.TrimFunc(word, unicode.IsPunct), "s")
		if !strings.ContainsFunc(word, unicode.IsDigit) && !slices.Contains(figureWords, word) && len(words) < mostWords {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Concat([]string{f.Code}, slices.Compact(words)), " ")
}

func codeOf(gist string) string {
	code, _, _ := strings.Cut(gist, " ")
	return code
}

// sameGist reports whether two gists are the same, or one only adds detail to the other.
func sameGist(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	fuller := strings.Fields(b)
	isNew := func(word string) bool { return !slices.Contains(fuller, word) }
	return codeOf(a) == codeOf(b) && !slices.ContainsFunc(strings.Fields(a), isNew)
}

// followCause notes since when the likely cause has been what it is, and writes it in the timeline once.
func (t *tracked) followCause(old *Evidence, now time.Time) {
	const prefix = "likely cause: "
	cause, found := t.Evidence.LikelyCause()
	before, hadCause := old.LikelyCause()
	if !found || hadCause && sameGist(gist(before), gist(cause)) {
		return
	}
	t.causeSince = now
	t.changed = true
	isNoted := func(e Entry) bool {
		text, isCause := strings.CutPrefix(e.Text, prefix)
		return isCause && !e.At.Before(t.LatestEpisode().OpenedAt) && gist(Finding{Text: text}) == gist(Finding{Text: cause.Text})
	}
	if !slices.ContainsFunc(t.Timeline, isNoted) {
		t.note(now, prefix+cause.Text)
	}
}

// unheardCause returns the gist of the likely cause, if the destination has not heard of it.
func (t *tracked) unheardCause(told Told) (string, bool) {
	cause, found := t.Evidence.LikelyCause()
	if !found || len(told.Causes) >= mostCausesTold {
		return "", false
	}
	said := gist(cause)
	// A bare code was stored by a release that kept no gists.
	return said, !slices.ContainsFunc(told.Causes, func(heard string) bool { return heard == cause.Code || sameGist(heard, said) })
}

// untoldCause reports a likely cause that the destination should hear of now.
func (t *tracked) untoldCause(told Told, now time.Time) bool {
	said, unheard := t.unheardCause(told)
	if !unheard || t.Evidence.Gathering {
		return false
	}
	reworded := slices.ContainsFunc(told.Causes, func(heard string) bool { return codeOf(heard) == codeOf(said) })
	return !reworded || now.Sub(t.causeSince) >= rewordedFor
}

// editSuffices reports a first cause that comes so soon after the page that an edit of the page will be seen.
func (t *tracked) editSuffices(d Destination, event Event, now time.Time) bool {
	if event != Explained || !d.EditsFirstCause {
		return false
	}
	told := t.Told[t.toldIndex(d)]
	return len(told.Causes) == 0 && now.Sub(told.PagedAt) < laterCauseAfter
}
