package step

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/internal/secret"
)

// Latest is what is known of the step that is being taken. Each kind notes what it has learnt as soon as it can, so that
// this is of use however the step ends.
type Latest struct {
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

// KeptSecrets returns all that must be hidden in what is kept of the run.
func (r *Run) KeptSecrets() redact.Secrets { return slices.Concat(r.Secrets(), r.Suspected) }

// suspect notes a random value that was captured from the answer to a login, whatever the capture is called.
func (r *Run) suspect(s *Step, value ref.Val) {
	if text, isText := value.(types.String); isText && s.speaksOfLogin && secret.RandomWords(string(text)) != nil {
		r.Suspected.Add(string(text), redact.Hidden)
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
