package outline

import (
	"bytes"
	"slices"
	"strings"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

const (
	// Of a long text, this much is read at each end.
	textEnd = 16 << 10
	// A text that is longer than this is a document, and not a message.
	longestMessage = 400
)

var (
	// crash matches the start of a line that only a failing program writes.
	crash = lazyregexp.New(`^(?:(?:PHP )?(?:Fatal|Parse) error ?:|Warning ?: .* on line \d|Traceback \(most recent|panic: |Uncaught |` +
		`Unhandled exception|Exception in thread|SQLSTATE\[|(?:ERROR|FATAL|Error|error): |-(?:ERR|LOADING|MISCONF|READONLY|OOM) |` +
		`[\w.$\\:]+(?:Exception|Error): )`)
	frame       = lazyregexp.New(`^(?:at |File "|#\d+ |\.\.\. \d+ |goroutine \d|from /|Stack trace:|--- |[\w./-]+:\d+(?::in | \+0x|$))`)
	inlineFrame = lazyregexp.New(`\s+at (?:async |new )?[\w.$<>]+ ?\(.*`)
	// qualifier is the package of an exception's class, which takes room and says little.
	qualifier = lazyregexp.New(`\b(?:[a-z][a-z0-9_]*\.){2,}([A-Z]\w*(?:Exception|Error))\b`)
)

func (r reader) errorInText(body []byte) string {
	whole := ends(r.hide(string(body)))
	lines := nonEmptyLines(whole)
	for i, line := range lines {
		if crash.MatchString(line) {
			return unlessVague(gist(strings.Join(lines[i:], "\n")))
		}
		// A stream of events has a JSON value a line.
		if data := bytes.TrimSpace([]byte(strings.TrimPrefix(line, "data:"))); len(data) > 0 && data[0] == '{' {
			r.failed = r.failed || i > 0 && separators.Replace(lines[i-1]) == "event:error"
			if root := jsonTree(data); root != nil {
				lines[i] = ""
				if said := r.errorInTree(root); said != "" {
					return said
				}
			}
		}
	}
	if !r.failed && len(whole) > longestMessage {
		return ""
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return frame.MatchString(line) || line == "" })
	if said := tellingSentences(lines); said != "" && (r.failed || isAboutFailure(said)) {
		return said
	}
	if r.failed && len(lines) > 0 {
		return unlessVague(lines[0])
	}
	return ""
}

func ends(text string) string {
	if len(text) <= 2*textEnd {
		return text
	}
	return text[:textEnd] + "\n" + text[len(text)-textEnd:]
}

// nonEmptyLines tidies each line, and cuts a long one.
func nonEmptyLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = humanize.Line(line, 2*longestError); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// gist reduces a message, which may be a stack trace, to its first line and the cause at the end of its chain.
func gist(message string) string {
	lines := nonEmptyLines(ends(message))
	isTrace := slices.ContainsFunc(lines, frame.MatchString)
	if len(lines) > 0 && strings.HasPrefix(lines[0], "Traceback (most recent") {
		// Python gives the root cause first, each error after its frames.
		lines = slices.DeleteFunc(lines[1:], func(line string) bool { return !pythonError.MatchString(line) })
	}
	lines = slices.DeleteFunc(lines, frame.MatchString)
	if len(lines) == 0 {
		return ""
	}
	tidy := func(line string) string {
		return qualifier.ReplaceAllString(inlineFrame.ReplaceAllString(line, ""), "$1")
	}
	for _, line := range slices.Backward(lines[1:]) {
		if cause, found := strings.CutPrefix(line, "Caused by: "); found {
			return withCause(tidy(lines[0]), tidy(cause))
		}
	}
	if isTrace {
		return tidy(lines[0])
	}
	return tidy(strings.Join(lines[:min(len(lines), 4)], " "))
}

var pythonError = lazyregexp.New(`^[\w.]+(?:: |Error$)`)

// withCause joins an error and its cause. The error is cut short, so that a quotation has room for the cause.
func withCause(outer, cause string) string {
	const longestOuter = 80
	switch {
	case strings.Contains(outer, cause), Weigh(cause) == Vague:
		return outer
	case strings.Contains(cause, outer), Weigh(outer) == Vague:
		return cause
	}
	if len(outer) > longestOuter {
		// At a space, since half an address or number would no longer be known for one.
		outer = strings.TrimRight(outer[:max(0, strings.LastIndexByte(outer[:longestOuter], ' '))], "0123456789 ") + "…"
	}
	return strings.TrimRight(outer, ".:") + ": " + cause
}

// tellingSentences returns the first line that gives a reason, from the sentence that gives it.
func tellingSentences(lines []string) string {
	const mostLines = 100
	for _, line := range lines[:min(len(lines), mostLines)] {
		if Weigh(line) < Telling {
			continue
		}
		for {
			first, rest, found := strings.Cut(line, ". ")
			if !found || Weigh(first) > Vague {
				return gist(line)
			}
			line = rest
		}
	}
	return ""
}

func unlessVague(words string) string {
	if Weigh(words) == Vague {
		return ""
	}
	return words
}
