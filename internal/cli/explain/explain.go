// Package explain shows one incident with its evidence, for a terminal or as a post-mortem.
package explain

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/store"
)

// StoredIncident reads an incident from the config's database, for when no probe is running. See [store.Shared.Incident].
func StoredIncident(ctx context.Context, configPath, id string) (apijson.IncidentInFull, bool, error) {
	process, err := config.LoadProcess(configPath)
	if err != nil {
		return apijson.IncidentInFull{}, false, err
	}
	db, err := store.OpenShared(ctx, process.Storage.Path)
	if err != nil {
		return apijson.IncidentInFull{}, false, err
	}
	incident, found, err := db.Incident(ctx, id)
	return apijson.FromIncidentInFull(incident, nil), found, errors.Join(err, db.Close())
}

// chapter is a part of an explanation.
type chapter struct {
	title string
	lines []string
}

func texts(findings []alerting.Finding) []string {
	return apijson.Each(findings, func(f alerting.Finding) string { return f.Text })
}

func chapters(i apijson.IncidentInFull) []chapter {
	var seen []string
	if i.Detail != "" {
		seen = append(seen, i.Detail)
	}
	related := alerting.Incident{Service: i.Service, Since: i.Since, Cause: i.Dependency, Affected: i.Affected}
	related.AlsoUnconfirmed = i.AlsoUnconfirmed
	for _, j := range i.Journeys {
		t := alerting.Trouble{
			Journey: j.Name, Outcome: j.Outcome, Bad: j.BadRuns, Runs: j.Runs, Since: j.Since, Unconfirmed: j.Unconfirmed,
			Failure: j.Failure, Duration: time.Duration(j.DurationMS) * time.Millisecond, CheckIn: j.CheckIn, Message: j.Message,
			Addresses: j.Addresses,
		}
		related.Journeys = append(related.Journeys, t)
		line := fmt.Sprintf("%s: %s (%s)", j.Name, notify.Symptom(t), notify.Tally(t))
		if j.Outcome == checks.Pass && i.ResolvedAt == nil {
			line += "; it passes again"
		}
		seen = append(seen, line)
	}
	seen = append(seen, notify.Relations(related)...)
	all := []chapter{{"What was seen", seen}}
	if ev := i.Evidence; ev != nil {
		cause := "No cause found."
		findings := ev.Findings
		if likely, found := ev.LikelyCause(); found {
			cause = likely.Text
			findings = findings[1:]
		}
		if ev.Gathering {
			cause += " (Evidence is still being gathered.)"
		}
		all = append(all,
			chapter{"Likely cause", []string{cause}},
			chapter{"Findings", texts(findings)},
			chapter{"Ruled out", texts(ev.RuledOut)},
			chapter{"Not known", ev.Gaps},
		)
	}
	return all
}

func summary(i apijson.IncidentInFull) string {
	state := "still open"
	if i.ResolvedAt != nil {
		state = "resolved after " + humanize.Duration(i.ResolvedAt.Sub(i.Since))
	}
	return fmt.Sprintf("Incident %s: %s, began %s, %s.", i.ID, i.Severity, notify.Clock(i.Since), state)
}

func timeline(i apijson.IncidentInFull) []alerting.Entry {
	if !i.Since.Before(i.OpenedAt) {
		return i.Timeline
	}
	return append([]alerting.Entry{{At: i.Since, Text: "the first sign of trouble"}}, i.Timeline...)
}

// Show prints an incident for a terminal.
func Show(out *terminal.Printer, i apijson.IncidentInFull) {
	out.Line(out.Paint(terminal.Bold, i.Title), summary(i))
	events := apijson.Each(timeline(i), func(e alerting.Entry) string { return e.At.UTC().Format(time.TimeOnly) + "  " + e.Text })
	for _, c := range append(chapters(i), chapter{"Timeline (UTC)", events}) {
		if len(c.lines) > 0 {
			out.Line("", out.Paint(terminal.Bold, c.title), "  "+strings.Join(c.lines, "\n  "))
		}
	}
	if i.Evidence != nil && i.Evidence.TraceURL != "" {
		out.Line("", "Trace: "+i.Evidence.TraceURL)
	}
}

// PostMortem writes an incident as Markdown.
func PostMortem(i apijson.IncidentInFull) []byte {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n%s\n", humanize.Markdown(i.Title), summary(i))
	for _, c := range chapters(i) {
		if len(c.lines) > 0 {
			fmt.Fprintf(&b, "\n## %s\n\n- %s\n", c.title, strings.Join(apijson.Each(c.lines, humanize.Markdown), "\n- "))
		}
	}
	b.WriteString("\n## Timeline\n\n| Time (UTC) | Event |\n|---|---|\n")
	for _, e := range timeline(i) {
		fmt.Fprintf(&b, "| %s | %s |\n", e.At.UTC().Format(time.DateTime), humanize.Markdown(e.Text))
	}
	if i.Evidence != nil && i.Evidence.TraceURL != "" {
		fmt.Fprintf(&b, "\n[The trace of a failing run](<%s>)\n", i.Evidence.TraceURL)
	}
	return []byte(b.String())
}
