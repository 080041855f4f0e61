package step

import (
	"slices"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
)

// AwaitedEvent returns a test for the event of a stream that s is waiting for: one that meets what the step expects of
// a body, and has what it captures. It returns nil if only the whole stream can be judged.
func (r *Run) AwaitedEvent(s *Step, stream *answer.Answer) func(event *answer.Answer) bool {
	if s.proof != nil || s.Verifies != nil || s.poll != nil {
		return nil // a later event could tell of a write, or of what the poll is waiting for
	}
	conditions := slices.DeleteFunc(slices.Clone(s.Expect), func(e *expr.Expression) bool { return !e.ReadsBody() })
	captures := slices.DeleteFunc(slices.Clone(s.Captures), func(c Capture) bool { return !c.value.ReadsBody() })
	if !s.asksOfOneEvent(conditions, captures) {
		return nil
	}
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

// asksOfOneEvent reports whether one event can stand for the stream. Only an event has JSON. Without that, the step speaks
// of the whole text, and may stop early only where the rest could change nothing.
func (s *Step) asksOfOneEvent(conditions []*expr.Expression, captures []Capture) bool {
	readers := slices.Clone(conditions)
	for _, c := range captures {
		readers = append(readers, c.value)
	}
	switch {
	case expr.AnyReads(readers, "html") || expr.AnyReads(readers, "xml"):
		return false // their trees need memory from the budget, which must not be held while a server is awaited
	case expr.AnyReads(readers, "json"):
		return true
	case s.textIsReadLater:
		return false
	case len(captures) > 0 && len(readers) > 1:
		return false // a capture's first match could be in an earlier event
	}
	return !slices.ContainsFunc(readers, func(e *expr.Expression) bool { return !e.OnlySeeks })
}
