package query

import (
	"context"

	"github.com/probe/probe/internal/retractions"
)

// retractionHistory is a History that has retractions.
type retractionHistory interface {
	Retractions(ctx context.Context, q retractions.Query) ([]retractions.Counted, error)
}

// Retractions returns the retractions in force, oldest first.
func (r *Reader) Retractions(ctx context.Context, q retractions.Query) ([]retractions.Counted, error) {
	history, hasRetractions := r.history.(retractionHistory)
	if !hasRetractions {
		return nil, nil
	}
	return history.Retractions(ctx, q)
}
