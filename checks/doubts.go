package checks

import (
	"fmt"
	"slices"

	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/graphqlstep"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/internal/humanize"
)

// Doubt is something that the safety rules allow, but that is probably not as safe as its author thinks.
type Doubt struct {
	// Code is mutation_in_read_only, proof_proves_nothing or cleanup_may_lack_value.
	Code, Step  string
	Reason, Fix string
	// IsAdvice says that it cannot do harm unnoticed.
	IsAdvice bool
}

// Doubts looks the journey over, and sends nothing.
func (j *Journey) Doubts() (doubts []Doubt) {
	for _, s := range slices.Concat(j.compiled.Steps, j.compiled.Cleanup) {
		if mutation := hiddenMutation(s); mutation != "" {
			doubts = append(doubts, Doubt{
				Code: "mutation_in_read_only", Step: s.Name,
				Reason: fmt.Sprintf("The POST in %s is declared read_only, but it holds the GraphQL mutation %s.",
					humanize.Step(s.Name), mutation),
				Fix: "make it a graphql step, with dry_run if the server has one, or else with undone_by",
			})
		}
		if proof, isWeak := s.WeakProof(); isWeak {
			doubts = append(doubts, Doubt{
				Code: "proof_proves_nothing", Step: s.Name,
				Reason: fmt.Sprintf("The proof of %s, `%s`, is also true of an answer that says nothing of it.",
					humanize.Step(s.Name), proof),
				Fix: `ask for something that only the right answer has, such as json.items == 0 or body.contains("Your cart is empty")`,
			})
		}
	}
	return append(doubts, j.doubtsOfCleanupVars()...)
}

// hiddenMutation names a GraphQL write in a plain POST that is declared read_only, or is empty.
func hiddenMutation(s *step.Step) string {
	request, isPlainHTTP := s.Sender.(*httpstep.Template)
	if !isPlainHTTP || s.ReadOnly == "" {
		return ""
	}
	for _, text := range request.Texts() {
		if mutation := graphqlstep.WriteIn(text); mutation != "" {
			return mutation
		}
	}
	return ""
}

// doubtsOfCleanupVars finds the values that the cleanup needs, and that a run may not have when it comes to that.
func (j *Journey) doubtsOfCleanupVars() (doubts []Doubt) {
	if j.writes == nil {
		return nil
	}
	for _, v := range j.writes.vars {
		late := j.compiled.Steps[j.writes.first.Index:]
		source := slices.IndexFunc(late, func(s *step.Step) bool { return s.HasCapture(v.Name) })
		doubt := Doubt{Code: "cleanup_may_lack_value", Step: j.writes.first.Name, IsAdvice: true}
		switch {
		case v.IsSecret && (source >= 0 || v.Varies):
			doubt.Reason = "The cleanup needs vars." + v.Name +
				", which is taken for a secret. It is not stored, and a later run cannot get it again."
		case source >= 0:
			doubt.Reason = "The cleanup needs vars." + v.Name + ", which " + humanize.Step(late[source].Name) +
				" captures once the write has been sent. If that answer is lost, only a person can undo the write."
		default:
			continue
		}
		doubt.Fix = "let the cleanup find what belongs to probe's account, or choose the id before the write, as with uuid() in vars"
		doubts = append(doubts, doubt)
	}
	return doubts
}
