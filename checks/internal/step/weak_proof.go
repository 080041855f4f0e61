package step

import (
	"net/http"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
)

// unrelatedBodies are what servers send when they have not done what they were asked.
var unrelatedBodies = []string{
	`{"data": {"somethingElse": 1}}`,
	`{"data": null, "errors": [{"message": "something went wrong"}]}`,
}

// WeakProof reports whether the step has a proof that an unrelated answer would meet, and returns that proof.
func (s *Step) WeakProof() (proof string, isWeak bool) {
	if s.proof == nil {
		return "", false
	}
	header := http.Header{"Content-Type": {"application/json"}}
	for _, body := range unrelatedBodies {
		scope := expr.Scope{Answer: &answer.Answer{Status: http.StatusOK, Header: header, Body: []byte(body)}}
		isWeak = isWeak || s.proof.IsTrue(&scope)
	}
	return s.proof.Shown, isWeak
}
