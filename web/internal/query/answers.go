package query

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
)

// answerHistory is a History that keeps answers.
type answerHistory interface {
	AnsweredRuns(ctx context.Context, incident alerting.Incident) ([]alerting.Run, error)
	AnswersKeptFor() time.Duration
}

// AnsweredRuns returns the first and the latest runs of an incident that have their answers.
func (r *Reader) AnsweredRuns(ctx context.Context, incident alerting.Incident) ([]alerting.Run, error) {
	history, hasAnswers := r.history.(answerHistory)
	if !hasAnswers {
		return nil, nil
	}
	return history.AnsweredRuns(ctx, incident)
}

// WhyNoAnswer is a sentence for a run that did not pass, and has no answer. It is empty if nothing is known.
func (r *Reader) WhyNoAnswer(run alerting.Run) string {
	history, hasAnswers := r.history.(answerHistory)
	if !hasAnswers {
		return ""
	}
	switch keep := history.AnswersKeptFor(); {
	case keep < 0:
		return "storage.keep_answers is off."
	case time.Since(run.StartedAt) > keep:
		return "Answers are kept for " + humanize.Duration(keep) + "."
	}
	return "Either probe kept no answers at the time, or it had no room or time for this one. An incident's first answers come first."
}
