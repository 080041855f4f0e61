package draft

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/internal/config"
)

// Note says what was not carried over as it was.
type Note struct {
	Text string
	// Lost says that, without it, a step could pass where the original would fail.
	Lost bool
}

// Notes belong to a draft, a journey or a step.
type Notes []Note

// Notef notes a difference that hides no failure.
func (n *Notes) Notef(format string, args ...any) { n.Add(Note{Text: fmt.Sprintf(format, args...)}) }

// Losef notes a check, or a part of the request, that is missing. The step then fails until a person has dealt with it.
func (n *Notes) Losef(format string, args ...any) {
	n.Add(Note{Text: fmt.Sprintf(format, args...), Lost: true})
}

// Add adds each note once.
func (n *Notes) Add(notes ...Note) {
	const compared = 50 // repeats are close together, and a long list must not take quadratic time
	for _, note := range notes {
		if !slices.Contains((*n)[max(0, len(*n)-compared):], note) {
			*n = append(*n, note)
		}
	}
}

// AnyStatus is the status of a step whose original takes every status, or judges it in an expectation.
const AnyStatus = "any"

// UsualTimeout is that of a journey which has none of its own.
const UsualTimeout = 10 * time.Second

// errTowardsFailing keeps a journey from being laxer than its original. Importers only say what they have lost.
func (j *Journey) errTowardsFailing() {
	if j.AwaitsCheckIns {
		return // it has no step that could be made to fail
	}
	// What the journey as a whole has lost goes to its last step, so that the steps before it still run.
	last := j.Steps[len(j.Steps)-1]
	for _, note := range j.Notes {
		if note.Lost {
			last.Add(note)
		}
	}
	j.Notes = slices.DeleteFunc(j.Notes, func(note Note) bool { return note.Lost })
	for _, s := range j.Steps {
		if s.hasLost() {
			s.dropLeniency()
		}
		if s.Timeout > 0 && s.Timeout < cmp.Or(j.Timeout, UsualTimeout) {
			s.Require("duration < duration(" + Quote(s.Timeout.String()) + ")")
		}
	}
}

func (s *Step) hasLost() bool {
	return slices.ContainsFunc(s.Notes, func(note Note) bool { return note.Lost })
}

// dropLeniency gives a step probe's defaults, since what it has lost may have been all that judged the answer.
func (s *Step) dropLeniency() {
	if slices.Contains(s.Status, AnyStatus) {
		s.Status = nil
	}
	if rcode := Child(s.Protocol, "rcode"); rcode != nil && rcode.Value == "NOERROR" && len(s.Expect) == 0 {
		s.Protocol.Children = slices.DeleteFunc(s.Protocol.Children, func(t *config.Tree) bool { return t == rcode })
	}
}

const lostAdvice = "LOST: this step fails until you make up for each loss, or accept it, and delete its line under expect."

// expectations writes the step's own, and then one that always fails for each loss, so that a run names the loss.
func (w *writer) expectations(s *Step) *config.Tree {
	var all []string
	for _, source := range s.Expect {
		all = append(all, w.expression(source))
	}
	for _, note := range s.Notes {
		if note.Lost {
			all = append(all, w.plain("false // LOST: "+w.prose(note.Text, longestNote)))
		}
	}
	return List("expect", all)
}
