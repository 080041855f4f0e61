package explain

import (
	"fmt"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

// browserChapter has what went wrong on a run's pages, apart from what does so in passing runs too.
func browserChapter(run apijson.Run) chapter {
	const mostShown = 15
	b := run.Browser
	var lines []string
	usual := 0
	add := func(text, compared string) {
		switch compared {
		case "usual":
			usual++
		case "new":
			lines = append(lines, "New: "+text)
		default:
			lines = append(lines, text)
		}
	}
	for _, e := range b.Errors {
		add(e.Text, e.Compared)
	}
	for _, r := range b.With("failed", "waiting", "blocked") {
		text := r.Method + " " + r.URL + " " + r.Text
		if r.Allow != "" {
			text += "; if the page needs it, add " + r.Allow
		}
		add(text, r.Compared)
	}
	if more := len(lines) - mostShown; more > 0 {
		lines = append(lines[:mostShown], fmt.Sprintf("And %d more", more))
	}
	if usual > 0 {
		lines = append(lines, "Left out: "+humanize.Count(usual, "error")+" that passing runs have too")
	}
	if b.Screenshot != "" {
		lines = append(lines, fmt.Sprintf("The screenshot and the waterfall are on probe's page /run?id=%d", run.ID))
	} else if b.NoScreenshot != "" {
		lines = append(lines, "There is no screenshot: "+b.NoScreenshot)
	}
	title := fmt.Sprintf("In the browser of %s (run %d, %s)", run.Journey, run.ID, notify.Clock(run.StartedAt))
	return chapter{title: title, lines: lines}
}
