package browserstep

import (
	"slices"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/pageproxy"
	"github.com/probe/probe/checks/internal/report"
)

// noteStarvation tells the run how long the browser has waited for a CPU. That excuses no failure for which the page
// itself shows a reason, or a busy machine would hide a broken shop.
func (v *Visit) noteStarvation(condition chromium.Condition, page *report.Page) {
	waited := min(v.waited, v.took)
	v.run.BrowserWaited += waited
	// A script that never ends looks the same as one that gets next to no CPU.
	spins := condition == chromium.Busy && waited < v.took*9/10
	if v.outcome.err != nil && (spins || v.showsReason(page)) {
		v.run.BrowserWaited = 0
	}
}

// showsReason leaves out the errors that passing runs have too, since nearly every real page has some.
func (v *Visit) showsReason(page *report.Page) bool {
	return len(v.session.unusual(slices.Concat(page.Errors, page.Failed))) > 0 || slices.ContainsFunc(v.log, isUnanswered)
}

func isUnanswered(e pageproxy.Entry) bool { return !e.IsOver && !e.IsStopped && e.Status == 0 }
