package reports

import (
	"context"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/retractions"
)

// exclude adds an exclusion if it belongs in the report. One without an end lasts until now.
func (b *builder) exclude(e Exclusion) {
	if e.Until.IsZero() {
		e.Until = b.report.MadeAt
	}
	if b.touches(e.Span) && b.concerns(e.Services) {
		e.Span = e.within(b.report.Covered).in(b.zone)
		b.report.Exclusions = append(b.report.Exclusions, e)
	}
}

// addPlans adds pauses and maintenance. It does not project today's config into the past, when that may have been another.
func (b *builder) addPlans(ctx context.Context) error {
	pauses, err := b.Store.Pauses(ctx, b.report.Covered.From)
	if err != nil {
		return err
	}
	for _, p := range pauses {
		b.exclude(Exclusion{
			Kind: Pause, Span: Span{p.Since, p.Until}, Services: p.Services,
			Subject: p.Journey, By: p.By, Reason: p.Reason,
		})
	}
	windows, err := b.Store.Windows(ctx, b.report.Covered.From)
	if err != nil {
		return err
	}
	isStored := map[string]bool{}
	for _, w := range windows {
		isStored[planned.ID(w.Name, w.Start)] = true
		if !w.Cancelled {
			b.exclude(Exclusion{
				Kind: Maintenance, Span: Span{w.Start, w.End}, Services: w.Services,
				Subject: w.Name, By: w.By, Reason: w.Reason,
			})
		}
	}
	for _, e := range b.Entries {
		if e.Kind == record.Maintenance && e.MaintenanceStage() != record.Cancelled && !isStored[planned.ID(e.Title, e.Start)] {
			b.exclude(Exclusion{Kind: Maintenance, Span: Span{e.Start, e.End}, Services: servicesOf(e), Subject: e.Title})
		}
	}
	return nil
}

func (b *builder) addRetractions(ctx context.Context) error {
	covered := b.report.Covered
	all, err := b.Store.Retractions(ctx, retractions.Query{Service: b.report.Service, From: covered.From, To: covered.Until})
	if err != nil {
		return err
	}
	for _, r := range all {
		id := record.EpisodeID(r.Incident, r.Episode)
		b.exclude(Exclusion{
			Kind: Retraction, Span: Span{r.From, r.Until}, Services: []string{r.Service},
			Subject: id, By: r.By, Reason: r.Reason, Runs: r.Runs,
		})
		if r.Pending {
			b.notef("The figures of %s have yet to follow the retraction of %s.", r.Service, id)
		}
		if r.Uncertain > 0 {
			b.notef("%s still counts %s near the retracted incident %s. Only sums were left, which do not say if they were part of it.",
				r.Service, humanize.Count(r.Uncertain, "failed run"), id)
		}
	}
	for _, e := range b.Entries {
		if r := e.Retraction; r != nil && isByHand(e) {
			b.exclude(Exclusion{
				Kind: Retraction, Span: Span{e.StartedAt(), b.endOf(e)}, Services: servicesOf(e), Subject: e.ID, By: r.By, Reason: r.Reason,
			})
		}
	}
	return nil
}
