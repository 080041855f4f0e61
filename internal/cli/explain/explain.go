// Package explain shows one incident with its evidence, for a terminal or as a post-mortem.
package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/timeline"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/secret"
	"github.com/probe/probe/store"
)

// Incident is an incident, with the runs whose answers bear on it.
type Incident struct {
	apijson.IncidentInFull
	Runs []apijson.Run `json:"runs,omitempty"`
}

// StoredIncident reads an incident from the config's database, for when no probe answers. See [store.Shared.Incident].
func StoredIncident(ctx context.Context, configPath, id string) (_ Incident, found bool, err error) {
	process, err := config.LoadProcess(configPath)
	if err != nil {
		return Incident{}, false, err
	}
	db, err := store.OpenShared(ctx, process.Storage.Path)
	if err != nil {
		return Incident{}, false, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	stored, found, err := db.Incident(ctx, id)
	if !found {
		return Incident{}, false, err
	}
	incident := Incident{IncidentInFull: apijson.FromIncidentInFull(stored, nil)}
	if incident.Deploys, err = storedDeploys(ctx, db, stored); err != nil {
		return Incident{}, false, err
	}
	runs, err := db.AnsweredRuns(ctx, stored)
	for _, run := range runs {
		// A probe that is stopped has not removed the answers whose time is up.
		if time.Since(run.StartedAt) < process.Storage.Retention.Answers {
			incident.AnsweredRuns = append(incident.AnsweredRuns, run.ID)
			incident.Runs = append(incident.Runs, apijson.FromRun(run))
		}
	}
	return incident, true, err
}

// storedDeploys knows only of the dependency that the incident names, since the config's services are not read.
func storedDeploys(ctx context.Context, db *store.Shared, i alerting.Incident) ([]alerting.Deploy, error) {
	var all []alerting.Deploy
	for _, service := range []string{i.Service, i.Cause} {
		if service == "" {
			continue
		}
		deploys, err := db.Deploys(ctx, service, i.Since.Add(-apijson.DeployLookBack))
		if err != nil {
			return nil, err
		}
		all = append(all, deploys...)
	}
	return apijson.DeploysOf(i, all), nil
}

// chapter is a part of an explanation.
type chapter struct {
	title string
	lines []string
	// command follows the lines. It is not indented, since a line break may be part of a quoted word.
	command string
}

// printableLines keeps a server's text from commanding a terminal. A line break of its own stays inside the chapter.
func (c chapter) printableLines() []string {
	return apijson.Each(strings.Split(strings.Join(c.lines, "\n"), "\n"), humanize.Printable)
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
			Addresses: j.Addresses, Location: j.Location,
		}
		related.Journeys = append(related.Journeys, t)
		line := fmt.Sprintf("%s: %s (%s)", j.Name, notify.Symptom(t), notify.Tally(t))
		if j.Outcome == checks.Pass && i.ResolvedAt == nil {
			line += "; it passes again"
		}
		seen = append(seen, line)
	}
	seen = append(seen, notify.Relations(related)...)
	all := []chapter{{title: "What was seen", lines: seen}}
	if where := timeline.Where(i.Incident); where != "" {
		all = append(all, chapter{title: "Where", lines: []string{where}})
	}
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
			chapter{title: "Likely cause", lines: []string{cause}},
			chapter{title: "Findings", lines: texts(findings)},
			chapter{title: "Ruled out", lines: texts(ev.RuledOut)},
			chapter{title: "Not known", lines: ev.Gaps},
		)
	}
	return all
}

// Show prints an incident for a terminal.
func Show(out *terminal.Printer, incident Incident) {
	i := incident.IncidentInFull
	out.Line(out.Paint(terminal.Bold, humanize.Printable(i.Title)), timeline.Summary(i))
	events := apijson.Each(timeline.Of(i), func(e alerting.Entry) string { return e.At.UTC().Format(time.TimeOnly) + "  " + e.Text })
	for _, c := range slices.Concat(chapters(i), answerChapters(incident.Runs, true), []chapter{{title: "Timeline (UTC)", lines: events}}) {
		if len(c.lines) > 0 {
			out.Line("", out.Paint(terminal.Bold, humanize.Printable(c.title)), "  "+strings.Join(c.printableLines(), "\n  "))
		}
		if c.command != "" {
			out.Line("  To repeat it:", c.command)
		}
	}
	if i.Evidence != nil && i.Evidence.TraceURL != "" {
		out.Line("", "Trace: "+i.Evidence.TraceURL)
	}
}

func markdownText(text string) string { return humanize.Markdown(humanize.Printable(text)) }

// masked returns a chapter that may be passed on. Its command is left out if need be, since a masked one sends another request.
func (c chapter) masked() chapter {
	c.lines = apijson.Each(c.lines, secret.HidePersonal)
	if secret.HidePersonal(c.command) != c.command {
		c.command = "# The command may hold personal data. See probe explain without --format."
	}
	return c
}

// PostMortem writes an incident as Markdown. It is made to be passed on, so it leaves out the answers' headers and bodies,
// and masks what a notification would.
func PostMortem(incident Incident) []byte {
	i := incident.IncidentInFull
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n%s\n", humanize.Markdown(i.Title), timeline.Summary(i))
	for _, c := range append(chapters(i), answerChapters(incident.Runs, false)...) {
		if len(c.lines) == 0 {
			continue
		}
		c = c.masked()
		fmt.Fprintf(&b, "\n## %s\n\n- %s\n", markdownText(c.title), strings.Join(apijson.Each(c.lines, markdownText), "\n- "))
		if c.command != "" {
			fmt.Fprintf(&b, "\nTo repeat it:\n\n    %s\n", strings.ReplaceAll(c.command, "\n", "\n    "))
		}
	}
	b.WriteString("\n## Timeline\n\n" + timeline.Table(timeline.Of(i)))
	if i.Evidence != nil && i.Evidence.TraceURL != "" {
		fmt.Fprintf(&b, "\n[The trace of a failing run](<%s>)\n", i.Evidence.TraceURL)
	}
	return []byte(b.String())
}
