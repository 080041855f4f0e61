package curl

import (
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// windowsPrompt is that of cmd, or of PowerShell.
const windowsPrompt = `(?:[A-Za-z]:\\|PS\b)[^>'"\n]*> ?`

var (
	// prompt leaves out a lone #, which more often starts a comment.
	prompt = lazyregexp.New(`(?m)^(?:` + strings.Join([]string{
		`[^'"\n$#]*\$ `, // $, bash-5.1$ or (venv) me@box:~$
		`.*?\w@[\w.-]+(?:[: ][^'"\n$#%>]*)?[$#%>] `, // the same for root, zsh or fish, or after output that lacks its line break
		`(?:[~/]\S* ?|\w*sh-[\d.]+)# `,              // root in a container
		`(?:[%❯]|➜ +\S+(?: git:\(\S*\)(?: ✗)?)?) `,  // zsh and its themes
		windowsPrompt,
	}, "|") + `)`)
	// morePrompt is what a shell shows in front of a command's further lines.
	morePrompt = lazyregexp.New(`^(?:>|>>|quote>|dquote>|heredoc>|pipe>|pipe heredoc>)(?: |$)`)

	// typedCommand reaches to the first line break that is neither quoted nor continued.
	typedCommand = lazyregexp.New(`^(?s:\$'(?:\\.|[^'\\])*'|'[^']*'|"(?:\\.|[^"\\])*"|(?:[\\|` + "`" + `]|&&)[ \t]*\n|\\.|[^\n])*`)
	curlCall     = lazyregexp.New(`\bcurl(?:\.exe)?[ \t\x{a0}]+(?:[-'"$\\]|[\w-]+[:./])`)
	// notOutput finds a command that has no prompt, or a line of one that has lost its backslash.
	notOutput = lazyregexp.New(`(?m)^[ \t]*(?:curl(?:\.exe)? |--?[A-Za-z])`)
)

// isTerminal reports whether the first curl command follows a prompt. If not, what looks like a prompt may be in a body.
func isTerminal(text string) bool {
	call := curlCall.FindStringIndex(text)
	if call == nil {
		return false
	}
	lineStart := strings.LastIndex(text[:call[0]], "\n") + 1
	return prompt.MatchString(text[lineStart:call[0]])
}

// typedText reduces a copy of a terminal to what was typed into it. Every line keeps its number.
func typedText(text string, notes *draft.Notes) string {
	var typed strings.Builder
	unfinished := false
	for {
		at := prompt.FindStringIndex(text)
		if at == nil {
			at = []int{len(text), len(text)}
		}
		output := text[:at[0]]
		switch {
		case unfinished:
			typed.WriteString(withoutMorePrompts(output))
		case strings.TrimSpace(output) == "", notOutput.MatchString(output):
			typed.WriteString(output)
		default:
			typed.WriteString(strings.Repeat("\n", strings.Count(output, "\n")))
			notes.Notef("lines without a prompt are taken for output, and left out")
		}
		text = text[at[1]:]
		if text == "" {
			return typed.String()
		}
		command := typedCommand.FindString(text)
		typed.WriteString(withoutMorePrompts(command))
		text = text[len(command):]
		// A here-document, or the rest of a $(…), is on the lines that follow.
		unfinished = strings.Contains(command, "<<") || strings.Count(command, "(") > strings.Count(command, ")")
	}
}

// withoutMorePrompts leaves the first line alone, and stops at the first one that has no such prompt.
func withoutMorePrompts(text string) string {
	lines := strings.Split(text, "\n")
	for i := 1; i < len(lines) && morePrompt.MatchString(lines[i]); i++ {
		lines[i] = morePrompt.ReplaceAllString(lines[i], "")
	}
	return strings.Join(lines, "\n")
}
