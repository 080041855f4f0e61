package curl

import (
	"fmt"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

var (
	// forCmd finds a curl command that reaches a caret quote, a caret continuation or a %VARIABLE% before any quote of bash's.
	forCmd = lazyregexp.New(`(?im)^[^'\n]*?\bcurl(?:\.exe)?"?\s(?:[^'"\n$]|"[^"\n$]*")*?` +
		`(?:\^"|\^[ \t]*$|"?[^'"\n$]*(?-i:%(?:[G-Z_][A-Z0-9_]+|[A-Z][G-Z_][A-Z0-9_]*|[A-Z]+_[A-Z0-9_]+)%))`)
	cmdVariable  = lazyregexp.New(`^%([A-Za-z_]\w+)%`)
	percentPair  = lazyregexp.New(`^%[[:xdigit:]]{2}[^%_]*%[[:xdigit:]]{2}`)
	cmdLineBreak = lazyregexp.New(`^\^[ \t]*\n(?:More\? )?`)
	cmdPrompt    = lazyregexp.New(`^` + windowsPrompt)
	cmdComment   = lazyregexp.New(`^(?i)[ \t]*(?:@?rem\b|::|@echo off).*`)
	cmdOutput    = lazyregexp.New(`^\d?>(?:&\d|>?[ \t]*(?:"[^"\n]*"|[^\s&|]+))`)
)

// splitCmd splits text as Windows does, in two passes: cmd.exe takes the carets, and then the program the quotes.
func splitCmd(text string) ([]*command, error) {
	var commands []*command
	for number := 1; text != ""; {
		text = text[len(cmdPrompt.FindString(text)):]
		line, rest := cmdLine(text[len(cmdComment.FindString(text)):])
		words, closed := cmdWords(line, strings.Contains(text[:len(text)-len(rest)], ` ^"`))
		if !closed {
			return nil, fmt.Errorf("a quote in the command on line %d is never closed; copy the whole command", number)
		}
		if len(words) > 0 {
			commands = append(commands, &command{line: number, words: words})
		}
		number += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return commands, nil
}

func cmdLine(text string) (line, rest string) {
	var b strings.Builder
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n', !quoted && (c == '&' || c == '|'):
			return b.String(), text[i+1:]
		case c == '^' && !quoted:
			// The character after a caret is literal, also if a line break comes between them.
			i += max(1, len(cmdLineBreak.FindString(text[i:])))
			if i < len(text) {
				b.WriteByte(text[i])
			}
		case c == '%' && cmdVariable.MatchString(text[i:]) && !percentPair.MatchString(text[i:]):
			m := cmdVariable.FindStringSubmatch(text[i:])
			b.WriteString(draft.Variable(m[1]))
			i += len(m[0]) - 1
		case !quoted && (c == '>' || c == '2' && i > 0 && text[i-1] == ' ') && cmdOutput.MatchString(text[i:]):
			i += len(cmdOutput.FindString(text[i:])) - 1
		default:
			quoted = quoted != (c == '"')
			b.WriteByte(c)
		}
	}
	return b.String(), ""
}

// cmdWords follows the C runtime, where backslashes are special only before a quote. Browsers double every one, so in
// their commands each pair stands for one.
func cmdWords(line string, fromBrowser bool) (words []string, closed bool) {
	var b strings.Builder
	quoted := false
	started := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			after := strings.TrimLeft(line[i:], `\`)
			count := len(line) - i - len(after)
			beforeQuote := strings.HasPrefix(after, `"`)
			i += count - 1
			switch {
			case beforeQuote && count%2 == 1:
				b.WriteString(strings.Repeat(`\`, count/2) + `"`)
				i++
			case beforeQuote || fromBrowser:
				b.WriteString(strings.Repeat(`\`, (count+1)/2))
			default:
				b.WriteString(strings.Repeat(`\`, count))
			}
		case quoted && strings.HasPrefix(line[i:], `""`):
			b.WriteByte('"')
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ' ' || c == '\t' || c == '\n'):
			if started {
				words = append(words, b.String())
			}
			b.Reset()
			started = false
			continue
		default:
			b.WriteByte(c)
		}
		started = true
	}
	if started {
		words = append(words, b.String())
	}
	return words, !quoted
}
