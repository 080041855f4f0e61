// Package terminal prints for people: in colour only on a terminal, and never when NO_COLOR is set.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// Style is an ANSI attribute.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Printer writes lines. It is safe for concurrent use. It ignores write errors, which mean that the reader has gone.
type Printer struct {
	mu     sync.Mutex
	out    io.Writer
	colour bool
}

// New returns a printer for out.
func New(out io.Writer) *Printer {
	file, isFile := out.(*os.File)
	isTerminal := isFile && term.IsTerminal(int(file.Fd()))
	return &Printer{out: out, colour: isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Paint styles text.
func (p *Printer) Paint(style Style, text string) string {
	if !p.colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Raw writes bytes as they are.
func (p *Printer) Raw(data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = p.out.Write(data)
}

// Line writes each argument as a line, with nothing from another goroutine in between.
func (p *Printer) Line(lines ...string) { p.Raw([]byte(strings.Join(lines, "\n") + "\n")) }

// Linef formats one line.
func (p *Printer) Linef(format string, args ...any) { p.Line(fmt.Sprintf(format, args...)) }

var escapes = lazyregexp.New(`\x1b\[[0-9;]*m`)

// columns is the width of text on a terminal.
func columns(text string) int {
	n := 0
	for _, r := range escapes.ReplaceAllString(text, "") {
		n++
		if width.LookupRune(r).Kind() == width.EastAsianWide {
			n++
		}
	}
	return n
}

// Table aligns rows under a heading. text/tabwriter would count colours and miscount wide characters.
func (p *Printer) Table(heading []string, rows [][]string) {
	painted := make([]string, len(heading))
	widths := make([]int, len(heading))
	for i, title := range heading {
		painted[i] = p.Paint(Dim, title)
	}
	rows = append([][]string{painted}, rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], columns(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-columns(cell)+2))
		}
		p.Line(strings.TrimRight(line.String(), " "))
	}
}

// StyleOf is the colour of a severity.
func StyleOf(s alerting.Severity) Style {
	return map[alerting.Severity]Style{alerting.Critical: Red, alerting.Warning: Yellow}[s]
}

// JSON encodes plain data for a person or a pipe.
func JSON[T any](value T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // plain structs always encode
	// The encoder lets through the controls above ASCII, which a terminal obeys too.
	return lateControls.Compiled().ReplaceAllFunc(out.Bytes(), func(control []byte) []byte {
		r, _ := utf8.DecodeRune(control)
		return fmt.Appendf(nil, `\u%04x`, r)
	})
}

var lateControls = lazyregexp.New(`[\x{7f}-\x{9f}]`)

// OwnWords is a line with what a server said of its error, or else with its page's title. It is empty if there is neither.
func OwnWords(a *checks.Answer) string {
	const longest = 500
	switch {
	case a == nil:
	case a.Error != "":
		return "The server says: " + humanize.Line(a.Error, longest)
	case a.Title != "":
		return "The page's title is: " + humanize.Line(a.Title, longest)
	}
	return ""
}
