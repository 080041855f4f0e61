package query

import (
	"context"
	"fmt"
	"strconv"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
)

// RunQuery reads the parameters cursor, from, until, zone, since, location and only. The caller sets the limit.
func (p *Params) RunQuery(journey string) alerting.RunQuery {
	q := alerting.RunQuery{Journey: journey, Location: p.Text("location"), Before: p.cursor(), OnlyBad: oneOf(p, "only", "bad") != ""}
	q.Since, q.Until = p.ends()
	if since := p.time("since"); since.After(q.Since) {
		q.Since = since
	}
	return q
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
	var runs []alerting.Run
	err := r.eachRun(ctx, q, func(run alerting.Run) bool {
		// A history of another program may not know Until.
		if q.Until.IsZero() || run.StartedAt.Before(q.Until) {
			runs = append(runs, run)
		}
		return len(runs) < q.Limit
	})
	if _, known := r.monitor.ServiceOf(q.Journey); known || err != nil || len(runs) > 0 || q.Before != 0 {
		return runs, err
	}
	if others, err := r.history.Runs(ctx, alerting.RunQuery{Journey: q.Journey, Limit: 1}); err != nil || len(others) > 0 {
		return nil, err
	}
	return nil, refusal.NotFound(fmt.Sprintf("there is no journey named %q", q.Journey))
}

// eachRun reads runs in pages of the query's limit, until there are no more or visit returns false.
func (r *Reader) eachRun(ctx context.Context, q alerting.RunQuery, visit func(alerting.Run) bool) error {
	for {
		runs, err := r.history.Runs(ctx, q)
		if err != nil {
			return err
		}
		for _, run := range runs {
			if !visit(run) {
				return nil
			}
		}
		if len(runs) == 0 || len(runs) < q.Limit || runs[len(runs)-1].ID == q.Before {
			return nil
		}
		q.Before = runs[len(runs)-1].ID
	}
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
