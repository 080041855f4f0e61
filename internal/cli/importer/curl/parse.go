package curl

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/probe/probe/internal/lazyregexp"
)

// mistakes are the ways in which pasted text is not quite bash. The parser reads a copy in which they are masked by bash
// of the same length. Words are then cut from the original by their offsets, so a mask never changes quoted text.
// A mask gives the first, the middle and the last bytes of each group of its pattern. A comma stands for any character.
var mistakes = []struct {
	pattern *lazyregexp.Regexp
	mask    string
}{
	{lazyregexp.New(`([\x00\x{FFFD}]+)`), ",,,"},                               // bytes that the parser drops or refuses
	{lazyregexp.New(`(\x{a0})`), "   "},                                        // a no-break space from a web page
	{lazyregexp.New(`(?m)^[ \t]*((?:PS[^>'"\n]*)?>) *curl(?:\.exe)? `), "   "}, // a prompt that looks like a redirection
	{lazyregexp.New("[^\\\\](\\\\[ \t]+)\n|[ \t](`[ \t]*)\n"), `  \`},          // blanks after \, or PowerShell's backtick
	{lazyregexp.New(`(?m)\\\n[ \t]*\w*|^([ \t]*)\w+([ \t]*)$`), "\n\n\n"},      // blanks around the EOF of a here-document
	{lazyregexp.New(`=[^\s&]*(&)[\w.%\[\]-]+\b`), ",,,"},                       // a query without quotes
	{lazyregexp.New(`(\$)\[`), ",,,"},                                          // JSONPath, which looks like arithmetic
	{lazyregexp.New(`\$(\{\{[^{}'"\n]*\}\}|\{\w*[. ][^{}'"\n$]*\})`), "(,)"},   // a template such as ${{ secrets.TOKEN }}
}

func maskMistakes(text string) []byte {
	masked := []byte(text)
	for _, mistake := range mistakes {
		for _, match := range mistake.pattern.Compiled().FindAllSubmatchIndex(masked, -1) {
			for group := range slices.Chunk(match[2:], 2) {
				start := group[0]
				end := group[1]
				if start < end {
					copy(masked[start:end], mistake.mask[:1]+strings.Repeat(mistake.mask[1:2], end-start))
					masked[end-1] = mistake.mask[2]
				}
			}
		}
	}
	return masked
}

var opener = lazyregexp.New("^(?:\\$?['\"]|`|\\$[({])")

// parse masks each character at which the parser stops, as in prose or pasted output, and starts again. The parser's own
// message is not passed on, since it may quote a secret.
func parse(text string) (*syntax.File, error) {
	const mostParsed = 2 * Largest // bytes, over all attempts
	masked := maskMistakes(text)
	for parsed := len(text); ; parsed += len(text) {
		file, err := syntax.NewParser().Parse(bytes.NewReader(masked), "")
		if err == nil {
			return file, nil
		}
		invalid, _ := errors.AsType[syntax.ParseError](err)
		otherShell, _ := errors.AsType[syntax.LangError](err)
		at := min(offset(cmp.Or(invalid.Pos, otherShell.Pos)), len(text)-1)
		line := 1 + strings.Count(text[:at], "\n")
		if opening := opener.FindString(text[at:]); opening != "" && invalid.Incomplete {
			if strings.ContainsAny(opening, `'"`) {
				opening = "quote"
			}
			return nil, fmt.Errorf("a %s that opens on line %d is never closed; copy the whole command", opening, line)
		}
		if parsed >= mostParsed || !maskObstacle(masked[at:]) {
			return nil, fmt.Errorf("line %d cannot be read as bash; check its quotes, and remove all but the curl commands", line)
		}
	}
}

// obstacle finds an operator, or else the character at which the parser stopped. For name(…) and name[…] the parser
// points at the name, so once that is masked, it finds the bracket.
var obstacle = lazyregexp.New(`^(?:([;&|<>])|[!-+\--~]|.*?[()[])`)

// maskObstacle reports false if there is nothing left to try.
func maskObstacle(rest []byte) bool {
	found := obstacle.Compiled().FindSubmatch(rest)
	switch {
	case found == nil:
		return false
	case found[1] != nil:
		rest[0] = ' '
	default:
		rest[len(found[0])-1] = ','
	}
	return true
}

func offset(at syntax.Pos) int { return int(at.Offset()) }
