package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
)

// MostJourneys is how many of an incident's journeys a message describes.
const MostJourneys = 5

// Headline is the one line that says where an incident stands.
func Headline(i alerting.Incident) string {
	switch {
	case i.Superseded:
		return "Moved: " + i.Resolution
	case i.Resolved() && i.Recurrences > 0:
		return fmt.Sprintf("Resolved after %s on and off: %s", humanize.Duration(i.ResolvedAt.Sub(i.Since)), i.Resolution)
	case i.Resolved():
		return fmt.Sprintf("Resolved after %s: %s", humanize.Duration(i.ResolvedAt.Sub(i.Since)), i.Resolution)
	case i.Recurrences == 0 || i.Held():
		return i.Title
	}
	episode := fmt.Sprintf("episode %d", i.Recurrences+1)
	if unusual := i.LatestEpisode().Unusual; unusual != "" {
		episode += ", and " + unusual
	}
	return fmt.Sprintf("%s (the outage recurs: %s)", i.Title, episode)
}

// WithUnconfirmed adds the count of unconfirmed dry runs, if there were any, to a line that is read without the story.
func WithUnconfirmed(line string, i alerting.Incident) string {
	if unconfirmed := Unconfirmed(i); unconfirmed != "" {
		return line + " · " + unconfirmed
	}
	return line
}

// Unconfirmed gives "3 unconfirmed dry runs, each of which may have been a real write", or "" if there were none.
func Unconfirmed(i alerting.Incident) string {
	count := 0
	for _, t := range i.Journeys {
		count += t.Unconfirmed
	}
	for _, u := range i.AlsoUnconfirmed {
		count += u.Count
	}
	switch count {
	case 0:
		return ""
	case 1:
		return atLeast(i) + "1 unconfirmed dry run, which may have been a real write"
	}
	return atLeast(i) + humanize.Count(count, "unconfirmed dry run") + ", each of which may have been a real write"
}

// atLeast goes before a hub's count of dry runs, since an agent may have sent some of which the hub has not heard.
func atLeast(i alerting.Incident) string {
	if len(i.Locations) > 0 || slices.ContainsFunc(i.Journeys, func(t alerting.Trouble) bool { return t.Location != "" }) {
		return "at least "
	}
	return ""
}

// Ended is the verb for how an incident ended.
func Ended(i alerting.Incident) string {
	if i.Superseded {
		return "moved"
	}
	return "resolved"
}

// unconfirmedSenders returns the journeys that sent unconfirmed dry runs, and a time before the first of those.
func unconfirmedSenders(i alerting.Incident) (senders []string, since time.Time) {
	since = i.Since
	note := func(journey string, first time.Time) {
		senders = append(senders, journey)
		if !first.IsZero() && first.Before(since) {
			since = first
		}
	}
	for _, t := range i.Journeys {
		if t.Unconfirmed > 0 {
			note(t.Journey, t.Since)
		}
	}
	for _, u := range i.AlsoUnconfirmed {
		note(u.Journey, u.Since)
	}
	return senders, since
}

// Symptom says what a journey's latest bad run met.
func Symptom(t alerting.Trouble) string {
	if t.Failure == nil && t.CheckIn {
		return slowCheckIn(t)
	}
	if t.Failure == nil {
		return "passes, but took " + humanize.Duration(t.Duration)
	}
	if t.Failure.Unconfirmed {
		return t.Failure.Message + " (dry run unconfirmed)"
	}
	return t.Failure.Message
}

// Tally gives "3 of 4 runs failed".
func Tally(t alerting.Trouble) string {
	if t.CheckIn {
		return checkInTally(t)
	}
	verb := "failed"
	if t.Outcome == checks.Slow || t.Failure == nil {
		verb = "were slow"
	}
	if t.Addresses != nil && len(t.Addresses.Passing) > 0 {
		verb = "at affected addresses " + verb
	}
	if t.Location != "" {
		verb = "from " + t.Location + " " + verb
	}
	return fmt.Sprintf("%d of %s %s", t.Bad, humanize.Count(t.Runs, "run"), verb)
}

// Relations returns a line for each that applies: the locations, unconfirmed dry runs, a dependency in trouble, affected
// services, and the reason for the readiness.
func Relations(i alerting.Incident) []string {
	const shown = 10
	var lines []string
	if locations := Locations(i); locations != "" {
		lines = append(lines, "By location: "+locations+".")
	}
	if unconfirmed := Unconfirmed(i); unconfirmed != "" {
		senders, since := unconfirmedSenders(i)
		lines = append(lines, fmt.Sprintf("%s sent %s: no answer proved otherwise. Look for writes since %s.",
			humanize.List(senders, MostJourneys), unconfirmed, Clock(since)))
	}
	if i.Cause != "" {
		lines = append(lines, fmt.Sprintf("%s, which %s depends on, is in trouble too.", i.Cause, i.Service))
	}
	if len(i.Affected) > 0 {
		lines = append(lines, fmt.Sprintf("Also affected, through %s: %s.", i.Service, humanize.List(i.Affected, shown)))
	}
	if i.Readiness.Detail != "" {
		lines = append(lines, fmt.Sprintf("Readiness is %s: %s.", i.Readiness.State, i.Readiness.Detail))
	}
	return lines
}

// Clock writes a time for a reader whose zone is not known.
func Clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// Story describes an incident in plain lines, without its headline.
func Story(i alerting.Incident) string {
	i = WithoutRepeats(i)
	var lines []string
	if i.Detail != "" {
		lines = append(lines, i.Detail)
	}
	for _, t := range i.Journeys[:min(len(i.Journeys), MostJourneys)] {
		where := t.Journey
		if t.Failure != nil && t.Failure.Step != "" {
			where += ", " + humanize.Step(t.Failure.Step)
		}
		if t.Outcome == checks.Pass && !i.Resolved() {
			lines = append(lines, t.Journey+" "+PassesAgain(t))
			continue
		}
		lines = append(lines, where+": "+Symptom(t), Tally(t)+" since "+Clock(t.Since)+".")
	}
	if more := len(i.Journeys) - MostJourneys; more > 0 {
		lines = append(lines, "And "+humanize.Count(more, "more journey")+".")
	}
	return strings.Join(slices.Concat(lines, Relations(i), Why(i.Evidence)), "\n")
}

// Why describes the evidence in lines: the likely cause, the other findings, what was ruled out, and what is not known.
func Why(ev *alerting.Evidence) []string {
	const mostRuledOut, mostGaps = 10, 3
	if ev == nil {
		return nil
	}
	lines := []string{"No cause found."}
	findings := ev.Findings
	if cause, found := ev.LikelyCause(); found {
		lines[0] = "Likely cause: " + cause.Text
		findings = findings[1:]
	} else if ev.Gathering {
		lines[0] = "No cause found yet."
	}
	for _, f := range findings {
		lines = append(lines, "• "+f.Text)
	}
	if len(ev.RuledOut) > 0 {
		texts := apijson.Each(ev.RuledOut, func(f alerting.Finding) string { return f.Text })
		lines = append(lines, "Ruled out: "+humanize.List(texts, mostRuledOut))
	}
	// The last gaps matter most: a pod that cannot be reached is listed after a metric that was never there.
	omitted := max(0, len(ev.Gaps)-mostGaps)
	for _, gap := range ev.Gaps[omitted:] {
		lines = append(lines, "Not known: "+gap)
	}
	if omitted > 0 {
		lines[len(lines)-1] += fmt.Sprintf("; and %d more", omitted)
	}
	return lines
}
