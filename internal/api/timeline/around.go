package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/record"
)

// Actions has an entry for each action that bears on an incident, and that the incident does not note itself.
// published has the incident's entries on the status page.
func Actions(i alerting.Incident, published []record.Entry, actions []alerting.Action) []alerting.Entry {
	var entries []alerting.Entry
	for _, a := range actions {
		isDuring := !a.At.Before(i.Since) && (!i.Resolved() || !a.At.After(i.ResolvedAt))
		isOfJourney := slices.ContainsFunc(i.Journeys, func(t alerting.Trouble) bool {
			return t.Journey == a.Subject || strings.HasPrefix(t.Journey, a.Subject+" (") // one of a matrix
		})
		isOfEntry := slices.ContainsFunc(published, func(e record.Entry) bool { return e.ID == a.Subject })
		isCovered := slices.Contains([]string{i.Service, i.Subject, alerting.AllServices}, a.Name) && i.Kind != alerting.Safety
		var text string
		switch {
		case a.What == "pause" && isDuring && isOfJourney:
			text = "paused " + a.Subject
		case a.What == "resume" && isDuring && isOfJourney:
			text = "resumed " + a.Subject
		case a.What == "unsilence" && isDuring && isCovered && a.Name != "":
			text = "ended a silence"
		case a.What == "hide" && isOfEntry:
			text = "hid the incident from customers"
		case a.What == "unhide" && isOfEntry:
			text = "showed the incident to customers again"
		default:
			continue
		}
		if !a.Until.IsZero() {
			text += " for " + humanize.Duration(a.Until.Sub(a.At).Round(time.Second))
		}
		if a.Reason != "" {
			text += ": " + a.Reason
		}
		entries = append(entries, alerting.Entry{At: a.At, Text: a.By + " " + text})
	}
	return entries
}

// Obstacles says when one of an incident's notifiers began to fail, and when that ended. own has incidents about probe itself.
func Obstacles(i alerting.Incident, deliveries []alerting.Receipt, own []alerting.Incident) []alerting.Entry {
	var entries []alerting.Entry
	for _, fault := range own {
		heldUp := func(r alerting.Receipt) bool {
			return r.Destination == fault.Except && (r.At.IsZero() || r.At.After(fault.Since))
		}
		endedBefore := fault.Resolved() && fault.ResolvedAt.Before(i.OpenedAt)
		if endedBefore || fault.Since.After(cmp.Or(i.ResolvedAt, time.Now())) || !slices.ContainsFunc(deliveries, heldUp) {
			continue
		}
		entries = append(entries, alerting.Entry{At: fault.Since, Text: "alerts stopped reaching " + fault.Except})
		if fault.Resolved() {
			entries = append(entries, alerting.Entry{At: fault.ResolvedAt, Text: fault.Resolution})
		}
	}
	return entries
}

// FirstTold is when an outage came onto the status page. The page itself dates it at the first failure, which is earlier.
func FirstTold(i alerting.Incident, entry record.Entry) time.Time {
	at := entry.Updates[0].At
	for _, episode := range i.AllEpisodes() {
		source := func(s record.Source) bool { return s.Incident == i.ID && s.Episode == episode.Number }
		if slices.IndexFunc(entry.Sources, source) != 0 {
			continue
		}
		if episode.OpenedAt.After(at) {
			at = episode.OpenedAt
		}
		if released, wasWithheld := releasedAt(i, episode); wasWithheld {
			at = released
		}
	}
	return at
}

// releasedAt finds the note of when an episode that was withheld from customers was published after all.
func releasedAt(i alerting.Incident, episode alerting.Episode) (at time.Time, found bool) {
	for _, e := range i.Timeline {
		isLater := func(other alerting.Episode) bool {
			return other.Number > episode.Number && !e.At.Before(other.OpenedAt)
		}
		isRelease := strings.HasPrefix(e.Text, "published to customers by ") || e.Text == "the status page no longer waits"
		if isRelease && !e.At.Before(episode.OpenedAt) && !slices.ContainsFunc(i.Episodes, isLater) {
			return e.At, true
		}
	}
	return at, false
}
