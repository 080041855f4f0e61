package check

import (
	"fmt"
	"slices"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

func isStopped(j config.Journey, step string) bool {
	return j.Journey != nil && slices.ContainsFunc(j.Plan(), func(s checks.PlannedStep) bool { return s.Stop && s.Name == step })
}

// tracePage shows what a browser step has seen. page is nil for any other step.
func tracePage(out *terminal.Printer, page *checks.Page) {
	if page == nil {
		return
	}
	if page.LCP > 0 {
		out.Line("      " + out.Paint(terminal.Dim, fmt.Sprintf("LCP %s, CLS %.2f", humanize.Duration(page.LCP), page.CLS)))
	}
	for _, line := range slices.Concat(page.Errors, page.Failed) {
		out.Line("      " + out.Paint(terminal.Yellow, "!") + " " + line)
	}
	allowing := map[string][]string{}
	for _, b := range page.Blocked {
		out.Line("      " + out.Paint(terminal.Yellow, "blocked") + " " + b.Request + ": " + b.Reason)
		if !slices.Contains(allowing[b.Key], b.Allow) {
			allowing[b.Key] = append(allowing[b.Key], b.Allow)
		}
	}
	suggest := func(key, advice string) {
		if len(allowing[key]) == 0 {
			return
		}
		out.Line("      "+advice, "        "+key+":")
		for _, item := range allowing[key] {
			out.Line("          - " + item)
		}
	}
	suggest("allow_origins", "If the page needs one of these origins, add it to the journey:")
	suggest("requests", "If the page needs one of these, add it under browser. To have it sent, replace stop with a declaration:")
}
