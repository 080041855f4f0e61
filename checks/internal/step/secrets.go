package step

import (
	"net/http"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/secret"
)

// This file finds the values that a run only suspects of being credentials.

// KeptSecrets returns all that must be hidden in what is kept of the run.
func (r *Run) KeptSecrets() redact.Secrets {
	return slices.Concat(r.JourneySecrets(), r.Scope.Secrets, r.Suspected)
}

// JourneySecrets is the part of [Run.KeptSecrets] that every run has. A page may show a secret in another form, and any
// later step may be answered with that.
func (r *Run) JourneySecrets() redact.Secrets {
	if r.Browser != nil {
		return r.Journey.Secrets.AlsoReworked()
	}
	return r.Journey.Secrets
}

// QuotedSecrets returns all that must be hidden in a message or a transcript. A login can give its token any name, so
// that includes the random words at the start of its answer.
func (r *Run) QuotedSecrets() redact.Secrets {
	const searched, mostWords = 8 << 10, 24
	var tokens redact.Secrets
	for _, a := range r.logins {
		if a.Status >= http.StatusBadRequest {
			continue
		}
		body, _, _ := a.Content()
		words := secret.RandomWords(string(body[:min(len(body), searched)]))
		for _, word := range words[:min(len(words), mostWords)] {
			tokens.Add(word, redact.Hidden)
		}
	}
	return slices.Concat(r.KeptSecrets(), tokens)
}

// noteLogin keeps a step's latest answer, if the step is a login or asks for a token.
func (r *Run) noteLogin(s *Step, a *answer.Answer) {
	if !s.speaksOfLogin && !s.IsShared {
		return
	}
	if r.logins == nil {
		r.logins = map[*Step]*answer.Answer{}
	}
	r.logins[s] = a
}

// suspect notes a random value that was captured from the answer to a login, whatever the capture is called.
func (r *Run) suspect(s *Step, value ref.Val) {
	if text, isText := value.(types.String); isText && s.speaksOfLogin && secret.RandomWords(string(text)) != nil {
		r.Suspected.Add(string(text), redact.Hidden)
	}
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
