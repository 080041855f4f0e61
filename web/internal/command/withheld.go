package command

import (
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
)

// PublishWithheld tells customers of an outage that waits for an operator.
func (e *Editor) PublishWithheld(incidentID, reason, actor string) error {
	if e.Approve == nil {
		return refusal.Conflict("this server cannot publish a withheld incident; post one by hand instead")
	}
	return e.Approve(incidentID, actor, humanize.Line(reason, longestReason))
}
