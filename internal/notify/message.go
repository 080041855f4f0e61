package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
)

// Message is what a person is told of a batch of notifications, in plain text.
type Message struct {
	State State
	Title string
	Lines []string
	Links []Link
}

// State is what a message's colour shows.
type State string

// The states, worst first. An incident is Watching between two episodes, and once another has taken its place.
const (
	Critical State = "critical"
	Warning  State = "warning"
	Watching State = "watching"
	Resolved State = "resolved"
)

// Rank is lower for a worse state.
func (s State) Rank() int { return slices.Index([]State{Critical, Warning, Watching, Resolved}, s) }

// Link is a place to go to from a message.
type Link struct{ Label, URL string }

const openInProbe = "Open in probe"

// StateOf says how urgent an incident is now.
func StateOf(i alerting.Incident) State {
	switch {
	case i.Superseded:
		return Watching
	case i.Resolved():
		return Resolved
	case i.Held():
		return Watching
	case cmp.Or(i.Verdict.Severity(), i.Severity) == alerting.Critical:
		return Critical
	}
	return Warning
}

// Describe tells of one notification in full, or of several with a line each.
func Describe(batch []alerting.Notification, adminURL string) Message {
	const longestMembers = 1000
	if len(batch) > 1 {
		return describeMany(batch, adminURL)
	}
	n := batch[0]
	i := n.Incident
	m := Message{State: StateOf(i), Title: Lead(n), Links: Links(adminURL, i)}
	if i.Resolved() {
		m.Lines = append(m.Lines, "It was: "+i.Title)
	}
	for line := range strings.Lines(PageStory(n, longestMembers)) {
		m.Lines = append(m.Lines, strings.TrimSuffix(line, "\n"))
	}
	m.Lines = append(m.Lines, facts(i))
	return m
}

func facts(i alerting.Incident) string {
	line := "Incident " + i.ID + ", opened " + Clock(i.OpenedAt)
	if i.Resolved() {
		line += ", " + Ended(i) + " " + Clock(i.ResolvedAt)
	}
	if i.AcknowledgedBy != "" {
		line += ", acknowledged by " + i.AcknowledgedBy
	}
	if i.Location != "" {
		line += ", seen from " + i.Location
	}
	return line + "."
}

func describeMany(batch []alerting.Notification, adminURL string) Message {
	m := Message{State: Resolved, Title: DigestTitle(batch)}
	for _, n := range batch {
		i := n.Incident
		if state := StateOf(i); state.Rank() < m.State.Rank() {
			m.State = state
		}
		line := WithUnconfirmed(Headline(i), i)
		if !strings.HasPrefix(line, i.Subject) {
			line = i.Subject + ": " + line // first, so that it survives a cut
		}
		if i.Withheld != "" && !i.Resolved() {
			line += " · customers have not been told"
		}
		m.Lines = append(m.Lines, line+DigestReason(i)+" ("+Clock(n.At)+")")
	}
	if adminURL != "" {
		m.Links = []Link{{openInProbe, adminURL}}
	}
	return m
}

// Lead says what the event means, in one line.
func Lead(n alerting.Notification) string {
	i := n.Incident
	headline := PageHeadline(n)
	switch n.Event {
	case alerting.Escalated:
		return "Worse: " + headline
	case alerting.Changed:
		return "Now: " + headline
	case alerting.Explained:
		return "Why: " + headline
	case alerting.Joined:
		return "Joined by more: " + headline
	case alerting.Reminder:
		return fmt.Sprintf("Still open after %s: %s", humanize.Duration(n.At.Sub(i.Since)), headline)
	case alerting.Acknowledged:
		return fmt.Sprintf("Acknowledged by %s: %s", i.AcknowledgedBy, headline)
	default:
		return headline
	}
}

// Links lists the places that an incident leads to, its own page first.
func Links(adminURL string, i alerting.Incident) []Link {
	return slices.DeleteFunc([]Link{
		{openInProbe, IncidentURL(adminURL, i)},
		{"Screenshot", ScreenshotURL(adminURL, i)},
		{"Runbook", i.Runbook},
		{"Dashboard", i.Dashboard},
		{"Trace", cmp.Or(i.Evidence, &alerting.Evidence{}).TraceURL},
		{"Earlier incident", EarlierURL(adminURL, i)},
	}, func(link Link) bool { return link.URL == "" })
}

var digestVerbs = map[alerting.Event]string{
	alerting.Opened:       "opened",
	alerting.Escalated:    "got worse",
	alerting.Changed:      "changed",
	alerting.Reminder:     "are still open",
	alerting.Acknowledged: "were acknowledged",
	alerting.Explained:    "have a likely cause",
	alerting.Resolved:     "resolved",
}

// DigestTitle sums up several notifications with the same event.
func DigestTitle(batch []alerting.Notification) string {
	verb := digestVerbs[batch[0].Event]
	if slices.ContainsFunc(batch, func(n alerting.Notification) bool { return n.Incident.Superseded }) {
		verb = "were closed or moved"
	}
	title := fmt.Sprintf("%d incidents %s", len(batch), verb)
	if location := batch[0].Incident.Location; location != "" {
		title += ", seen from " + location
	}
	return title
}

// DigestReason follows an incident's headline in a digest. It gives the likely cause, or else the symptom.
func DigestReason(i alerting.Incident) string {
	cause, found := i.Evidence.LikelyCause()
	switch {
	case i.Resolved():
		return ""
	case found:
		return " — " + cause.Text
	case len(i.Journeys) > 0:
		return " — " + Symptom(i.Journeys[0])
	}
	return ""
}
