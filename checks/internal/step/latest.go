package step

import (
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/internal/secret"
)

// Latest is what is known of the step that is being taken. Each kind notes what it has learnt as soon as it can, so that
// this is of use however the step ends.
type Latest struct {
	answer.Exchange
	// Request is the step's own first HTTP request, or nil. Dialer is what it was sent with.
	Request *guard.Admitted
	Dialer  *transport.Dialer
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

// MaySignIn reports whether the step could be answered with a new credential.
func (s *Step) MaySignIn() bool {
	return s.Permit.Ground == guard.DeclaredReadOnly || s.Permit.Writes() || s.speaksOfLogin
}

var withoutGaps = strings.NewReplacer(" ", "", "-", "", "_", "")

func suggestsLogin(text string) bool {
	words := withoutGaps.Replace(strings.ToLower(text))
	isIn := func(word string) bool { return strings.Contains(words, word) }
	return secret.Suggests(text) || slices.ContainsFunc([]string{"login", "logon", "signin", "oauth"}, isIn)
}
