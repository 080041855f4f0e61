// Package transcript records what a run sent and received, and writes it out without secrets.
package transcript

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

const (
	// A body is searched for secrets well past what is shown of it, or the first half of one could show.
	longestNotedBody = 64 << 10
	longestShownBody = 4 << 10
	mostNotes        = 100 // of one step
)

// Transcript is what a run sent and received. It is put into words only at the end, when every secret is known.
// A nil Transcript records nothing.
type Transcript struct {
	steps [][]note
}

type note struct {
	mark, title string
	header      http.Header
	body        []byte
	size        int
}

func (t *Transcript) add(mark, title string, header http.Header, body []byte) {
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

// BeginStep starts the notes of the next step.
func (t *Transcript) BeginStep() {
	if t != nil {
		t.steps = append(t.steps, nil)
	}
}

// Remark notes something in probe's own words.
func (t *Transcript) Remark(text string) { t.add("*", text, nil, nil) }

// Sent notes a request or a message.
func (t *Transcript) Sent(title string, header http.Header, body []byte) {
	t.add(">", title, header, body)
}

// Received notes an answer or a message.
func (t *Transcript) Received(title string, header http.Header, body []byte) {
	t.add("<", title, header, body)
}

// KeepSteps drops the notes of all but the first n steps.
func (t *Transcript) KeepSteps(n int) {
	if t != nil {
		t.steps = t.steps[:n]
	}
}

// Texts returns the text of each step.
func (t *Transcript) Texts(known redact.Secrets) []string {
	texts := make([]string, len(t.steps))
	for i, notes := range t.steps {
		var text strings.Builder
		for _, n := range notes {
			for _, line := range n.lines(known) {
				text.WriteString(strings.TrimRight(n.mark+" "+printable(line), " ") + "\n")
			}
		}
		texts[i] = text.String()
	}
	return texts
}

func (n note) lines(known redact.Secrets) []string {
	hide := known.Hide
	if n.mark == "<" {
		hide = known.Censor
	}
	lines := []string{hide(n.title)}
	for _, name := range slices.Sorted(maps.Keys(n.header)) {
		for _, value := range n.header[name] {
			lines = append(lines, headerLine(name, value, hide))
		}
	}
	if n.size == 0 {
		return lines
	}
	if !strings.HasPrefix(http.DetectContentType(n.body), "text/") && !strings.HasPrefix(n.header.Get("Content-Type"), "multipart/") {
		return append(lines, "", fmt.Sprintf("(%d bytes that are not text)", n.size))
	}
	body := secret.HideInTables(secret.HideInForms(hide(string(n.body))))
	if len(body) > longestShownBody {
		body = body[:longestShownBody] + fmt.Sprintf("… (%d bytes in all)", n.size)
	}
	body = strings.TrimSuffix(strings.ReplaceAll(body, "\r\n", "\n"), "\n")
	return slices.Concat(lines, []string{""}, strings.Split(body, "\n"))
}

var (
	cookieValue = lazyregexp.New(`=[^;]+`)
	// onlyLabels is a header value of which nothing is left but names, and perhaps a scheme.
	onlyLabels = lazyregexp.New(`^(\w+ )?(\$\{[^}]*\}|\[hidden\]|` + expr.PlaceholderPattern + `)$`)
)

func headerLine(name, value string, hide func(string) string) string {
	switch {
	case strings.ContainsAny(name, "=;"):
		return redact.Hidden // a cookie whose line lost its colon, or was broken in two
	case name == "Cookie":
		return name + ": " + cookieValue.ReplaceAllString(value, "="+redact.Hidden)
	case name == "Set-Cookie":
		cookie, attributes, _ := strings.Cut(value, ";")
		return name + ": " + strings.TrimSuffix(hideCookie(cookie)+";"+hide(attributes), ";")
	case secret.Suggests(name) && !onlyLabels.MatchString(hide(value)):
		return name + ": " + redact.Hidden
	default:
		return hide(name + ": " + value)
	}
}

// hideCookie takes a cookie without = as browsers do: as a value that has no name.
func hideCookie(cookie string) string {
	if cookie != "" && !strings.Contains(cookie, "=") {
		return redact.Hidden
	}
	return cookieValue.ReplaceAllString(cookie, "="+redact.Hidden)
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
