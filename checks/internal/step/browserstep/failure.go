package browserstep

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/report"
)

// whyFailed says what was sought and what was there instead, and then what else has gone wrong on the page.
func (v *Visit) whyFailed(o outcome, condition chromium.Condition, page *report.Page) error {
	r := v.run
	class, doing := report.Expect, cmp.Or(o.doing, "read the page")
	within := "within the journey's timeout of " + r.Journey.Timeout.String()
	miss, isMiss := errors.AsType[*chromium.Miss](o.err)
	var message string
	switch {
	case condition == chromium.Busy:
		class, message = report.Timeout, fmt.Sprintf("could not %s %s: a script keeps the page from answering", doing, within)
	case errors.Is(o.err, errNeverCame):
		message = fmt.Sprintf("the page did not send %s %s", v.awaited[0], within)
	case errors.Is(o.err, chromium.ErrStillLoading):
		class, message = report.Timeout, fmt.Sprintf("could not %s: the page did not finish loading %s", doing, within)
	case report.IsTimeout(o.err) || isMiss && condition == chromium.Waiting:
		class, message = report.Timeout, fmt.Sprintf("could not %s %s: the page did not answer", doing, within)
	case isMiss:
		message = fmt.Sprintf("could not %s %s: %s", doing, within, miss.Why)
	case errors.Is(o.err, chromium.ErrBadSelector):
		return report.Errorf(report.Template, "could not %s: %v", doing, o.err)
	default:
		message = fmt.Sprintf("could not %s: %v", doing, o.err)
	}
	r.GaveUpPolling = !time.Now().Before(r.Budget.Deadline)
	clues := v.clues(page)
	if isMiss && miss.PageText != "" {
		clues = append(clues, `the page shows "`+r.QuotedSecrets().Quote(miss.PageText, report.LongestValue)+`"`)
	}
	return report.Errorf(class, "%s", strings.Join(append([]string{message}, clues...), "; "))
}

// clues has the first of each kind of thing that could be why the page did not do its part.
func (v *Visit) clues(page *report.Page) (clues []string) {
	add := func(all []string, what string) {
		all = v.session.unusual(all)
		if len(all) == 0 {
			return
		}
		clue := v.run.QuotedSecrets().Quote(all[0], report.LongestValue) + what
		if len(all) > 1 {
			clue += fmt.Sprintf(" (and %d more)", len(all)-1)
		}
		clues = append(clues, clue)
	}
	var waiting, blocked []string
	for _, e := range v.log {
		if isUnanswered(e) {
			waiting = append(waiting, describe(e))
		}
	}
	// One that could write is likelier to matter than another origin's.
	for _, isOwn := range []bool{true, false} {
		for _, b := range page.Blocked {
			if isOwn == (b.Key != "allow_origins") {
				blocked = append(blocked, b.Request)
			}
		}
	}
	add(page.Errors, "")
	add(page.Failed, "")
	add(waiting, " has no answer yet")
	add(blocked, " was blocked")
	return clues
}
