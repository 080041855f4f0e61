package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/fleet/census"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/planned"
)

// Overview is what probe status shows.
type Overview struct {
	Services  []apijson.Service  `json:"services"`
	Incidents []apijson.Incident `json:"incidents"`
	Silences  []alerting.Silence `json:"silences"`
	Notifiers []apijson.Notifier `json:"notifiers"`
	Pauses    []planned.Pause    `json:"pauses"`
	// Maintenance has the windows that are in progress.
	Maintenance []apijson.Window `json:"maintenance"`
	// ConfigProblem says why the config on disk was refused.
	ConfigProblem string `json:"config_problem,omitempty"`
	// Unseen is what the status page says, and probe does not see.
	Unseen []string `json:"unseen,omitempty"`
	// Resources is nil unless probe takes journeys from Kubernetes.
	Resources *journeystatus.Report `json:"resources,omitempty"`
	// Fleet is nil for a single probe.
	Fleet *census.Report `json:"fleet,omitempty"`
}

// Overview fetches every service, and what is open, silenced or undeliverable.
func (c *Client) Overview(ctx context.Context) (Overview, error) {
	var o Overview
	cursor := ""
	for {
		page, err := call[apijson.ServiceList](ctx, c, http.MethodGet, "/services?cursor="+url.QueryEscape(cursor), nil)
		if err != nil {
			return o, err
		}
		o.Services = append(o.Services, page.Services...)
		o.ConfigProblem = page.ConfigProblem
		o.Unseen = page.Unseen
		o.Resources = page.Resources
		o.Fleet = page.Fleet
		cursor = page.NextCursor
		if cursor == "" {
			break
		}
	}
	incidents, incidentsErr := call[apijson.IncidentList](ctx, c, http.MethodGet, "/incidents?state=open&limit=1000", nil)
	notifiers, notifiersErr := call[apijson.NotifierList](ctx, c, http.MethodGet, "/notifiers", nil)
	silences, silencesErr := c.Silences(ctx)
	o.Incidents = incidents.Incidents
	o.Notifiers = notifiers.Notifiers
	o.Silences = silences
	plansErr := c.addPlans(ctx, &o)
	return o, errors.Join(incidentsErr, notifiersErr, silencesErr, plansErr)
}

// Print shows the worst services first.
func (o Overview) Print(out *terminal.Printer) {
	printCaveat(out, o.Fleet)
	order := alerting.Verdicts()
	services := slices.SortedStableFunc(slices.Values(o.Services), func(a, b apijson.Service) int {
		return cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict))
	})
	var rows [][]string
	for _, s := range services {
		row := []string{s.Name, out.Paint(terminal.StyleOf(s.Verdict.Severity()), string(s.Verdict)), s.Readiness.String()}
		if len(s.Journeys) == 0 {
			rows = append(rows, row)
		}
		for _, j := range s.Journeys {
			rows = append(rows, append(row, j.Name, lastRun(out, j)))
			row = []string{"", "", ""} // the service is named only beside its first journey
			if others := notify.Dissenters(j.Locations, j.Verdict); len(others) > 0 {
				rows = append(rows, []string{"", "", "", "", out.Paint(terminal.Yellow, "but "+notify.DescribeLocations(others))})
			}
		}
	}
	out.Table([]string{"SERVICE", "VERDICT", "READINESS", "JOURNEY", "LAST RUN"}, rows)
	printFleet(out, o.Fleet)

	for _, i := range o.Incidents {
		state := "open for " + since(i.Since)
		if i.HeldUntil != nil {
			state += ", watched for a recurrence until " + notify.Clock(*i.HeldUntil)
		} else if len(i.Episodes) > 1 {
			latest := i.Episodes[len(i.Episodes)-1]
			state += fmt.Sprintf(" on and off, episode %d began %s ago", latest.Number, since(latest.Since))
		}
		if i.AcknowledgedBy != "" {
			state += ", acknowledged by " + i.AcknowledgedBy
		}
		if i.SuppressedBy != "" {
			state += ", held back by " + o.describeHold(i.SuppressedBy)
		}
		out.Line("", out.Paint(terminal.StyleOf(i.Severity), i.Title), "  "+state+"; incident "+i.ID)
	}
	for _, told := range o.Unseen {
		out.Line("", out.Paint(terminal.Yellow, "The status page says")+": "+told)
	}
	for _, n := range o.Notifiers {
		if n.LastError != "" {
			out.Line("", out.Paint(terminal.Red, "Alerts are not reaching "+n.Name)+": "+n.LastError)
		}
	}
	if o.ConfigProblem != "" {
		out.Line("", out.Paint(terminal.Yellow, "The config on disk was refused")+"; the one before it stays in force:")
		printIndented(out, o.ConfigProblem)
	}
	printResources(out, o.Resources)
	if len(o.Pauses) > 0 {
		out.Line("")
		PrintPauses(out, o.Pauses)
	}
	if len(o.Maintenance) > 0 {
		out.Line("")
		PrintWindows(out, o.Maintenance)
	}
	if len(o.Silences) > 0 {
		out.Line("")
		PrintSilences(out, o.Silences)
	}
}

func (o Overview) describeHold(suppressedBy string) string {
	for _, s := range o.Silences {
		if suppressedBy == "silence:"+s.ID {
			return "a silence by " + s.By
		}
	}
	return strings.Replace(suppressedBy, ":", " ", 1)
}

func since(t time.Time) string { return humanize.Duration(time.Since(t).Round(time.Second)) }

func lastRun(out *terminal.Printer, j apijson.Journey) string {
	switch last := j.LastRun; {
	case j.Quarantined:
		return out.Paint(terminal.Red, "quarantined")
	case j.PausedUntil != nil:
		return out.Paint(terminal.Yellow, "paused") + " until " + notify.Clock(*j.PausedUntil)
	case j.Debt != nil && (last == nil || last.Failure == nil):
		return out.Paint(terminal.Yellow, "a write is not undone") + ": " + humanize.Cut(j.Debt.Reason, 70)
	case j.CheckIn != nil:
		return lastCheckIn(out, j)
	case last == nil:
		return out.Paint(terminal.Dim, "none yet")
	case j.Debt != nil:
		return out.Paint(terminal.Red, "fail") + " at " + last.Failure.Step + "; " + out.Paint(terminal.Yellow, "a write is not undone")
	case last.Failure != nil:
		return out.Paint(terminal.Red, "fail") + " at " + last.Failure.Step + ": " + humanize.Cut(last.Failure.Message, 70)
	default:
		return string(last.Outcome) + " in " + humanize.Duration(time.Duration(last.DurationMS)*time.Millisecond)
	}
}

func lastCheckIn(out *terminal.Printer, j apijson.Journey) string {
	text := "no check-in yet"
	if at := j.CheckIn.LastAt; at != nil {
		text = "checked in " + since(*at) + " ago"
	}
	switch last := j.LastRun; {
	case last == nil:
	case last.Failure == nil:
		text = string(last.Outcome) + ", " + text
	case last.Failure.Class == checks.ClassLate:
		return out.Paint(terminal.Red, "late") + ", " + text
	default:
		return out.Paint(terminal.Red, "fail") + ": " + humanize.Cut(last.Failure.Message, 70)
	}
	if at := j.CheckIn.DueAt; at != nil {
		text += "; due " + notify.Clock(*at)
	}
	return text
}

// PrintSilences lists silences.
func PrintSilences(out *terminal.Printer, silences []alerting.Silence) {
	if len(silences) == 0 {
		out.Line("Nothing is silenced.")
		return
	}
	out.Table([]string{"SILENCE", "SERVICE", "UNTIL", "BY", "REASON"}, apijson.Each(silences, func(s alerting.Silence) []string {
		return []string{s.ID, s.Service, notify.Clock(s.Until), s.By, s.Reason}
	}))
}
