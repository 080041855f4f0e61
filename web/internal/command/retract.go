package command

import (
	"context"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/retractions"
)

// Retract calls an incident, or one of its episodes, a false alarm.
func (e *Editor) Retract(ctx context.Context, id string, why apijson.ReasonRequest, actor string) ([]retractions.Counted, error) {
	return e.retract(ctx, retractions.Request{ID: id, By: actor, Reason: why.Reason})
}

// Unretract undoes [Editor.Retract].
func (e *Editor) Unretract(ctx context.Context, id string, why apijson.ReasonRequest, actor string) ([]retractions.Counted, error) {
	return e.retract(ctx, retractions.Request{ID: id, By: actor, Reason: why.Reason, Undo: true})
}

// CanRetract is false for a program that gives the pages actions of its own.
func (e *Editor) CanRetract() bool { return e.Retractor != nil }

func (e *Editor) retract(ctx context.Context, request retractions.Request) ([]retractions.Counted, error) {
	if !e.CanRetract() {
		return nil, refusal.Conflict("this server cannot retract an incident; hide it instead")
	}
	request.Reason = humanize.Line(request.Reason, longestReason)
	if request.Reason == "" && !request.Undo {
		return nil, refusal.Invalid("reason is missing; say why this was a false alarm, since reports list it")
	}
	return e.Retractor.Retract(ctx, request)
}
