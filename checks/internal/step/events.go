package step

import (
	"slices"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
)

// AwaitedEvent returns a test for the event of a stream that s is waiting for: one that meets what the step expects of
// a body, and has what it captures. It returns nil if only the whole stream can be judged.
func (r *Run) AwaitedEvent(s *Step, stream *answer.Answer) func(event *answer.Answer) bool {
	if s.IsDryRun() || s.Verifies != nil || s.poll != nil {
		return nil // a later event could tell of a write, or of what the poll is waiting for
	}
	conditions := slices.DeleteFunc(slices.Clone(s.Expect), func(e *expr.Expression) bool { return !e.ReadsBody() })
	captures := slices.DeleteFunc(slices.Clone(s.Captures), func(c Capture) bool { return !c.value.ReadsBody() })
	scope := r.Scope
	scope.Answer = &answer.Answer{URL: stream.URL, Status: stream.Status, Header: stream.Header, Handshake: stream.Handshake}
	hasCaptures := func() bool {
		return !slices.ContainsFunc(captures, func(c Capture) bool {
			_, err := c.value.Eval(&scope)
			return err != nil
		})
	}
	// A condition that holds for an empty body says what must not come, and no single event can settle that.
	forbids := slices.ContainsFunc(conditions, func(e *expr.Expression) bool { return e.IsTrue(&scope) })
	if forbids || len(conditions) == 0 && hasCaptures() {
		return nil
	}
	return func(event *answer.Answer) bool {
		scope.Answer = event
		return expr.AllTrue(conditions, &scope) && hasCaptures()
	}
}
