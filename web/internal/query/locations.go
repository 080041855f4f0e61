package query

import (
	"context"

	"github.com/probe/probe/internal/totals"
)

// TotalsByLocation returns, for each location in turn, all that it saw of a journey in a window.
func (r *Reader) TotalsByLocation(ctx context.Context, service, journey string, locations []string, w Window) ([]totals.Totals, error) {
	all := make([]totals.Totals, len(locations))
	reader, hasTotals := r.history.(totals.Reader)
	if !hasTotals {
		return all, nil
	}
	for i, location := range locations {
		q := totals.Query{Service: service, Journey: journey, Location: location, Measure: true, MostRuns: mostRuns / len(locations)}
		var err error
		if all[i], err = totals.Over(ctx, reader, q, w.From, w.To); err != nil {
			return nil, err
		}
	}
	return all, nil
}
