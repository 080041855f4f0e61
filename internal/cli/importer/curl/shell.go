package curl

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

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

// shell collects the commands of a bash script. It runs nothing, and reads neither the environment nor a file.
type shell struct {
	text       string
	lineStarts []int
	draft      *draft.Draft

	commands []*command
	// values holds the variables that the text itself has set.
	values map[string]string
	// inserted counts the bytes that those variables have added.
	inserted int
	err      error
}

var fence = regexp.MustCompile("(?m)^[ \t]*```.*$")

func splitShell(text string, d *draft.Draft) ([]*command, error) {
	text = fence.ReplaceAllString(text, "")
	file, err := parse(text)
	if err != nil {
		return nil, err
	}
	s := &shell{text: text, values: map[string]string{}, draft: d}
	start := 0
	for line := range strings.Lines(text) {
		s.lineStarts = append(s.lineStarts, start)
		start += len(line)
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			s.addStatement(statement)
		}
		_, isWord := node.(*syntax.Word) // a command within a word, as in $(…), does not count
		return !isWord && s.err == nil
	})
	return s.commands, s.err
}

// lineOf counts in the original text, since a mask may add line breaks.
func (s *shell) lineOf(at syntax.Pos) int {
	line, _ := slices.BinarySearch(s.lineStarts, offset(at)+1)
	return line
}

func (s *shell) addStatement(statement *syntax.Stmt) {
	line := s.lineOf(statement.Pos())
	switch kind := statement.Cmd.(type) {
	case *syntax.CallExpr:
		c := &command{line: line}
		for _, word := range kind.Args {
			c.words = append(c.words, s.word(c, word))
		}
		for _, redirect := range statement.Redirs {
			s.redirect(c, redirect)
		}
		s.assign(c, kind.Assigns)
		if len(c.words) > 0 {
			s.commands = append(s.commands, c)
		}
	case *syntax.DeclClause:
		s.assign(&command{line: line}, kind.Args)
	case nil, *syntax.BinaryCmd, *syntax.Block, *syntax.Subshell, *syntax.TimeClause:
		// These only group commands.
	default:
		s.leaveOut(line)
	}
}

// leaveOut adds a command that is not curl, such as a loop, so that the user is told of it.
func (s *shell) leaveOut(line int) {
	s.commands = append(s.commands, &command{line: line})
}

func (s *shell) assign(c *command, assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Naked {
			continue
		}
		name := a.Name.Value
		value := s.word(c, a.Value)
		switch {
		case a.Array != nil, a.Index != nil, a.Append, strings.Contains(value, commandOutput):
			delete(s.values, name)
			s.leaveOut(c.line)
		case draft.IsSecretName(name):
			s.draft.VaultFor("").Hide(name, "the value of "+name, value)
		default:
			s.values[name] = value
		}
	}
}

var leadingTabs = regexp.MustCompile(`(?m)^\t+`)

func (s *shell) redirect(c *command, r *syntax.Redirect) {
	switch r.Op {
	case syntax.RdrIn:
		c.inputFile = s.word(c, r.Word)
	case syntax.WordHdoc:
		c.input = s.word(c, r.Word) + "\n"
		c.hasInput = true
	case syntax.Hdoc:
		c.input = s.heredoc(c, r)
		c.hasInput = true
	case syntax.DashHdoc:
		c.input = leadingTabs.ReplaceAllString(s.heredoc(c, r), "")
		c.hasInput = true
	default:
		// Where the output goes does not matter.
	}
}
