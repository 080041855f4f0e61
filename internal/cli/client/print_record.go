package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/record"
)

const rowsInAPage = 20

// PrintIncidents prints a page of probe's own incidents, and one of what customers are told. Pages count from 1.
func (c *Client) PrintIncidents(ctx context.Context, out *terminal.Printer, page int) error {
	detected, err := c.pageOfIncidents(ctx, page)
	if err != nil {
		return err
	}
	paging := fmt.Sprint("?limit=", rowsInAPage)
	if page > 1 {
		paging += fmt.Sprint("&cursor=", (page-1)*rowsInAPage)
	}
	told, err := call[apijson.EntryList](ctx, c, http.MethodGet, "/record"+paging, nil)
	var retracted []apijson.Retraction
	if isNotFound(err) {
		told, err = c.postedByHand(ctx, paging)
	} else if err == nil {
		retracted, err = c.retractions(ctx, "")
	}
	if err != nil {
		return err
	}

	switch {
	case len(detected.Incidents) > 0:
		out.Table([]string{"INCIDENT", "STATE", "BEGAN", "TITLE"}, apijson.Each(detected.Incidents, func(i apijson.Incident) []string {
			return []string{i.ID, stateOf(out, i, retracted), notify.Clock(i.Since), i.Title}
		}))
	case len(told.Entries) == 0 && page == 1:
		out.Line("There have been no incidents.")
	case len(told.Entries) == 0:
		out.Line("There are no incidents that old.")
	}
	if len(detected.Incidents) > 0 && len(told.Entries) > 0 {
		out.Line("")
	}
	printEntries(out, told.Entries)
	if detected.NextCursor != "" || told.NextCursor != "" {
		out.Linef("\nFor older ones: probe incident list --page %d", page+1)
	}
	return nil
}

func isNotFound(err error) bool {
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Status == http.StatusNotFound
}

// postedByHand stands in for the record of a server that is too old to have one.
func (c *Client) postedByHand(ctx context.Context, paging string) (apijson.EntryList, error) {
	list, err := call[apijson.BulletinList](ctx, c, http.MethodGet, "/bulletins"+paging, nil)
	told := apijson.EntryList{NextCursor: list.NextCursor}
	for _, b := range list.Bulletins {
		if b.Manual && len(b.Updates) > 0 {
			told.Entries = append(told.Entries, apijson.Entry{
				ID: b.ID, Kind: record.Posted, Title: b.Title, Hidden: b.Hidden,
				StartedAt: b.Updates[0].At, Status: b.Updates[len(b.Updates)-1].Stage,
			})
		}
	}
	return told, err
}

func (c *Client) pageOfIncidents(ctx context.Context, page int) (list apijson.IncidentList, err error) {
	for at := 1; at <= page && err == nil; at++ {
		if at > 1 && list.NextCursor == "" {
			return apijson.IncidentList{}, nil
		}
		path := fmt.Sprint("/incidents?limit=", rowsInAPage)
		if at > 1 {
			path += "&cursor=" + url.QueryEscape(list.NextCursor)
		}
		list, err = call[apijson.IncidentList](ctx, c, http.MethodGet, path, nil)
	}
	return list, err
}

func (c *Client) retractions(ctx context.Context, incident string) ([]apijson.Retraction, error) {
	list, err := call[apijson.RetractionList](ctx, c, http.MethodGet, "/retractions?incident="+url.QueryEscape(incident), nil)
	return list.Retractions, err
}

func awaitsApproval(i apijson.Incident) bool { return i.Withheld != "" && i.Refusal == "" }

func stateOf(out *terminal.Printer, i apijson.Incident, retractions []apijson.Retraction) string {
	state := out.Paint(terminal.StyleOf(i.Severity), string(i.Severity))
	switch {
	case i.ResolvedAt != nil:
		state = "resolved"
	case i.HeldUntil != nil:
		state = "watching"
	case i.Withheld != "":
		state += ", not published"
	}
	if hasEnded := i.ResolvedAt != nil || i.HeldUntil != nil; hasEnded && awaitsApproval(i) {
		state += ", can still be published"
	}
	own := slices.DeleteFunc(slices.Clone(retractions), func(r apijson.Retraction) bool { return r.Incident != i.ID })
	if len(own) > 0 {
		state += ", " + apijson.RetractedInWords(len(own), i.Recurrences+1)
	}
	return state
}

func printEntries(out *terminal.Printer, entries []apijson.Entry) {
	if len(entries) == 0 {
		return
	}
	out.Table([]string{"STATUS PAGE", "CUSTOMERS SEE", "BEGAN", "TITLE"}, apijson.Each(entries, func(e apijson.Entry) []string {
		title := humanize.Printable(e.Title)
		if e.Kind == record.Posted {
			title += " (posted by hand)"
		}
		return []string{e.ID, standing(e), notify.Clock(e.StartedAt), title}
	}))
	for _, e := range entries {
		for _, difference := range e.Differences {
			out.Line(out.Paint(terminal.Yellow, e.ID+": "+humanize.Printable(difference)))
		}
	}
}

// standing says what customers see of an entry.
func standing(e apijson.Entry) string {
	switch {
	case e.Retraction != nil:
		return "nothing (retracted)"
	case e.Hidden:
		return "nothing (hidden)"
	case e.Kind == record.Maintenance:
		return "maintenance, " + inWords(e.Status)
	}
	return inWords(e.Status)
}

func inWords[Name ~string](name Name) string { return strings.ReplaceAll(string(name), "_", " ") }

// ShowIncident prints where one of probe's incidents stands, and all that customers are told of it. The id may also be
// that of an episode, or of an incident that was posted by hand.
func (c *Client) ShowIncident(ctx context.Context, out *terminal.Printer, id string) error {
	told, err := call[apijson.EntryList](ctx, c, http.MethodGet, "/record?id="+url.QueryEscape(id), nil)
	if err != nil {
		return err
	}
	incidentID, episode := record.ParseEpisodeID(id)
	incident, err := call[apijson.IncidentInFull](ctx, c, http.MethodGet, "/incidents/"+url.PathEscape(incidentID), nil)
	onlyOnThePage := isNotFound(err) && len(told.Entries) > 0
	if err != nil && !onlyOnThePage {
		return err
	}
	if !onlyOnThePage {
		if err := c.printOwnView(ctx, out, incident.Incident, episode); err != nil {
			return err
		}
	}
	if len(told.Entries) == 0 {
		out.Line("", "Customers have not been told of it.")
	}
	for at, entry := range told.Entries {
		if at > 0 || !onlyOnThePage {
			out.Line("")
		}
		PrintEntry(out, entry)
	}
	return nil
}

func (c *Client) printOwnView(ctx context.Context, out *terminal.Printer, i apijson.Incident, episode int) error {
	retracted, err := c.retractions(ctx, i.ID)
	if err != nil {
		return err
	}
	out.Line(out.Paint(terminal.Bold, humanize.Printable(i.Title)))
	out.Linef("probe's incident %s began %s: %s", i.ID, notify.Clock(i.Since), stateOf(out, i, retracted))
	for _, r := range retracted {
		if episode == 0 || episode == r.Episode {
			out.Linef("%s: %s", r.ID, strings.Join(append([]string{retractedBy(r.By, r.Reason)}, apijson.EffectOf(r)...), " "))
		}
	}
	return nil
}

func retractedBy(by, reason string) string {
	if reason != "" {
		by += " (" + reason + ")"
	}
	return humanize.Printable("Retracted by " + by + ".")
}

// PrintEntry prints an entry of the status page as customers see it, with its updates' numbers.
func PrintEntry(out *terminal.Printer, e apijson.Entry) {
	facts := []string{standing(e)}
	if e.Impact != "" {
		facts = append(facts, apijson.ImpactInWords(e.Impact))
	}
	for _, component := range e.Components {
		facts = append(facts, component.Name)
	}
	out.Line(out.Paint(terminal.Bold, humanize.Printable(e.Title)) + " (" + e.Subject + " on the status page)")
	out.Line("Customers see: " + humanize.Printable(strings.Join(facts, " · ")))
	if e.Retraction != nil && e.Kind == record.Posted {
		out.Line(retractedBy(e.Retraction.By, e.Retraction.Reason))
	}
	for _, difference := range e.Differences {
		out.Line(out.Paint(terminal.Yellow, humanize.Printable(difference)))
	}
	if p := e.Postmortem; p != nil {
		printMessage(out, "Post-mortem, "+notify.Clock(p.At), p.By, !p.EditedAt.IsZero(), p.Body)
	}
	for _, u := range e.Updates {
		printMessage(out, fmt.Sprintf("%d. %s, %s", u.Number, inWords(u.Status), notify.Clock(u.At)), u.By, !u.EditedAt.IsZero(), u.Body)
	}
}

func printMessage(out *terminal.Printer, heading, by string, edited bool, body string) {
	if by != "" {
		heading += ", by " + humanize.Printable(by)
	}
	if edited {
		heading += ", edited"
	}
	out.Line("", heading)
	for line := range strings.SplitSeq(body, "\n") {
		out.Line(strings.TrimRight("   "+humanize.Printable(line), " "))
	}
}

// PrintStates lists the states that are set by hand.
func PrintStates(out *terminal.Printer, states []apijson.Entry) {
	if len(states) == 0 {
		out.Line("No component has a state set by hand.")
		return
	}
	out.Table([]string{"COMPONENT", "SET TO", "UNTIL", "ID"}, apijson.Each(states, func(e apijson.Entry) []string {
		names := apijson.Each(e.Components, func(c apijson.EntryComponent) string { return humanize.Printable(c.Name) })
		return []string{strings.Join(names, ", "), inWords(e.State), notify.Clock(e.EndedAt), e.ID}
	}))
}
