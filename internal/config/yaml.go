package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/lazyregexp"
)

const (
	deepestNesting = 64
	// mostNodes is after aliases are expanded. A hundred thousand journeys take a few million.
	mostNodes = 20_000_000
)

// parse returns every document of the file, as far as it is valid YAML.
func (f *file) parse() (documents []*yaml.Node, problem *Problem) {
	defer func() {
		if cause := recover(); cause != nil {
			problem = &Problem{Position{File: f.name}, fmt.Sprint("this is not valid YAML: ", cause)}
		}
	}()
	sizes := sizer{sizes: map[*yaml.Node]int{}}
	decoder := yaml.NewDecoder(bytes.NewReader(f.text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return documents, f.syntaxProblem(err)
		}
		if at, why := sizes.measure(&document, 0); at != nil {
			return documents, &Problem{Position{f.name, at.Line, at.Column}, why}
		}
		documents = append(documents, document.Content...)
	}
}

// sizer refuses a document that is too large or too deep once its aliases are expanded. yaml.v3 checks that only when it
// decodes values itself.
type sizer struct {
	total int
	sizes map[*yaml.Node]int // of anchors; 0 while being measured
}

func (s *sizer) measure(n *yaml.Node, depth int) (at *yaml.Node, why string) {
	before := s.total
	s.total++
	if n.Kind == yaml.AliasNode {
		if s.sizes[n.Alias] == 0 {
			return n, fmt.Sprintf("the alias *%s is inside its own anchor", n.Value)
		}
		s.total += s.sizes[n.Alias]
	}
	if s.total > mostNodes {
		return n, fmt.Sprintf("with its aliases expanded, the config has more than %d values", mostNodes)
	}
	if depth > deepestNesting {
		return n, fmt.Sprintf("this is nested more than %d levels deep", deepestNesting)
	}
	for _, child := range n.Content {
		if at, why := s.measure(child, depth+1); at != nil {
			return at, why
		}
	}
	if n.Anchor != "" {
		s.sizes[n] = s.total - before
	}
	return nil, ""
}

var (
	syntaxError = lazyregexp.New(`^yaml: (?:line (\d+): )?(.*)`)
	anchorError = lazyregexp.New(`unknown anchor '(.*)' referenced`)
)

// syntaxHints are tried on the line at fault. The first group of each pattern marks the place.
var syntaxHints = []struct {
	pattern *lazyregexp.Regexp
	hint    string
}{
	{lazyregexp.New(`^ *(\t)`), "indent with spaces, not tabs"},
	{lazyregexp.New(`^[ -]*(\x{a0})|:(\x{a0})`), "this is a no-break space; type an ordinary one"},
	{lazyregexp.New("^ *(```)"), "this is a Markdown fence; delete its lines"},
	{lazyregexp.New(`\bquery: +(\{)[^:,]*[{(]`), "a GraphQL query must be in quotes, or in a | block"},
	{lazyregexp.New(`(?::|-|,|\[)\s+(\{\{)`), `a value that starts with {{ must be in quotes: "{{ … }}"`},
	{lazyregexp.New(`[{\[](?:[^"']|"[^"]*"|'[^']*')*?(\$\{|\{\{)`), `inside { } or [ ], a value with ${…} or {{ }} must be in quotes`},
	{lazyregexp.New(`(?::|-|,|\[)\s*([*@%` + "`" + `!&])`), "a value that starts with this character must be in quotes"},
	{lazyregexp.New(`([“”‘’])`), `use straight quotes (") instead of curly ones`},
	{lazyregexp.New(`: +[^"'{\[ ][^#]*?(:)(?: |$)`), `a value with ": " in it must be in quotes`},
	{lazyregexp.New(`"[^"]*(\\)[^"\\nrtux0]`), "a backslash inside double quotes starts an escape; use single quotes"},
	{lazyregexp.New(`[{\[][^"'}\]]*[\w/](\?|\[)`), "inside { } or [ ], a value with ? or [ must be in quotes"},
}

var noBreakSpace = lazyregexp.New(`^[ -]*(?:[\w-]+:)?\x{a0}`)

func (f *file) syntaxProblem(err error) *Problem {
	m := syntaxError.FindStringSubmatch(err.Error())
	if m == nil {
		return &Problem{Position{File: f.name}, err.Error()}
	}
	reported, _ := strconv.Atoi(m[1])
	number := f.firstBadLine(max(reported, 1), m[2])
	// After a colon, a no-break space makes its line plain text, and it is the next line that fails.
	if number > 1 && noBreakSpace.Match(f.line(number-1)) {
		number--
	}
	line := f.line(number)
	at, hint := syntaxHint(line, m[2])
	return &Problem{Position{f.name, number, utf8.RuneCount(line[:at]) + 1}, "this is not valid YAML (" + m[2] + "); " + hint}
}

// syntaxHint returns the likely place of the mistake, as an offset in its line, and what to do about it.
func syntaxHint(line []byte, message string) (at int, hint string) {
	if anchor := anchorError.FindStringSubmatch(message); anchor != nil {
		at = max(0, bytes.Index(line, []byte("*"+anchor[1])))
		return at, "define it earlier in this file with &" + anchor[1] + ", or put the value in quotes"
	}
	for _, h := range syntaxHints {
		if where := h.pattern.Compiled().FindSubmatchIndex(line); where != nil {
			return max(where[2], where[len(where)-2]), h.hint
		}
	}
	indent := len(line) - len(bytes.TrimLeft(line, " "))
	return indent, "check the indentation, quotes and brackets here and on the line before"
}

// firstBadLine finds the shortest beginning of the file that has the same error. yaml.v3 often names the line where
// the enclosing block began, which can be hundreds of lines earlier.
func (f *file) firstBadLine(reported int, message string) int {
	high := len(f.lineStarts)
	low := min(reported, high)
	for low < high {
		middle := (low + high) / 2
		var err error
		for decoder := yaml.NewDecoder(bytes.NewReader(f.text[:f.lineStarts[middle]])); err == nil; {
			err = decoder.Decode(new(yaml.Node))
		}
		if strings.HasSuffix(err.Error(), message) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}
