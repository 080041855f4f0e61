// Package curl writes a curl command for a POSIX shell, with a variable in the place of each secret.
package curl

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// longest bounds a command. One that was cut would send something else, so a longer one is not given at all.
const longest = 8 << 10

// Command is a command that is being written.
type Command struct {
	variables
	lines []string
	// isImpossible says that something cannot be written as an argument.
	isImpossible bool
}

// Word is an argument, or a part of one, whose secrets have become variables.
type Word string

// Add adds a line with an option, and its argument if it has one.
func (c *Command) Add(option string, argument ...Word) {
	for _, word := range argument {
		option += " " + c.quote(word)
	}
	c.lines = append(c.lines, option)
}

// String is empty if the command cannot be written, or is too long.
func (c *Command) String() string {
	text := "curl " + strings.Join(c.lines, " \\\n  ")
	if c.isImpossible || len(text) > longest {
		return ""
	}
	return text
}

// quote writes a variable so that the shell refuses the command if it is not set: an empty password can lock an account.
func (c *Command) quote(word Word) string {
	var quoted strings.Builder
	for rest := string(word); rest != ""; {
		before, after, hasVariable := strings.Cut(rest, variableStart)
		quoted.WriteString(quoteText(before))
		if !hasVariable {
			break
		}
		var number string
		number, rest, _ = strings.Cut(after, variableEnd)
		quoted.WriteString(`"${` + c.nameOf(number, before) + `:?}"`)
	}
	if word == "" {
		return "''"
	}
	return quoted.String()
}

// quoteText leaves to printf what a terminal would act on, or what would not survive being copied from a page.
func quoteText(text string) string {
	var quoted strings.Builder
	for text != "" {
		plain := text[:lengthWhile(text, true)]
		text = text[len(plain):]
		odd := text[:lengthWhile(text, false)]
		text = text[len(odd):]
		if plain != "" {
			quoted.WriteString("'" + strings.ReplaceAll(plain, "'", `'\''`) + "'")
		}
		if odd == "" {
			continue
		}
		quoted.WriteString(`"$(printf '`)
		for _, b := range []byte(odd) {
			fmt.Fprintf(&quoted, `\%03o`, b)
		}
		quoted.WriteString(`')"`)
	}
	return quoted.String()
}

// lengthWhile measures the start of text that is plain, or is not. A line feed is plain, since $(…) would drop it.
func lengthWhile(text string, plain bool) int {
	end := strings.IndexFunc(text, func(r rune) bool { return (r == '\n' || unicode.IsPrint(r) && r != utf8.RuneError) != plain })
	if end < 0 {
		return len(text)
	}
	return end
}
