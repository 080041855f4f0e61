package evidence

import (
	"slices"

	"github.com/probe/probe/checks"
)

// forRules returns what the rules read of a browser's log: its first request, and its troubles that are not the usual ones.
func forRules(log *checks.BrowserLog) *checks.BrowserLog {
	if log == nil || len(log.Events) == 0 {
		return nil
	}
	isOfNoUse := func(e checks.PageEvent) bool { return !e.IsTrouble() || e.Compared == "usual" }
	rest := slices.DeleteFunc(slices.Clone(log.Events[1:]), isOfNoUse)
	return &checks.BrowserLog{Events: slices.Concat(log.Events[:1], rest), HasPass: log.HasPass}
}
