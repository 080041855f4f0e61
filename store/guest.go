package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// RecentDurations gives each journey's durations among the last half million runs, leaving out failures and runs at pods.
func (g *Guest) RecentDurations(ctx context.Context) (map[string][]time.Duration, error) {
	durations := map[string][]time.Duration{}
	return durations, eachRow(ctx, g.db, func(rows *sql.Rows) error {
		var journey string
		var micros int64
		err := rows.Scan(&journey, &micros)
		durations[journey] = append(durations[journey], time.Duration(micros)*time.Microsecond)
		return err
	}, `SELECT j.name, r.duration_us FROM runs r `+runJoins+`
		WHERE r.id > (SELECT max(id) FROM runs) - 500000 AND r.outcome != ? AND o.document ->> 'target' IS NULL`, code(outcomes, checks.Fail))
}

// Incident returns an incident or, if id is empty, the newest that is open, or else the newest. ok is false if there is none.
func (g *Guest) Incident(ctx context.Context, id string) (incident alerting.Incident, ok bool, err error) {
	found, err := documents[alerting.Incident](ctx, g.db,
		`SELECT document FROM incidents WHERE ?1 IN (id, '') ORDER BY resolved_at IS NOT NULL, opened_at DESC LIMIT 1`, id)
	if err != nil || len(found) == 0 {
		return incident, false, err
	}
	return found[0], true, nil
}
