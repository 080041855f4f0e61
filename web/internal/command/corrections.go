package command

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/record"
)

// longestPostmortem leaves room for the rest of a request, in a script of three bytes a character.
const longestPostmortem = 20_000

func actOf(what, actor string, why apijson.ReasonRequest) record.Act {
	return record.Act{What: what, By: actor, Reason: humanize.Line(why.Reason, longestReason)}
}

// Edit corrects an incident's title, impact, components or post-mortem.
func (e *Editor) Edit(ctx context.Context, id string, request apijson.EditRequest, actor string) (record.Entry, error) {
	if request.Title == nil && request.Impact == nil && request.Services == nil && request.Postmortem == nil {
		return record.Entry{}, refusal.Invalid("nothing is to change; give a title, an impact, services or a postmortem")
	}
	kept, entry, err := e.oneIncident(ctx, id)
	if err != nil {
		return entry, err
	}
	var components []record.Component
	if request.Services != nil {
		if components, err = e.componentsNamed(kept, *request.Services, entry.Components); err != nil {
			return entry, err
		}
	}
	return kept.Change(entry.ID, actOf("edit", actor, request.ReasonRequest), func(entry *record.Entry, now time.Time) error {
		// The title comes first, since probe's own follows the impact.
		if err := editTitle(entry, request.Title); err != nil {
			return err
		}
		if err := editImpact(entry, request.Impact, now); err != nil {
			return err
		}
		if request.Services != nil {
			if err := editComponents(entry, components); err != nil {
				return err
			}
		}
		return editPostmortem(entry, request.Postmortem)
	})
}

// editTitle leaves probe's own title to probe if it is only sent back, as a form does.
func editTitle(entry *record.Entry, title *string) error {
	if title == nil {
		return nil
	}
	line := humanize.Line(*title, longestTitle)
	switch {
	case utf8.RuneCountInString(*title) > longestTitle && *title != entry.Heading():
		return refusal.Invalid(fmt.Sprintf("title can have at most %d characters", longestTitle))
	case line == "" && entry.Kind != record.Detected:
		return refusal.Invalid("title is missing")
	case *title != entry.Heading():
		entry.Title = line
	}
	return nil
}

func editImpact(entry *record.Entry, given *alerting.Impact, now time.Time) error {
	if given == nil {
		return nil
	}
	impact, err := checkImpact(*given)
	if err == nil && impact != entry.ShownImpact() {
		entry.SetImpact(impact, now)
	}
	return err
}

func editComponents(entry *record.Entry, components []record.Component) error {
	if len(components) == 0 && entry.Kind == record.Detected {
		return refusal.Invalid("services is empty; name at least one, or retract the incident if it affected none")
	}
	isNew := func(c record.Component) bool { return !slices.Contains(entry.Components, c) }
	if len(components) != len(entry.Components) || slices.ContainsFunc(components, isNew) {
		entry.Components = components
	}
	return nil
}

func editPostmortem(entry *record.Entry, text *string) error {
	if text == nil {
		return nil
	}
	if strings.TrimSpace(*text) == "" {
		entry.Postmortem = nil
		return nil
	}
	body, err := checkText("postmortem", *text, longestPostmortem)
	if entry.Postmortem == nil {
		entry.Postmortem = &record.Postmortem{}
	}
	entry.Postmortem.Body = body
	return err
}

// AddPostmortem gives an incident its first post-mortem. Changing one is a correction, for [Editor.Edit].
func (e *Editor) AddPostmortem(ctx context.Context, id string, request apijson.PostmortemRequest, actor string) (record.Entry, error) {
	kept, entry, err := e.oneIncident(ctx, id)
	if err != nil {
		return entry, err
	}
	body, err := checkText("body", request.Body, longestPostmortem)
	if err != nil {
		return entry, err
	}
	return kept.Change(entry.ID, actOf("postmortem", actor, request.ReasonRequest), func(entry *record.Entry, _ time.Time) error {
		switch {
		case entry.Postmortem == nil:
			entry.Postmortem = &record.Postmortem{Body: body}
		case entry.Postmortem.Body != body:
			return refusal.Conflict("this incident has a post-mortem already; edit the incident to change it")
		}
		return nil
	})
}

// EditUpdate corrects an update, which is named by its number or its id.
func (e *Editor) EditUpdate(
	ctx context.Context, id, update string, request apijson.EditUpdateRequest, actor string,
) (record.Entry, error) {
	return e.changeUpdate(ctx, id, update, actOf("edit-update", actor, request.ReasonRequest), func(u *record.Update) (err error) {
		switch {
		case request.Status == nil && request.Body == nil:
			return refusal.Invalid("nothing is to change; give a status or a body")
		case u.Deleted:
			return refusal.Conflict("that update has been deleted; add a new one")
		}
		if request.Status != nil {
			if err := checkStage(*request.Status); err != nil {
				return err
			}
			u.Stage = *request.Status
		}
		if request.Body != nil {
			u.Body, err = checkText("body", *request.Body, longestUpdate)
		}
		return err
	})
}

// DeleteUpdate takes an update off the status page.
func (e *Editor) DeleteUpdate(ctx context.Context, id, update string, why apijson.ReasonRequest, actor string) (record.Entry, error) {
	return e.changeUpdate(ctx, id, update, actOf("delete-update", actor, why), func(u *record.Update) error {
		u.Deleted = true
		return nil
	})
}

func (e *Editor) changeUpdate(
	ctx context.Context, id, update string, act record.Act, change func(*record.Update) error,
) (record.Entry, error) {
	kept, entry, err := e.oneIncident(ctx, id)
	if err != nil {
		return entry, err
	}
	return kept.Change(entry.ID, act, func(entry *record.Entry, _ time.Time) error {
		for at := range entry.Updates {
			if u := &entry.Updates[at]; u.ID == update || strconv.Itoa(at+1) == update {
				return change(u)
			}
		}
		return refusal.NotFound(fmt.Sprintf("incident %s has no update %s; \"probe incident show %[1]s\" numbers them", id, quote(update)))
	})
}

// oneIncident finds the entry that a correction is for. It does not guess among episodes, since it would rewrite the wrong one.
func (e *Editor) oneIncident(ctx context.Context, id string) (kept *record.Record, entry record.Entry, err error) {
	if kept, err = e.correctable(ctx); err != nil {
		return nil, entry, err
	}
	found, err := e.incidentsMeant(ctx, kept, id)
	if err != nil {
		return nil, entry, err
	}
	if len(found) > 1 {
		const format = "%s has %d episodes on the status page; name one, such as %s"
		return nil, entry, refusal.Conflict(fmt.Sprintf(format, id, len(found), apijson.FromEntry(found[len(found)-1]).Subject))
	}
	return kept, found[0], nil
}

// CanCorrect is false for a program that keeps only bulletins, which cannot say all that a correction does.
func (e *Editor) CanCorrect() bool { return e.records.IsStored() }

func (e *Editor) correctable(ctx context.Context) (*record.Record, error) {
	if !e.CanCorrect() {
		return nil, refusal.Conflict("this server cannot correct the status page; add an update instead, or hide the incident")
	}
	return e.records.Record(ctx)
}

func checkStage(stage alerting.Stage) error {
	if !slices.Contains(stages, stage) {
		return refusal.Invalid("status must be investigating, identified, monitoring or resolved, not " + quote(stage))
	}
	return nil
}

func checkImpact(impact alerting.Impact) (alerting.Impact, error) {
	if impact == apijson.NoImpact {
		return "", nil
	}
	if !slices.Contains(impacts, impact) {
		return "", refusal.Invalid("impact must be none, slow, partial_outage or major_outage, not " + quote(impact))
	}
	return impact, nil
}

// checkText returns Markdown as it is kept.
func checkText(field, text string, longest int) (string, error) {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	if text == "" || utf8.RuneCountInString(text) > longest {
		return "", refusal.Invalid(fmt.Sprintf("%s must have from 1 to %d characters", field, longest))
	}
	return strings.ToValidUTF8(text, "?"), nil
}
