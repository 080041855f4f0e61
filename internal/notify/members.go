package notify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
)

// PageHeadline is [Headline] for a notification, whose page other services may share.
func PageHeadline(n alerting.Notification) string {
	const shown = 3
	i := n.Incident
	troubled := servicesOf(n.Members, func(m alerting.Member) bool { return !hasRecovered(m) })
	present := servicesOf(n.Members, isPresent)
	switch {
	case len(n.Members) == 0, i.Superseded:
		return Headline(i)
	case i.Resolved() && len(troubled) > 0:
		// There is no duration, since the incident's own says nothing of the members'.
		return fmt.Sprintf("Resolved: %s; no recovery seen yet for %s", i.Resolution, humanize.List(troubled, shown))
	case i.Resolved():
		return fmt.Sprintf("Resolved: %s; also recovered: %s", i.Resolution, humanize.List(servicesOf(n.Members, hasRecovered), shown))
	case len(present) == 0, i.Verdict.Severity() != alerting.Critical:
		return Headline(i)
	}
	var shared []string
	for _, m := range n.Members {
		if isPresent(m) && !slices.Contains(shared, m.Shared) {
			shared = append(shared, m.Shared)
		}
	}
	headline := fmt.Sprintf("%d services began to fail together (%s): %s",
		len(present)+1, humanize.List(shared, 2), humanize.List(append([]string{i.Service}, present...), shown))
	if i.Refusal != "" {
		headline = "It may be only probe: " + headline
	}
	down := servicesOf(n.Members, func(m alerting.Member) bool { return isPresent(m) && m.Verdict == alerting.Down })
	if i.Verdict == alerting.Down {
		down = slices.Insert(down, 0, i.Service)
	}
	if len(down) > 0 {
		headline += "; down: " + humanize.List(down, shown)
	}
	if i.Recurrences > 0 {
		headline += fmt.Sprintf(" (the outage recurs: episode %d)", i.Recurrences+1)
	}
	return headline
}

// PageStory is [Story] for a notification, after the lines of [Members].
func PageStory(n alerting.Notification, room int) string {
	return strings.Join(append(Members(n, room), Story(n.Incident)), "\n")
}

// Members returns lines that say where the services on a page stand. A list of names is cut at about room bytes.
func Members(n alerting.Notification, room int) []string {
	if len(n.Members) == 0 {
		return nil
	}
	var lines []string
	add := func(label string, names []string) {
		if len(names) > 0 {
			lines = append(lines, label+": "+listWithin(names, room)+".")
		}
	}
	unconfirmed := 0
	var affected []string
	for _, m := range n.Members {
		unconfirmed += m.Unconfirmed
		affected = append(affected, m.Affected...)
	}
	if unconfirmed > 0 {
		count := humanize.Count(unconfirmed, "unconfirmed dry run")
		if atLeast(n.Incident) != "" {
			count = "At least " + count
		}
		add(count+" of other services may have written; look for writes in",
			servicesOf(n.Members, func(m alerting.Member) bool { return m.Unconfirmed > 0 }))
	}
	add("Also on this page", servicesOf(n.Members, isPresent))
	add("Not on the status page until their own incidents are published",
		servicesOf(n.Members, func(m alerting.Member) bool { return m.Withheld }))
	add("Recovered", servicesOf(n.Members, hasRecovered))
	add("No longer on this page, and not seen to recover",
		servicesOf(n.Members, func(m alerting.Member) bool { return m.Left && !hasRecovered(m) }))
	affected = slices.DeleteFunc(affected, func(service string) bool { return service == n.Incident.Service })
	add("Also affected, through those", slices.Compact(slices.Sorted(slices.Values(affected))))
	if !n.Incident.Resolved() {
		lines = append(lines, "Each has its own incident. This one is for "+n.Incident.Title+".")
	}
	return lines
}

func hasRecovered(m alerting.Member) bool { return m.Verdict == alerting.Healthy }
func isPresent(m alerting.Member) bool    { return !m.Left && !hasRecovered(m) }

func servicesOf(members []alerting.Member, chosen func(alerting.Member) bool) (names []string) {
	for _, m := range members {
		if chosen(m) {
			names = append(names, m.Service)
		}
	}
	return names
}

// listWithin names as many as fit, and counts the rest.
func listWithin(names []string, room int) string {
	shown := 0
	for ; shown < len(names) && room > len(names[shown]); shown++ {
		room -= len(names[shown]) + len(", ")
	}
	return humanize.List(names, max(shown, 1))
}
