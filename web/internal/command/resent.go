package command

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/record"
)

// A restart forgets the keys of requests, and is also what makes people send one again. So what goes to customers is
// recognised by its content too, for as long as resendWindow.
const resendWindow = 10 * time.Minute

// endsWith reports whether an entry's latest update is the given one, and the actor has only just added it.
func endsWith(entry record.Entry, update record.Update, actor string) bool {
	latest := entry.Latest()
	return latest.By == actor && latest.Stage == update.Stage && latest.Body == update.Body && time.Since(latest.At) < resendWindow
}

// justPosted finds the incident of which a draft is a copy.
func justPosted(kept *record.Record, draft record.Entry, actor string) (record.Entry, bool) {
	for _, entry := range kept.Entries() {
		isSame := entry.Title == draft.Title && entry.Impact == draft.Impact && slices.Equal(entry.Components, draft.Components)
		if entry.Kind == record.Posted && entry.IsShown() && isSame && endsWith(entry, draft.Updates[0], actor) {
			return entry, true
		}
	}
	return record.Entry{}, false
}
