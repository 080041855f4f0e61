package diagnosis

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/difference"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/secret"
)

// This file has what the rules that read answers share.

// answerOf returns the answer of the step at fault. It is empty if there is none.
func answerOf(r checks.Result) *checks.Answer {
	step := culprit(r)
	if step.Answer == nil {
		return &checks.Answer{Status: step.Status}
	}
	return step.Answer
}

// passOf returns the answer to compare with, or nil. A token server's answer cannot be compared with the step's.
func passOf(r checks.Result) *checks.PassingAnswer {
	if step := culprit(r); step.Answer != nil && classOf(r) != checks.ClassAuth {
		return step.LastPass
	}
	return nil
}

// hasErrorStatus reports whether a run failed on a status of 400 or more. A step may also expect such a status.
func hasErrorStatus(r checks.Result) bool {
	return answerOf(r).Status >= 400 && (classOf(r) == checks.ClassStatus || classOf(r) == checks.ClassAuth)
}

// failedOnContent reports whether a run got the status that it wanted, and failed on what came with it.
func failedOnContent(r checks.Result) bool {
	return slices.Contains([]checks.Class{checks.ClassExpect, checks.ClassBody, checks.ClassCapture}, classOf(r))
}

// isAboutTime reports a run whose trouble is that it took too long, whether for probe or for a proxy.
func isAboutTime(r checks.Result) bool {
	return r.Failure == nil || classOf(r) == checks.ClassTimeout || failedOnDuration(r) ||
		slices.Contains([]int{http.StatusRequestTimeout, http.StatusGatewayTimeout, cloudflareTimeout}, culprit(r).Status)
}

const cloudflareTimeout = 524

func failedOnDuration(r checks.Result) bool {
	return r.Failure != nil && strings.HasPrefix(r.Failure.Message, "duration ")
}

// latestBad returns the bad runs whose answers are read. Reading is costly, and older ones would add little.
func (f Facts) latestBad() []checks.Result {
	const latest = 10
	return f.Bad[max(0, len(f.Bad)-latest):]
}

// commonest reads each of the latest bad runs, and returns what most of them say. The newest wins a tie.
// It is a cause only if a third of the runs give a cause of its kind, though their words may differ.
func (f Facts) commonest(read func(checks.Result) []statement) []statement {
	runs := f.latestBad()
	var all []statement
	causesOf := map[string]int{}
	lastSaid := map[statement]time.Time{}
	for _, r := range runs {
		for _, s := range read(r) {
			all = append(all, s)
			lastSaid[s.alike()] = r.StartedAt
			if s.isCause() {
				causesOf[s.code]++
			}
		}
	}
	isBorneOut := func(s statement) bool { return s.isCause() && 3*causesOf[s.code] >= len(runs) }
	if slices.ContainsFunc(all, isBorneOut) {
		all = where(all, isBorneOut)
	}
	best, most := mostFrequent(all)
	if most == 0 {
		return nil
	}
	date := dateIfPast(runs, lastSaid[best.alike()])
	switch {
	case most == len(runs):
	case len(runs) < len(f.Bad):
		best.text += fmt.Sprintf(" (%d of the last %d failures)", most, len(runs))
	default:
		best.text += fmt.Sprintf(" (%d of %d failures)", most, len(runs))
	}
	if !isBorneOut(best) {
		best.kind = description
		best.text = date + best.text
	}
	return []statement{best}
}

// dateIfPast is the start of a statement that was last true of a run long before the latest.
func dateIfPast(runs []checks.Result, lastSaid time.Time) string {
	const long = time.Minute
	if runs[len(runs)-1].StartedAt.Sub(lastSaid) <= long {
		return ""
	}
	return "earlier, last at " + lastSaid.UTC().Format(time.TimeOnly) + " UTC: "
}

// alike is the same for statements that differ only in their figures.
func (s statement) alike() statement {
	return statement{code: s.code, text: difference.WithoutFigures(s.text), kind: s.kind}
}

// mostFrequent takes statements that differ only in their figures for the same.
func mostFrequent(all []statement) (best statement, times int) {
	counts := map[statement]int{}
	for _, s := range all {
		alike := s.alike()
		counts[alike]++
		if counts[alike] >= times {
			best = s
			times = counts[alike]
		}
	}
	return best, times
}

// brief shortens a server's text. It masks first, since half an address would no longer be known for one.
func brief(text string, limit int) string { return humanize.Line(secret.HidePersonal(text), limit) }

func quoted(text string) string {
	const longest = 200
	return "“" + brief(text, longest) + "”"
}

// bareURL leaves out the query, which can hold personal data.
func bareURL(address string) string {
	const longest = 100
	address, _, _ = strings.Cut(address, "?")
	address, _, _ = strings.Cut(address, "#")
	return brief(address, longest)
}
