package query

import (
	"context"

	"github.com/probe/probe/alerting"
)

// answerHistory is a History that keeps answers.
type answerHistory interface {
	AnsweredRuns(ctx context.Context, incident alerting.Incident) ([]alerting.Run, error)
}

// AnsweredRuns returns the first and the latest runs of an incident that have their answers.
func (r *Reader) AnsweredRuns(ctx context.Context, incident alerting.Incident) ([]alerting.Run, error) {
	history, hasAnswers := r.history.(answerHistory)
	if !hasAnswers {
		return nil, nil
	}
	return history.AnsweredRuns(ctx, incident)
}
