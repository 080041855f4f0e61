package curl

import (
	"encoding/json"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// What a backslash means depends on where it stands. A pattern's group is what an escape leaves behind.
var (
	bareEscape    = lazyregexp.New(`\\(?:\n|(.)|$)`)
	quotedEscape  = lazyregexp.New("\\\\(?:\n|([$`\\\\\"]))")
	heredocEscape = lazyregexp.New("\\\\(?:\n|([$`\\\\]))")
)

var commandOutput = draft.Variable("COMMAND_OUTPUT")

// fetches finds a $(…) that starts with curl. Its request is a step like any other.
var fetches = lazyregexp.New("^(?:\\$\\(|`)\\s*curl\\s")

// between cuts from the original text, because the parser has read a masked one.
func (s *shell) between(start, end int) string {
	end = min(end, len(s.text))
	return s.text[min(start, end):end]
}

func (s *shell) source(node syntax.Node) string {
	return s.between(offset(node.Pos()), offset(node.End()))
}

// word gives a word without its quotes. Unlike a shell, it leaves ~, * and {a,b} as they are.
func (s *shell) word(c *command, word *syntax.Word) string {
	if word == nil {
		return ""
	}
	if typed := s.source(word); strings.HasPrefix(typed, "“") || strings.HasPrefix(typed, "‘") {
		s.err = fmt.Errorf(`line %d has curly quotes; type straight ones (' or ")`, s.lineOf(word.Pos()))
	}
	for _, part := range word.Parts {
		if _, isBare := part.(*syntax.Lit); isBare && strings.Contains(bareEscape.ReplaceAllString(s.source(part), ""), "&") {
			c.notes.Notef("an & outside quotes is taken as part of its word; a shell would end the command there")
		}
	}
	return s.expanded(c, word.Parts, offset(word.Pos()), offset(word.End()), bareEscape)
}

// part gives the text of anything but a literal.
func (s *shell) part(c *command, part syntax.WordPart) string {
	switch part := part.(type) {
	case *syntax.SglQuoted:
		if part.Dollar {
			return ansiQuoted(s.between(offset(part.Left)+len("$'"), offset(part.Right)))
		}
		return s.between(offset(part.Left)+1, offset(part.Right))
	case *syntax.DblQuoted:
		start := offset(part.Left) + strings.Index(s.source(part), `"`) + 1 // also for $"…"
		return s.expanded(c, part.Parts, start, offset(part.Right), quotedEscape)
	case *syntax.ExtGlob:
		return s.source(part)
	case *syntax.CmdSubst:
		if fetches.MatchString(s.source(part)) {
			s.addAll(part)
		}
	case *syntax.ParamExp:
		if value, known := s.parameter(part); known {
			return value
		}
	}
	c.notes.Notef("what the shell would compute, such as $(…), is not run; " +
		"${COMMAND_OUTPUT} stands for each, so give each its own value")
	return commandOutput
}

// expanded gives the text from start to end, with the expansions among its parts filled in.
func (s *shell) expanded(c *command, parts []syntax.WordPart, start, end int, escape *lazyregexp.Regexp) string {
	var b strings.Builder
	for _, part := range parts {
		if _, isLiteral := part.(*syntax.Lit); !isLiteral {
			b.WriteString(escape.ReplaceAllString(s.between(start, offset(part.Pos())), "$1"))
			b.WriteString(s.part(c, part))
			start = offset(part.End())
		}
	}
	b.WriteString(escape.ReplaceAllString(s.between(start, end), "$1"))
	return b.String()
}

func (s *shell) heredoc(c *command, r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	start := s.lineStarts[s.lineOf(r.Hdoc.Pos())-1]
	end := len(s.text)
	if r.ClosePos.IsValid() {
		end = s.lineStarts[s.lineOf(r.ClosePos)-1]
	}
	if strings.ContainsAny(s.source(r.Word), `'"\`) {
		return s.between(start, end)
	}
	return s.expanded(c, r.Hdoc.Parts, start, end, heredocEscape)
}

// variableUse matches what a config can say too: $NAME, ${NAME}, ${NAME:-plain text} and ${NAME:?message}.
var variableUse = lazyregexp.New(`^\$\{?([A-Za-z_]\w*)(?::?-([^{}$"'\\` + "`" + `]*)|:?\?[^{}]*)?\}?$`)

// parameter reports false for an expansion that only a shell could compute.
func (s *shell) parameter(p *syntax.ParamExp) (value string, known bool) {
	typed := s.source(p)
	use := variableUse.FindStringSubmatch(typed)
	switch {
	case use != nil:
		return s.variable(use[1], use[2]), true
	case !p.Short:
		return "", false
	case strings.ContainsAny(typed, "123456789"):
		return draft.Variable("ARGUMENT_" + p.Param.Value), true
	default:
		return typed, true // such as $$ or $!, which is more likely part of a password
	}
}

func (s *shell) variable(name, fallback string) string {
	value, isSet := s.values[name]
	s.inserted += len(value)
	switch {
	case s.inserted > Largest:
		s.err = fmt.Errorf("with its variables filled in, the text is larger than %d MiB", Largest>>20)
		return ""
	case isSet:
		return value
	case fallback != "":
		return s.draft.VariableOr(name, fallback, &s.draft.Notes)
	default:
		return draft.Variable(name)
	}
}

// unusualEscape finds \c, and the two halves in which Firefox and Safari write an emoji. It also matches \\, so that
// the second backslash starts no escape.
var unusualEscape = lazyregexp.New(`\\(?:\\|c|u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2})`)

// ansiQuoted decodes the inside of $'…'. It uses Format, which unlike bash keeps what follows a zero byte.
func ansiQuoted(text string) string {
	text = unusualEscape.ReplaceAllStringFunc(text, func(escape string) string {
		switch escape {
		case `\\`:
			return escape
		case `\c`:
			return `\\c` // Format would stop there
		}
		var emoji string
		_ = json.Unmarshal([]byte(`"`+escape+`"`), &emoji) // the pattern has checked it
		return emoji
	})
	decoded, _, _ := expand.Format(nil, text, nil) // only arguments can make it fail
	return decoded
}
