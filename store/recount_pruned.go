package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/pick"
)

// takeOutPruned retracts the runs of which only totals are left. kept has the journey's bad runs that still count.
//
// A stretch of time that lies wholly within the retraction gives up all its bad runs. One that lies across an end gives up
// only the failures that fell within an incident, and only if no other outage touches it. The rest may be real, and is counted.
func (c *recounting) takeOutPruned(ctx context.Context, r alerting.Retraction, journey string, kept []retractedRun) (int64, error) {
	from, until := r.From.Truncate(time.Millisecond), endOf(r)
	pieces, err := c.finestPieces(ctx, journey, from, until)
	if err != nil {
		return 0, err
	}
	var uncertain int64
	for _, p := range pieces {
		end := p.start.Add(p.length)
		x := prunedIn(p, kept)
		if x.failed+x.slow == 0 || !end.After(from) || !p.start.Before(until) {
			continue
		}
		if p.start.Before(from) || end.After(until) {
			shared, err := c.hasOtherOutage(ctx, r, p.start, end)
			if err != nil {
				return 0, err
			}
			unknown := x.leaked
			if shared || p.length == day {
				unknown = x.failed
			}
			uncertain += int64(unknown)
			x = retractedRun{failed: x.failed - unknown}
		}
		x.journey, x.service, x.startedAt = journey, r.Service, max(p.start.UnixMilli(), from.UnixMilli())
		if x.failed+x.slow > 0 {
			if err := c.takeOut(ctx, x); err != nil {
				return 0, err
			}
		}
	}
	return uncertain, nil
}

// prunedIn returns the bad runs that a piece counts, other than those that are kept.
func prunedIn(p piece, kept []retractedRun) retractedRun {
	pruned := retractedRun{failed: p.counts[countFailed], slow: p.counts[countSlow], leaked: p.counts[countLeaked]}
	if pruned.failed+pruned.slow == 0 {
		return pruned
	}
	start, end := p.start.UnixMilli(), p.start.Add(p.length).UnixMilli()
	for _, x := range kept {
		if start <= x.startedAt && x.startedAt < end {
			pruned.failed -= x.failed
			pruned.slow -= x.slow
			pruned.leaked -= x.leaked
		}
	}
	return pruned
}

// finestPieces returns a journey's totals for the days between two times: in quarters of an hour if it can, or else in hours.
func (c *recounting) finestPieces(ctx context.Context, journey string, from, until time.Time) ([]piece, error) {
	v := &view{tx: c.tx, subject: subject{id: c.history.subjects[subjectKey{journeySubject, journey}].id}}
	days, err := v.pieces(ctx, daily, from, pick.Later(from, until))
	var finest []piece
	for i := 0; i < len(days) && err == nil; i++ {
		whole := &days[i]
		parts := whole.quarterPieces()
		if !addUp(parts, whole) {
			parts, err = v.pieces(ctx, hourly, whole.start, whole.start.Add(day-1))
		}
		if !addUp(parts, whole) {
			parts = []piece{*whole}
		}
		finest = append(finest, parts...)
	}
	return finest, err
}

// hasOtherOutage reports whether the service had another episode, of any incident, between two times.
func (c *recounting) hasOtherOutage(ctx context.Context, r alerting.Retraction, from, until time.Time) (bool, error) {
	const query = `SELECT document FROM incidents WHERE service = :service AND +kind = :kind
		AND opened_at < :until AND (resolved_at IS NULL OR resolved_at >= :from)`
	incidents, err := documents[alerting.Incident](ctx, c.tx, query, sql.Named("service", r.Service),
		sql.Named("kind", string(alerting.Availability)), sql.Named("from", from.UnixMilli()), sql.Named("until", until.UnixMilli()))
	for _, i := range incidents {
		for _, e := range i.AllEpisodes() {
			isOther := !i.Minority && (i.ID != r.Incident || e.Number != r.Episode)
			if isOther && e.Since.Before(until) && (e.EndedAt.IsZero() || !e.EndedAt.Before(from)) {
				return true, nil
			}
		}
	}
	return false, err
}
