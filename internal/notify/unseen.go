package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/record"
)

// Unseen picks what customers are being told that probe does not see: incidents that were posted or reopened, and states
// that were set by hand. Unless service is "", it picks only those that name it.
func Unseen(entries []record.Entry, service string, now time.Time) []apijson.Entry {
	var unseen []apijson.Entry
	for _, e := range entries {
		isTold := e.IsOngoing() && !e.IsDetecting() || e.Kind == record.Override && e.End.After(now)
		namesIt := slices.ContainsFunc(e.Components, func(c record.Component) bool { return c.Service == service })
		if isTold && e.IsShown() && (service == "" || namesIt) {
			unseen = append(unseen, apijson.FromEntry(e))
		}
	}
	return unseen
}

// UnseenLine says what an entry from [Unseen] tells customers, and how that came about.
func UnseenLine(e apijson.Entry) string {
	const shown = 3
	where := "the whole page"
	if len(e.Components) > 0 {
		where = humanize.List(apijson.Each(e.Components, func(c apijson.EntryComponent) string { return c.Name }), shown)
	}
	if e.Kind == record.Override {
		return fmt.Sprintf("%s: %s, set by hand", where, strings.ReplaceAll(e.State, "_", " "))
	}
	how := "still open, though probe's own incident has ended"
	if e.Kind == record.Posted {
		how = "posted by hand"
	}
	return fmt.Sprintf("“%s” (%s; %s), %s", e.IsolatedTitle(), where, apijson.ImpactInWords(e.Impact), how)
}
