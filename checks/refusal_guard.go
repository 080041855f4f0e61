package checks

import (
	"slices"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/formats/pagetrouble"
)

// lacksBlockedRequest reports a page that may have failed only because probe blocked a request which is new. A release may
// add a tracker as it breaks a script, so any other trouble must be one that follows from the block.
func lacksBlockedRequest(result *Result) bool {
	class := result.Failure.Class
	if result.Browser == nil || class != ClassExpect && class != ClassGuard || result.Steps[len(result.Steps)-1].Page == nil {
		return false
	}
	suspects := slices.DeleteFunc(slices.Clone(result.Browser.Events), func(e PageEvent) bool { return !e.isSuspect() })
	blocked := slices.IndexFunc(suspects, func(e PageEvent) bool {
		return e.Kind == report.Blocked && e.Compared == "new" && !pagetrouble.IsReport(e.Method, e.URL)
	})
	if blocked < 0 || slices.ContainsFunc(suspects, PageEvent.isServersDoing) {
		return false
	}
	threw := slices.IndexFunc(suspects, func(e PageEvent) bool { return e.Kind == report.Threw })
	return threw < 0 || threw > blocked && pagetrouble.LacksSomething(suspects[threw].Text)
}

// isSuspect leaves out the usual noise, and what a page works without.
func (e PageEvent) isSuspect() bool {
	isBrief := e.Kind == report.Waiting && e.Duration < pagetrouble.LongWait
	return e.IsTrouble() && e.Compared != "usual" && !e.IsImage && !pagetrouble.IsFont(e.URL) && !isBrief
}

// isServersDoing includes a page that sends its visitors to another site, such as one for maintenance.
func (e PageEvent) isServersDoing() bool {
	return e.Kind == report.Failed || e.Kind == report.Waiting || e.IsStep && e.Key == "allow_origins"
}
