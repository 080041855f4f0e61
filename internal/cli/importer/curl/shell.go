package curl

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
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
	// piped holds the statements that read what the command before them prints.
	piped map[*syntax.Stmt]bool
	// inserted counts the bytes that those variables have added.
	inserted int
	err      error
}

var fence = lazyregexp.New("(?m)^[ \t]*```.*$")

func splitShell(text string, d *draft.Draft) ([]*command, error) {
	text = fence.ReplaceAllString(text, "")
	if isTerminal(text) {
		text = typedText(text, &d.Notes)
	}
	file, err := parse(text)
	if err != nil {
		return nil, err
	}
	s := &shell{text: text, values: map[string]string{}, piped: map[*syntax.Stmt]bool{}, draft: d}
	start := 0
	for line := range strings.Lines(text) {
		s.lineStarts = append(s.lineStarts, start)
		start += len(line)
	}
	for _, statement := range file.Stmts {
		first := len(s.commands)
		s.addAll(statement)
		// In a condition, as in "if ! curl", the ! only picks a branch.
		if statement.Negated && len(s.commands) > first {
			s.commands[first].notes.Losef("the ! is not carried over: the original passes only if curl fails")
		}
	}
	return s.commands, s.err
}

// addAll adds the statements under a node, but for those within a word.
func (s *shell) addAll(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			s.addStatement(statement)
		}
		_, isWord := node.(*syntax.Word)
		return !isWord && s.err == nil
	})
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
		if s.piped[statement] {
			s.takePipe(c)
		}
		for _, word := range kind.Args {
			c.words = append(c.words, s.word(c, word))
		}
		for _, redirect := range statement.Redirs {
			s.redirect(c, redirect)
		}
		s.assign(c, kind.Assigns)
		if slices.ContainsFunc(proxyVariables, func(name string) bool { return s.values[name] != "" }) {
			c.notes.Losef("a proxy that is set in a variable is not carried over; give the journey a proxy")
		}
		if len(c.words) > 0 {
			s.commands = append(s.commands, c)
		}
	case *syntax.DeclClause:
		s.assign(&command{line: line}, kind.Args)
	case *syntax.BinaryCmd:
		call, isCall := kind.X.Cmd.(*syntax.CallExpr)
		s.piped[kind.Y] = kind.Op == syntax.Pipe && isCall && len(call.Args) > 0
	case *syntax.TestClause:
		s.addTest(kind, line)
	case nil, *syntax.Block, *syntax.Subshell, *syntax.TimeClause:
		// These only group commands.
	default:
		s.leaveOut(line)
	}
}

var proxyVariables = strings.Fields("http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY")

// takePipe gives a command what the one before it prints, where the text alone says what that is.
func (s *shell) takePipe(c *command) {
	last := len(s.commands) - 1
	source := s.commands[last]
	name := source.words[0]
	args := source.words[1:]
	switch {
	case name == "echo" && len(args) > 1 && args[0] == "-n":
		c.input = strings.Join(args[1:], " ")
	case name == "echo" && len(args) > 0 && !strings.HasPrefix(args[0], "-"):
		c.input = strings.Join(args, " ") + "\n"
	case name == "printf" && len(args) == 2 && args[0] == "%s":
		c.input = args[1]
	case name == "printf" && len(args) == 1 && !strings.Contains(args[0], "%"):
		c.input = ansiQuoted(args[0])
	case name == "cat" && len(args) == 0 && source.hasInput:
		c.input = source.input
	case name == "cat" && len(args) == 1 && !strings.HasPrefix(args[0], "-"):
		c.inputFile = args[0]
	default:
		return
	}
	c.hasInput = true
	c.notes = source.notes
	s.commands = s.commands[:last]
}

// addTest adds [[ … ]] as the command that it is, after any curl command within it.
func (s *shell) addTest(test *syntax.TestClause, line int) {
	c := &command{line: line, words: []string{"[["}}
	syntax.Walk(test, func(node syntax.Node) bool {
		word, isWord := node.(*syntax.Word)
		if isWord {
			s.word(c, word)
		}
		return !isWord
	})
	s.commands = append(s.commands, c)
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
		case strings.Contains(value, commandOutput):
			delete(s.values, name)
			s.draft.Notef("line %d: %s is not computed; set it as a variable, or capture it from a step's answer", c.line, name)
		case a.Array != nil, a.Index != nil, a.Append:
			delete(s.values, name)
			s.leaveOut(c.line)
		case draft.IsSecretName(name):
			s.draft.VaultFor("").Hide(name, "the value of "+name, value)
		default:
			s.values[name] = value
		}
	}
}

var (
	leadingTabs = lazyregexp.New(`(?m)^\t+`)
	placeholder = lazyregexp.New(`^<[\w-](?:[\w -]*\w)?>`)
)

func (s *shell) redirect(c *command, r *syntax.Redirect) {
	switch r.Op {
	case syntax.RdrIn:
		c.inputFile = s.word(c, r.Word)
		// A shell would read /users/<id>/cart as /users/ and two redirections.
		if placeholder.MatchString(s.text[offset(r.OpPos):]) && slices.ContainsFunc(c.words, program.MatchString) {
			s.err = fmt.Errorf("line %d has a placeholder such as <id>; put a value or a $VARIABLE in its place", s.lineOf(r.OpPos))
		}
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
