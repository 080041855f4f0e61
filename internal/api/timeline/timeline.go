// Package timeline puts what happened in an incident in order, and writes it as Markdown for internal use.
package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

// Of returns an incident's own entries with its first sign, its deploys and any others, oldest first.
func Of(i apijson.IncidentInFull, others ...alerting.Entry) []alerting.Entry {
	var entries []alerting.Entry
	for _, deploy := range i.Deploys {
		entry := apijson.DeployEntry(deploy)
		entry.Text = "deploy: " + entry.Text
		entries = append(entries, entry)
	}
	if i.Since.Before(i.OpenedAt) {
		entries = append(entries, alerting.Entry{At: i.Since, Text: "the first sign of trouble"})
	}
	entries = slices.Concat(entries, i.Timeline, others)
	slices.SortStableFunc(entries, func(a, b alerting.Entry) int { return a.At.Compare(b.At) })
	return entries
}

// notifications has an entry for each first notification that was delivered, and for any that was given up.
func notifications(i apijson.IncidentInFull) []alerting.Entry {
	var entries []alerting.Entry
	for _, d := range i.Deliveries {
		switch {
		case d.EndedAt == nil:
		case d.Error != "":
			entries = append(entries, alerting.Entry{At: *d.EndedAt, Text: fmt.Sprintf("could not notify %s: %s", d.Notifier, d.Error)})
		case d.Event == alerting.Opened && d.Attempts > 1:
			text := fmt.Sprintf("notified %s, after %s", d.Notifier, humanize.Count(d.Attempts-1, "failed attempt"))
			entries = append(entries, alerting.Entry{At: *d.EndedAt, Text: text})
		case d.Event == alerting.Opened:
			entries = append(entries, alerting.Entry{At: *d.EndedAt, Text: "notified " + d.Notifier})
		}
	}
	return entries
}

// Summary says in a sentence how bad an incident was, and how long.
func Summary(i apijson.IncidentInFull) string {
	state := "still open"
	if i.ResolvedAt != nil {
		state = "resolved after " + humanize.Duration(i.ResolvedAt.Sub(i.Since))
	}
	return fmt.Sprintf("Incident %s: %s, began %s, %s.", i.ID, i.Severity, notify.Clock(i.Since), state)
}

// Where says what the locations last said, and by which quorum. It is plain text, and empty without locations.
func Where(i apijson.Incident) string {
	if len(i.Locations) == 0 {
		return ""
	}
	lead := "Now "
	if i.ResolvedAt != nil {
		lead = "At its end, "
	}
	return lead + notify.DescribeLocations(i.Locations) + ". " + notify.Quorum(i.Quorum)
}

// Table writes entries as a Markdown table. Their text stays text.
func Table(entries []alerting.Entry) string {
	var b strings.Builder
	b.WriteString("| Time (UTC) | Event |\n|---|---|\n")
	for _, e := range entries {
		fmt.Fprintf(&b, "| %s | %s |\n", e.At.UTC().Format(time.DateTime), text(e.Text))
	}
	return b.String()
}

const internalNotice = "**Internal: not for customers.** This timeline has private names, and updates that were deleted or hidden.\n\n"

// Markdown writes an incident's title, summary and timeline. others has what the incident does not record itself.
func Markdown(i apijson.IncidentInFull, others []alerting.Entry) string {
	summary := Summary(i)
	if where := Where(i.Incident); where != "" {
		summary += " " + text(where)
	}
	return Titled(i.Title, summary, Of(i, append(notifications(i), others...)...))
}

// Titled writes a warning that it is internal, a heading, a sentence and a table of entries.
func Titled(title, summary string, entries []alerting.Entry) string {
	return internalNotice + fmt.Sprintf("## %s\n\n%s\n\n%s", text(title), summary, Table(entries))
}

func text(plain string) string { return humanize.Markdown(humanize.Printable(plain)) }
