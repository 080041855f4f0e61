package apijson

import (
	"cmp"
	"slices"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/difference"
)

// KeptAnswer is what came back for a step that did not pass. It can hold personal data, so it is for operators alone.
type KeptAnswer struct {
	Answer   *checks.Answer        `json:"answer,omitempty"`
	LastPass *checks.PassingAnswer `json:"last_pass,omitempty"`
	// Difference sets Answer against LastPass, the most telling change first.
	Difference []Change `json:"difference,omitempty"`
	Curl       string   `json:"curl,omitempty"`
}

// Change is one way in which an answer differs from the last that passed. Text says it in words.
type Change struct {
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Text   string `json:"text"`
}

func fromChange(c difference.Change) Change {
	return Change{Kind: c.Kind, Name: c.Name, Before: c.Before, After: c.After, Text: c.String()}
}

func keptAnswerOf(s checks.StepResult) KeptAnswer {
	if s.Answer == nil {
		return KeptAnswer{}
	}
	kept := KeptAnswer{Answer: new(withHeaders(*s.Answer)), Curl: s.Curl}
	if pass := s.LastPass; pass != nil {
		kept.LastPass = &checks.PassingAnswer{Answer: withHeaders(pass.Answer), At: Time(pass.At), BodyAt: Time(pass.BodyAt)}
		kept.Difference = Each(difference.Between(&pass.Answer, s.Answer), fromChange)
	}
	return kept
}

// withHeaders keeps the headers from being null in JSON.
func withHeaders(a checks.Answer) checks.Answer {
	if a.Headers == nil {
		a.Headers = map[string]string{}
	}
	return a
}

// IsEmpty reports that nothing came back, as when no connection could be made.
func IsEmpty(a *checks.Answer) bool { return a.Status == 0 && a.Size == 0 && len(a.Headers) == 0 }

// Answered returns the run's steps, and then its cleanup steps, that have an answer.
func (r Run) Answered() []Step {
	steps := slices.Concat(r.Steps, Each(r.Cleanup, func(c CleanupStep) Step { return c.Step }))
	return slices.DeleteFunc(steps, func(s Step) bool { return s.Answer == nil })
}

// WithoutRepeats leaves out each run whose answers say the same as those of the journey's run before it in the list.
func WithoutRepeats(runs []Run) []Run {
	saysTheSame := func(a, b Step) bool {
		words := func(s Step) string { return cmp.Or(s.Answer.Error, s.Answer.Title, s.Answer.Body) }
		return a.Name == b.Name && a.Answer.Status == b.Answer.Status && difference.Alike(words(a), words(b))
	}
	return slices.CompactFunc(slices.Clone(runs), func(a, b Run) bool {
		return a.Journey == b.Journey && slices.EqualFunc(a.Answered(), b.Answered(), saysTheSame)
	})
}
