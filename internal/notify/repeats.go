package notify

import (
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/lazyregexp"
)

var quotation = lazyregexp.New(`“(.+?)…?”`)

// WithoutRepeats returns an incident for a message that shows both its error lines and its likely cause. Each of those
// is written to stand alone, so they can have the same words.
func WithoutRepeats(i alerting.Incident) alerting.Incident {
	cause, found := i.Evidence.LikelyCause()
	if !found {
		return i
	}
	i.Journeys = slices.Clone(i.Journeys)
	for at, t := range i.Journeys[:min(len(i.Journeys), MostJourneys)] {
		if t.Failure == nil || t.Failure.Message == "" || t.Outcome == checks.Pass && !i.Resolved() {
			continue
		}
		cause.Text = strings.Replace(cause.Text, ": "+t.Failure.Message, "", 1)
		if quoted := quotation.FindStringSubmatch(cause.Text); quoted != nil {
			failure := *t.Failure
			failure.Message = withoutWords(failure.Message, quoted[1])
			i.Journeys[at].Failure = &failure
		}
	}
	evidence := *i.Evidence
	evidence.Findings = slices.Concat([]alerting.Finding{cause}, evidence.Findings[1:])
	i.Evidence = &evidence
	return i
}

// withoutWords also finds words of which the line has only the start, since it quotes only the start of a body.
func withoutWords(line, words string) string {
	// The note stands outside the quotation, or it would read as if the server had sent it.
	const note, shortest = " (shortened; the likely cause has the words)", 12
	if len(words) < shortest {
		return line
	}
	at := strings.Index(line, words[:shortest])
	switch {
	case at < 0:
	case strings.Contains(line, words):
		return strings.Replace(line, words, ellipsis, 1) + note
	case strings.HasPrefix(words, strings.TrimSuffix(line[at:], "…")):
		return line[:at] + ellipsis + note
	}
	return line
}
