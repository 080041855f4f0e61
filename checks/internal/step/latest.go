package step

import (
	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/transport"
)

// Latest is what is known of the step that is being taken. Each kind notes what it has learnt as soon as it can, so that
// this is of use however the step ends.
type Latest struct {
	// AtPod says that its last request went to the run's pod.
	AtPod bool
	answer.Exchange
	Request Request
}

// Request is a step's own first HTTP request, and the way that it took. Admitted is nil if there was none.
type Request struct {
	Admitted *guard.Admitted
	Dialer   *transport.Dialer
	Pin      *transport.Pin
	// Scheme, if set, was spoken in place of the URL's.
	Scheme string
}

// Repeater is a [Sender] that can say how a person would send its request again.
type Repeater interface {
	// Curl returns a command that holds no secrets, or "". It does not ask whether the step is safe to repeat.
	Curl(r *Run, sent Request, wasRedirected bool) string
}

// noteRequest passes over the requests that only prepare a step, which have no sender.
func (r *Run) noteRequest(s *Step, admitted *guard.Admitted, route transport.Route) {
	if s.Sender != nil && r.Latest.Request.Admitted == nil {
		r.Latest.Request = Request{Admitted: admitted, Dialer: route.Dialer, Pin: route.Pin, Scheme: route.Scheme}
	}
}

// NoteAnswer comes as soon as the head of an answer has. status is zero unless the answer is HTTP's.
func (r *Run) NoteAnswer(a *answer.Answer, status int) {
	r.Latest.Answer = a
	r.Latest.Status = status
}

// NoteSummary is NoteAnswer for an answer that probe has written as JSON.
func (r *Run) NoteSummary(a *answer.Answer) {
	r.NoteAnswer(a, 0)
	r.Latest.IsJSON = true
}
