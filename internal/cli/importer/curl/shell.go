package curl

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// command is a line of a shell, split into its words. Nothing of it is ever run.
type command struct {
	line  int
	words []string
	// input is what it is given on its standard input, if the text says so.
	input, inputFile string
	hasInput         bool
	notes            draft.Notes
}

// shell splits text as bash does.
type shell struct {
	text     string
	at, line int
	counted  int // how far line has been counted

	commands []*command
	pending  []heredoc
	// values holds the variables that the text itself has set.
	values map[string]string
	vault  draft.Vault
	size   int
}

type heredoc struct {
	command      *command
	end          string
	quoted, tabs bool
}

var (
	assignment   = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)`)
	redirection  = regexp.MustCompile(`^(?:<<<|<<-?|<|\d?>&[\d-]|&>>?|\d?>>?)`)
	variableUse  = regexp.MustCompile(`^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::?-([^{}$"'\\` + "`" + `]*)|:?\?[^{}]*)?\})`)
	continuation = regexp.MustCompile("^(?:\\\\|`)[ \t]*\n") // the second is PowerShell's
	fence        = regexp.MustCompile("(?m)^[ \t]*```.*$")
	moreOfQuery  = regexp.MustCompile(`^&[\w.%\[\]-]+=`)
)

func splitShell(text string, vault draft.Vault) ([]*command, error) {
	s := &shell{text: fence.ReplaceAllString(text, ""), line: 1, values: map[string]string{}, vault: vault}
	for s.at < len(s.text) {
		if err := s.command(); err != nil {
			return nil, err
		}
	}
	return s.commands, nil
}

func (s *shell) rest() string { return s.text[s.at:] }

func (s *shell) lineNow() int {
	s.line, s.counted = s.line+strings.Count(s.text[s.counted:s.at], "\n"), s.at
	return s.line
}

func (s *shell) skipBlanks() {
	for s.at < len(s.text) {
		if c := s.text[s.at]; c == ' ' || c == '\t' {
			s.at++
		} else if strings.HasPrefix(s.rest(), "\u00a0") { // from a web page
			s.at += len("\u00a0")
		} else if joined := continuation.FindString(s.rest()); joined != "" {
			s.at += len(joined)
		} else {
			return
		}
	}
}

func (s *shell) command() error {
	c := &command{line: s.lineNow()}
	for s.skipBlanks(); s.at < len(s.text); s.skipBlanks() {
		operator := redirection.FindString(s.rest())
		if s.text[s.at] == '#' {
			comment, _, _ := strings.Cut(s.rest(), "\n")
			s.at += len(comment)
			continue
		} else if end := s.text[s.at]; operator == "" && strings.IndexByte("\n;&|", end) >= 0 {
			if s.at++; end == '\n' {
				defer s.readHeredocs()
			}
			break
		}
		if s.at += len(operator); strings.Contains(operator, ">&") {
			continue
		}
		s.skipBlanks()
		start := s.at
		word, err := s.word(c)
		if err != nil {
			return err
		}
		switch operator {
		case "":
			c.words = append(c.words, word)
		case "<<<":
			c.input, c.hasInput = word+"\n", true
		case "<<", "<<-":
			s.pending = append(s.pending, heredoc{c, word, s.text[start:s.at] != word, operator == "<<-"})
		case "<":
			c.inputFile = word
		}
	}
	s.assign(c)
	if len(c.words) > 0 {
		s.commands = append(s.commands, c)
	}
	return nil
}

// assign takes NAME=value from the start of a command.
func (s *shell) assign(c *command) {
	for len(c.words) > 0 {
		m := assignment.FindStringSubmatch(c.words[0])
		switch {
		case m == nil && c.words[0] != "export":
			return
		case m == nil:
		case strings.Contains(m[2], commandOutput):
			delete(s.values, m[1])
			s.commands = append(s.commands, &command{line: c.line, words: []string{"$(…)"}})
		case draft.IsSecretName(m[1]):
			s.vault.Hide(m[1], "the value of "+m[1], m[2])
		default:
			s.values[m[1]] = m[2]
		}
		c.words = c.words[1:]
	}
}

func (s *shell) readHeredocs() {
	for _, h := range s.pending {
		var body strings.Builder
		for line := range strings.Lines(s.rest()) {
			if s.at += len(line); h.tabs {
				line = strings.TrimLeft(line, "\t")
			}
			if strings.TrimSpace(line) == h.end {
				break
			}
			body.WriteString(line)
		}
		h.command.input, h.command.hasInput = body.String(), true
		if !h.quoted {
			inner := &shell{text: body.String(), values: s.values, size: s.size}
			h.command.input, _ = inner.expanded(h.command, "")
			s.size = inner.size
		}
	}
	s.pending = nil
}

func (s *shell) word(c *command) (string, error) {
	var b strings.Builder
	for s.at < len(s.text) {
		rest, line, closed := s.rest(), s.lineNow(), true
		var text string
		switch next := rest[0]; {
		case next == '&' && moreOfQuery.MatchString(rest) && strings.Contains(b.String(), "="):
			c.notes.Notef("an & outside quotes is taken as part of its word; a shell would end the command there")
			text, s.at = "&", s.at+1
		case strings.HasPrefix(rest, "\\\n"):
			s.at += 2
		case strings.IndexByte(" \t\n;&|<>", next) >= 0, strings.HasPrefix(rest, "\u00a0"), continuation.MatchString(rest):
			return b.String(), nil
		case b.Len() == 0 && (strings.HasPrefix(rest, "“") || strings.HasPrefix(rest, "‘")):
			return "", fmt.Errorf(`line %d has curly quotes; type straight ones (' or ")`, line)
		case next == '\\':
			text = rest[1:min(2, len(rest))]
			s.at += 1 + len(text)
		case next == '\'':
			text, _, closed = strings.Cut(rest[1:], "'")
			s.at += len(text) + 2
		case next == '"':
			s.at++
			text, closed = s.expanded(c, `"`)
		case strings.HasPrefix(rest, "$'"):
			text, closed = s.ansiQuoted()
		case next == '$' || next == '`':
			text = s.expansion(c)
		default:
			text, s.at = rest[:1], s.at+1
		}
		if !closed {
			return "", fmt.Errorf("a quote that opens on line %d is never closed; copy the whole command", line)
		}
		if s.size > Largest {
			return "", fmt.Errorf("with its variables filled in, the text is larger than %d MiB", Largest>>20)
		}
		b.WriteString(text)
	}
	return b.String(), nil
}

// expanded reads the inside of double quotes, or without a quote the text of a here-document.
func (s *shell) expanded(c *command, quote string) (text string, closed bool) {
	var b strings.Builder
	for s.at < len(s.text) {
		switch rest := s.rest(); {
		case rest[:1] == quote:
			s.at++
			return b.String(), true
		case strings.HasPrefix(rest, "\\\n"):
			s.at += 2
		case rest[0] == '\\' && len(rest) > 1 && strings.Contains("$`\\"+quote, rest[1:2]):
			b.WriteByte(rest[1])
			s.at += 2
		case rest[0] == '$' || rest[0] == '`':
			b.WriteString(s.expansion(c))
		default:
			b.WriteByte(rest[0])
			s.at++
		}
	}
	return b.String(), false
}

var commandOutput = draft.Variable("COMMAND_OUTPUT")

// expansion reads what starts with $ or a backtick.
func (s *shell) expansion(c *command) string {
	rest := s.rest()
	if m := variableUse.FindStringSubmatch(rest); m != nil {
		s.at += len(m[0])
		name := m[1] + m[2]
		if value, set := s.values[name]; set && s.size <= Largest {
			s.size += len(value)
			return value
		} else if m[3] != "" && !draft.IsSecretName(name) {
			return draft.VariableOr(name, m[3])
		}
		return draft.Variable(name)
	}
	switch {
	case rest[0] == '`':
		inner, _, _ := strings.Cut(rest[1:], "`")
		s.at = min(s.at+len(inner)+2, len(s.text))
	case strings.HasPrefix(rest, "$("):
		s.skipBrackets('(', ')')
	case strings.HasPrefix(rest, "${"):
		s.skipBrackets('{', '}')
	case len(rest) > 1 && rest[1] >= '1' && rest[1] <= '9':
		s.at += 2
		return draft.Variable("ARGUMENT_" + rest[1:2])
	default:
		s.at++
		return "$"
	}
	c.notes.Notef("what the shell would compute, such as $(…), is not run; ${COMMAND_OUTPUT} stands for each, so give each its own value")
	return commandOutput
}

func (s *shell) skipBrackets(opening, closing byte) {
	s.at += 2
	var quote byte
	for depth := 1; depth > 0 && s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; {
		case c == '\\' && quote != '\'' && s.at+1 < len(s.text):
			s.at++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == opening:
			depth++
		case c == closing:
			depth--
		}
	}
}

var (
	numericEscape = regexp.MustCompile(`^\\(?:x[[:xdigit:]]{1,2}|u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|u[[:xdigit:]]{1,4}|U[[:xdigit:]]{1,8}|[0-7]{1,3})`)
	letterEscapes = map[byte]byte{'a': '\a', 'b': '\b', 'e': 0x1b, 'E': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', '\\': '\\', '\'': '\'', '"': '"', '?': '?'}
)

// ansiQuoted reads $'…'.
func (s *shell) ansiQuoted() (text string, closed bool) {
	var b strings.Builder
	for s.at += 2; s.at < len(s.text); s.at++ {
		rest := s.rest()
		if rest[0] == '\'' {
			s.at++
			return b.String(), true
		} else if rest[0] != '\\' || len(rest) == 1 {
			b.WriteByte(rest[0])
		} else if escape := numericEscape.FindString(rest); escape != "" {
			b.WriteString(numbered(escape))
			s.at += len(escape) - 1
		} else if c, known := letterEscapes[rest[1]]; known {
			b.WriteByte(c)
			s.at++
		} else {
			b.WriteByte('\\')
		}
	}
	return "", false
}

// numbered decodes an escape that numericEscape has found. Firefox and Safari write an emoji as two halves.
func numbered(escape string) string {
	number := func(digits string, base int) int64 {
		n, _ := strconv.ParseInt(digits, base, 64)
		return n
	}
	switch high, low, paired := strings.Cut(escape[2:], `\u`); {
	case paired:
		return string(utf16.DecodeRune(rune(number(high, 16)), rune(number(low, 16))))
	case escape[1] == 'u' || escape[1] == 'U':
		return string(rune(number(high, 16)))
	case escape[1] == 'x':
		return string([]byte{byte(number(high, 16))})
	}
	return string([]byte{byte(number(escape[1:], 8))})
}
