package diagnosis

import (
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/formats/pagetrouble"
	"github.com/probe/probe/internal/humanize"
)

// This file reads what a browser's page has done. Real pages always have some errors, so only a new one can be a cause.

var pageCodes = []string{"declared_request_failed", "request_failed", "script_error", "blocked_by_probe"}

// pageTroubles names a request that failed, a script that threw, and a request that probe blocked.
func pageTroubles(f Facts) (all []statement) {
	for _, code := range pageCodes {
		all = append(all, f.commonest(func(r checks.Result) []statement {
			return where(troublesOf(r), func(s statement) bool { return s.code == code })
		})...)
	}
	return all
}

// troublesOf has the first trouble of each kind. One at most is a cause.
func troublesOf(r checks.Result) (all []statement) {
	if r.Browser == nil || r.Failure == nil {
		return nil
	}
	suspects := where(r.Browser.Events, isSuspect)
	if culprit(r).Method == "BROWSER" { // the failure names its own page
		suspects = where(suspects, func(e checks.PageEvent) bool { return !e.IsStep })
	}
	cause := -1
	if isWaitingForPage(r) {
		cause = rootAmong(suspects)
	} else if hasErrorStatus(r) {
		cause = slices.IndexFunc(suspects, func(e checks.PageEvent) bool { return e.IsStep })
	}
	for _, code := range pageCodes {
		at := slices.IndexFunc(suspects, func(e checks.PageEvent) bool { return codeOf(e) == code })
		kind := description
		if cause >= 0 && codeOf(suspects[cause]) == code {
			at, kind = cause, finding
		}
		if at >= 0 {
			all = append(all, statement{code: code, kind: kind, text: tellTrouble(r, suspects[at])})
		}
	}
	return all
}

func codeOf(e checks.PageEvent) string {
	switch e.Kind {
	case "threw":
		return "script_error"
	case "blocked":
		return "blocked_by_probe"
	}
	if e.IsStep {
		return "declared_request_failed" // it ranks last, since its answer may say why
	}
	return "request_failed"
}

// isSuspect leaves out the usual noise, and what a page works without.
func isSuspect(e checks.PageEvent) bool {
	isBrief := e.Kind == "waiting" && e.Duration < pagetrouble.LongWait
	return e.IsTrouble() && e.Compared != "usual" && !e.IsImage && !pagetrouble.IsFont(e.URL) && !isBrief
}

// isWaitingForPage is false if the step's own request has failed. The failure says so already, and what an error page
// goes on to do explains nothing.
func isWaitingForPage(r checks.Result) bool {
	hasFailed := func(e checks.PageEvent) bool { return e.IsStep && e.IsTrouble() }
	if slices.ContainsFunc(r.Browser.Events, hasFailed) {
		return false
	}
	return culprit(r).Method == "BROWSER" && classOf(r) != checks.ClassTemplate
}

func isReport(e checks.PageEvent) bool { return pagetrouble.IsReport(e.Method, e.URL) }

// rootAmong returns the new trouble that the others may follow from, or -1. That is the first. But a release may add a
// tracker as it breaks a script, and a broken page reports its errors. So a blocked request is the root only if nothing
// else is new, or if a script then misses something. A blocked report never is.
func rootAmong(suspects []checks.PageEvent) int {
	isNew := func(e checks.PageEvent) bool { return e.Compared == "new" }
	blocked := slices.IndexFunc(suspects, func(e checks.PageEvent) bool { return isNew(e) && e.Kind == "blocked" && !isReport(e) })
	own := slices.IndexFunc(suspects, func(e checks.PageEvent) bool { return isNew(e) && e.Kind != "blocked" })
	if own < 0 || 0 <= blocked && blocked < own && suspects[own].Kind == "threw" && pagetrouble.LacksSomething(suspects[own].Text) {
		return blocked
	}
	return own
}

func tellTrouble(r checks.Result, e checks.PageEvent) string {
	const longest = 200
	request := e.Method + " " + bareURL(withoutOwnOrigin(r, e.URL))
	var text string
	switch e.Kind {
	case "threw":
		text = brief(e.Text, longest)
	case "waiting":
		text = request + " had no answer after " + humanize.Duration(e.Duration)
	case "blocked":
		text = "probe itself blocked " + request
	default:
		text = request + " " + brief(e.Text, longest)
	}
	switch {
	case e.IsStep:
	case e.Compared == "new":
		text += ", which is new since the last pass"
	case r.Browser.HasPass:
		text += ", but only after longer than a pass stays on the page"
	default:
		text += ", but probe has no pass to compare with"
	}
	if e.Kind != "blocked" {
		return text
	}
	if e.Key == "" {
		return text + ": " + strings.TrimPrefix(e.Text, "was blocked: ")
	}
	text += ". If the page needs it, this is probe's doing, and customers may be fine. Add " + apijson.AllowLine(e)
	if strings.HasSuffix(e.Allow, "stop: true}") {
		text += "; to have it sent, replace stop with read_only, dry_run or undone_by"
	}
	return text
}

// withoutOwnOrigin leaves only the path of a request that went where the run's first page is.
func withoutOwnOrigin(r checks.Result, address string) string {
	parts := strings.SplitN(r.Browser.Events[0].URL, "/", 4)
	if rest, isOwn := strings.CutPrefix(address, strings.Join(parts[:min(len(parts), 3)], "/")+"/"); isOwn {
		return "/" + rest
	}
	return address
}
