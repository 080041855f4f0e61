package query

import (
	"context"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/timeline"
	"github.com/probe/probe/internal/record"
)

// Around returns entries for an incident's timeline that it does not record itself: what operators did, and notifiers
// that failed. published has its entries on the status page.
func (r *Reader) Around(ctx context.Context, i alerting.Incident, published []record.Entry) ([]alerting.Entry, error) {
	const mostFaults = 200
	actions, err := r.actionsDuringOrAfter(ctx, i)
	if err != nil {
		return nil, err
	}
	deliveries, err := r.history.Deliveries(ctx, i.ID)
	if err != nil {
		return nil, err
	}
	own, err := r.history.Incidents(ctx, alerting.IncidentQuery{Kind: alerting.Monitor, Limit: mostFaults})
	own = slices.DeleteFunc(slices.Clone(own), func(fault alerting.Incident) bool { return fault.Except == "" })
	return slices.Concat(timeline.Actions(i, published, actions), timeline.Obstacles(i, deliveries, own)), err
}

// actionsDuringOrAfter lists them oldest first. It may have some earlier ones too.
func (r *Reader) actionsDuringOrAfter(ctx context.Context, i alerting.Incident) ([]alerting.Action, error) {
	const atOnce, most = 250, 5000
	var all []alerting.Action
	for before := int64(0); len(all) < most; before = all[len(all)-1].ID {
		page, err := r.history.Actions(ctx, atOnce, before)
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
		if len(page) < atOnce || page[atOnce-1].At.Before(i.Since) {
			break
		}
	}
	slices.Reverse(all)
	return all, nil
}
