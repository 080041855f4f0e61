package difference

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/formats/outline"
	"github.com/probe/probe/internal/lazyregexp"
)

// NewWords returns the weightiest words of an answer that the last passing one, which may be nil, did not have.
// class is that of the step's failure, if it failed. The evidence quotes these words, and shared pages go by them.
func NewWords(class checks.Class, a *checks.Answer, pass *checks.PassingAnswer) string {
	best, heaviest := "", outline.Vague
	for _, said := range append(wordsInBody(class, a, pass), wordsInHeaders(a, pass)...) {
		if weight := outline.Weigh(said); weight > heaviest && !wasSaidBefore(said, pass) {
			best, heaviest = said, weight
		}
	}
	return best
}

func wordsInBody(class checks.Class, a *checks.Answer, pass *checks.PassingAnswer) []string {
	if outline.Weigh(a.Error) == outline.Telling {
		return []string{a.Error}
	}
	hasErrorStatus := a.Status >= http.StatusBadRequest && (class == checks.ClassStatus || class == checks.ClassAuth)
	failedOnContent := class == checks.ClassExpect || class == checks.ClassBody || class == checks.ClassCapture
	switch {
	case hasErrorStatus && a.Text != "":
		return []string{a.Error, outline.Reason(a.Text + "\n" + a.Title)}
	case hasErrorStatus:
		return []string{a.Error, outline.Complaint(a.Headers["content-type"], a.Body)}
	case !failedOnContent || pass == nil:
	case isShortNewPage(a, pass):
		return []string{a.Error, outline.Reason(a.Text + "\n" + a.Title)}
	case HasNewErrorField(a, pass):
		return []string{a.Error, outline.Complaint(a.Headers["content-type"], a.Body)}
	}
	return []string{a.Error}
}

// isShortNewPage reports a notice that stands in the place of the usual answer.
func isShortNewPage(a *checks.Answer, pass *checks.PassingAnswer) bool {
	const short = 500
	return a.Text != "" && len(a.Text) < short && (pass.Fields != nil || !Alike(a.Title, pass.Title))
}

// HasNewErrorField reports a field about errors that the last passing answer lacked, or had empty.
func HasNewErrorField(a *checks.Answer, pass *checks.PassingAnswer) bool {
	return slices.ContainsFunc(Between(&pass.Answer, a), func(c Change) bool {
		wasEmpty := c.Kind == FieldType && (c.Before == outline.Null || c.Before == outline.EmptyList)
		return (c.Kind == FieldNew || wasEmpty) && IsAboutErrors(c.Name)
	})
}

var (
	tellingHeader    = lazyregexp.New(`(^|-)(error|errortype|errormessage|reason|message|warning|exception|fault|failure)($|-)`)
	errorDescription = lazyregexp.New(`error_description="([^"]+)"`)
)

func wordsInHeaders(a *checks.Answer, pass *checks.PassingAnswer) []string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		value := a.Headers[name]
		var said string
		if tellingHeader.MatchString(name) {
			said = value
		} else if match := errorDescription.FindStringSubmatch(value); match != nil {
			said = match[1]
		}
		if said != "" && (pass == nil || !Alike(pass.Headers[name], value)) {
			all = append(all, said)
		}
	}
	if sunset := a.Headers["sunset"]; sunset != "" && (a.Status == http.StatusGone || a.Status == http.StatusNotFound) {
		all = append(all, "Sunset: "+sunset)
	}
	return all
}

func wasSaidBefore(said string, pass *checks.PassingAnswer) bool {
	if pass == nil {
		return false
	}
	before := WithoutFigures(pass.Error + "\n" + pass.Title + "\n" + pass.Text + "\n" + pass.Body)
	return strings.Contains(before, WithoutFigures(said))
}
