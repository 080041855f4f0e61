package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

// answerChapters has a chapter for each answer that says something new. Headers and bodies are given only inFull.
func answerChapters(runs []apijson.Run, inFull bool) []chapter {
	var all []chapter
	for _, run := range apijson.WithoutRepeats(runs) {
		if run.Browser != nil {
			all = append(all, browserChapter(run))
		}
		for _, step := range run.Answered() {
			lines := gist(step)
			if inFull {
				for _, name := range slices.Sorted(maps.Keys(run.Vars)) {
					lines = append(lines, "With vars."+name+" = "+run.Vars[name])
				}
				lines = append(lines, answerLines("This run", step.Answer, true)...)
			}
			if inFull && step.LastPass != nil && !apijson.IsEmpty(step.Answer) {
				lines = append(lines, answerLines("Last pass, "+notify.Clock(step.LastPass.At), &step.LastPass.Answer, false)...)
				if at := step.LastPass.BodyAt; !at.IsZero() {
					lines = append(lines, "  (this body is from an earlier pass, at "+notify.Clock(at)+")")
				}
			}
			when := fmt.Sprintf("run %d, %s", run.ID, notify.Clock(run.StartedAt))
			title := fmt.Sprintf("What came back for %s, %s (%s)", run.Journey, humanize.Step(step.Name), when)
			all = append(all, chapter{title: title, lines: lines, command: pastable(step.Curl)})
		}
	}
	return all
}

// pastable returns a command only if printing it is harmless. With a character replaced, it would send another request.
func pastable(command string) string {
	bare := strings.NewReplacer("\n", "", "\t", "").Replace(command)
	if humanize.Printable(bare) != bare {
		return "# The command has characters that cannot be printed. See probe explain --format json."
	}
	return command
}

// gist is the server's own words, and what has changed.
func gist(step apijson.Step) []string {
	const changesShown = 8
	var lines []string
	if words := terminal.OwnWords(step.Answer); words != "" {
		lines = append(lines, words)
	}
	for _, change := range step.Difference[:min(len(step.Difference), changesShown)] {
		lines = append(lines, "Changed: "+change.Text)
	}
	if more := len(step.Difference) - changesShown; more > 0 {
		lines = append(lines, "And "+humanize.Count(more, "more change"))
	}
	return lines
}

func answerLines(title string, a *checks.Answer, withHeaders bool) []string {
	const (
		longestLine = 200
		longestBody = 1000
		bodyLines   = 12
	)
	head := title + ": "
	if a.Status != 0 {
		head += fmt.Sprint(a.Status, " from ")
	} else if apijson.IsEmpty(a) {
		head += "nothing from "
	}
	head += a.URL
	if a.Address != "" {
		head += " at " + a.Address
	}
	lines := []string{head}
	if a.Certificate != "" {
		lines = append(lines, "  certificate: "+a.Certificate)
	}
	if withHeaders {
		for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
			lines = append(lines, "  "+humanize.Cut(name+": "+a.Headers[name], longestLine))
		}
	}
	body := strings.TrimSpace(a.Body)
	if body == "" {
		return lines
	}
	shown := strings.Split(humanize.Cut(body, longestBody), "\n")
	shown = shown[:min(len(shown), bodyLines)]
	for _, line := range shown {
		lines = append(lines, "  | "+line)
	}
	if a.Cut || strings.Join(shown, "\n") != body {
		lines = append(lines, "  (the start of "+humanize.Count(a.Size, "byte")+")")
	}
	return lines
}
