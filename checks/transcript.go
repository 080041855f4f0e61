package checks

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/probe/probe/internal/secret"
)

const (
	// A body is searched for secrets well past what is shown of it, or the first half of one could show.
	longestNotedBody, longestShownBody = 64 << 10, 4 << 10
	mostNotes                          = 100 // of one step
)

// transcript is what a run sent and received. It is put into words only at the end, when every secret is known.
type transcript struct {
	steps [][]note
}

type note struct {
	mark, title string
	header      http.Header
	body        []byte
	size        int
}

func (t *transcript) add(mark, title string, header http.Header, body []byte) {
	if t == nil {
		return
	}
	notes := &t.steps[len(t.steps)-1]
	if len(*notes) == mostNotes {
		(*notes)[mostNotes-1] = note{mark: "*", title: "More followed."}
		return
	}
	*notes = append(*notes, note{mark, title, header.Clone(), slices.Clone(body[:min(len(body), longestNotedBody)]), len(body)})
}

func (t *transcript) beginStep() {
	if t != nil {
		t.steps = append(t.steps, nil)
	}
}

func (r *run) remark(text string) { r.transcript.add("*", text, nil, nil) }

func (r *run) noteSent(title string, header http.Header, body []byte) {
	r.transcript.add(">", title, header, body)
}

func (r *run) noteAnswer(title string, a *answer) { r.transcript.add("<", title, a.header, a.body) }

// writeTranscripts gives each step its part.
func (r *run) writeTranscripts(steps []StepResult) {
	if r.transcript == nil {
		return
	}
	known := r.secrets()
	for i, notes := range r.transcript.steps {
		var text strings.Builder
		for _, n := range notes {
			for _, line := range n.lines(known) {
				text.WriteString(strings.TrimRight(n.mark+" "+printable(line), " ") + "\n")
			}
		}
		steps[i].Transcript = r.scope.restorePlaceholders(text.String(), known)
	}
}

func (n note) lines(known secrets) []string {
	lines := []string{known.hide(n.title)}
	for _, name := range slices.Sorted(maps.Keys(n.header)) {
		for _, value := range n.header[name] {
			lines = append(lines, headerLine(name, value, known))
		}
	}
	if n.size == 0 {
		return lines
	}
	if !strings.HasPrefix(http.DetectContentType(n.body), "text/") && !strings.HasPrefix(n.header.Get("Content-Type"), "multipart/") {
		return append(lines, "", fmt.Sprintf("(%d bytes that are not text)", n.size))
	}
	body := hideInMarkup(known.hide(string(n.body)))
	if len(body) > longestShownBody {
		body = body[:longestShownBody] + fmt.Sprintf("… (%d bytes in all)", n.size)
	}
	body = strings.TrimSuffix(strings.ReplaceAll(body, "\r\n", "\n"), "\n")
	return slices.Concat(lines, []string{""}, strings.Split(body, "\n"))
}

var (
	cookieValue = regexp.MustCompile(`=[^;]+`)
	// onlyLabels is a header value of which nothing is left but names, and perhaps a scheme.
	onlyLabels = regexp.MustCompile(`^(\w+ )?(\$\{[^}]*\}|\[hidden\]|` + placeholderPattern + `)$`)
	formField  = regexp.MustCompile(`(?is)<(?:input|meta)\b[^>]*>`)
	fieldValue = regexp.MustCompile(`(?is)\b(value|content)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)`)
)

func headerLine(name, value string, known secrets) string {
	switch {
	case strings.ContainsAny(name, "=;"):
		return hidden // a cookie whose line lost its colon, or was broken in two
	case name == "Cookie":
		return name + ": " + cookieValue.ReplaceAllString(value, "="+hidden)
	case name == "Set-Cookie":
		cookie, attributes, _ := strings.Cut(value, ";")
		return name + ": " + strings.TrimSuffix(hideCookie(cookie)+";"+known.hide(attributes), ";")
	case secret.Suggests(name) && !onlyLabels.MatchString(known.hide(value)):
		return name + ": " + hidden
	default:
		return known.hide(name + ": " + value)
	}
}

// hideCookie takes a cookie without = as browsers do: as a value that has no name.
func hideCookie(cookie string) string {
	if cookie != "" && !strings.Contains(cookie, "=") {
		return hidden
	}
	return cookieValue.ReplaceAllString(cookie, "="+hidden)
}

// hideInMarkup hides the tokens in a page's forms, whether or not a step captures them.
func hideInMarkup(text string) string {
	return formField.ReplaceAllStringFunc(text, func(tag string) string {
		if !secret.Suggests(fieldValue.ReplaceAllString(tag, "")) {
			return tag
		}
		return fieldValue.ReplaceAllString(tag, `$1="`+hidden+`"`)
	})
}

// printable keeps a server's text from steering a terminal.
func printable(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return utf8.RuneError
		}
		return r
	}, line)
}

// Preview sends nothing. It returns each step with a Transcript of what a run would send, with templates left unfilled.
func (j *Journey) Preview() []StepResult {
	r := &run{
		journey: j, guard: guard{journey: j, ledger: &Ledger{}}, scope: scope{planning: true},
		deadline: time.Now().Add(j.timeout), traceID: newTraceID(), transcript: &transcript{},
	}
	steps := make([]StepResult, len(j.steps))
	for i, s := range j.steps {
		steps[i] = StepResult{Name: s.name, Method: s.method, URL: s.shownURL}
		r.transcript.beginStep()
		if err := s.preview(context.Background(), r); err != nil {
			r.remark("This could not be sent: " + err.Error())
		}
		if s.poll != nil {
			r.remark(fmt.Sprintf("Again every %s, until %s", s.poll.every, s.poll.until.shown))
		}
	}
	r.writeTranscripts(steps)
	return steps
}
