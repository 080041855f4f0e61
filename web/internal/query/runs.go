package query

import (
	"context"
	"fmt"
	"strconv"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
)

// RunQuery reads the parameters cursor, since and only. The caller sets the limit.
func (p *Params) RunQuery(journey string) alerting.RunQuery {
	return alerting.RunQuery{Journey: journey, Before: p.cursor(), Since: p.time("since"), OnlyBad: oneOf(p, "only", "bad") != ""}
}

// Runs returns a page of a journey's runs. It reads the parameter limit, and those of [Params.RunQuery].
func (r *Reader) Runs(ctx context.Context, p *Params, journey string, defaultLimit int) (Page[alerting.Run], error) {
	limit := p.limit(defaultLimit)
	q := p.RunQuery(journey)
	if p.err != nil {
		return Page[alerting.Run]{}, p.err
	}
	q.Limit = limit + 1
	runs, err := r.FindRuns(ctx, q)
	return storedPage(runs, limit, func(run alerting.Run) string { return strconv.FormatInt(run.ID, 10) }), err
}

// FindRuns reads a journey's runs. A journey that has left the config is found for as long as its runs are kept.
func (r *Reader) FindRuns(ctx context.Context, q alerting.RunQuery) ([]alerting.Run, error) {
	runs, err := r.history.Runs(ctx, q)
	if err != nil || len(runs) > 0 || q.Before != 0 {
		return runs, err
	}
	if _, known := r.monitor.ServiceOf(q.Journey); !known {
		return nil, refusal.NotFound(fmt.Sprintf("there is no journey named %q", q.Journey))
	}
	return nil, nil
}

// Run looks up one run by its id, as that is written in an address.
func (r *Reader) Run(ctx context.Context, idText string) (alerting.Run, error) {
	id, err := strconv.ParseInt(idText, 10, 64)
	if err != nil {
		return alerting.Run{}, refusal.Invalid(fmt.Sprintf("id must be a run's number, not %q", idText))
	}
	run, found, err := r.history.Run(ctx, id)
	if err == nil && !found {
		return run, refusal.NotFound(fmt.Sprintf("no run has the id %d", id))
	}
	return run, err
}
