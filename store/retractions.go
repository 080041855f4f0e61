package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/retractions"
)

// covers is the SQL condition under which the retraction r covers the retracted run x.
const covers = `x.service = r.service AND x.started_at >= r.since AND x.started_at < r.until
	AND x.journey IN (SELECT value FROM json_each(r.document, '$.journeys'))`

func millisOr(t time.Time, ifZero int64) int64 {
	if t.IsZero() {
		return ifZero
	}
	return t.UnixMilli()
}

// saveRetraction only notes what is wanted. The totals follow in [Store.recount].
func saveRetraction(r alerting.Retraction) statement {
	st := statement{key: "retraction " + r.ID(), recounts: true}
	if r.Undone {
		st.query, st.args = `DELETE FROM retractions WHERE id = ?`, []any{r.ID()}
		return st
	}
	st.query = `REPLACE INTO retractions (id, incident, service, since, until, document) VALUES (?, ?, ?, ?, ?, ?)`
	st.args = []any{r.ID(), r.Incident, r.Service, r.From.UnixMilli(), millisOr(r.Until, math.MaxInt64), document(r)}
	return st
}

// Retractions reads the retractions in force, oldest first.
func (s internalStore) Retractions(ctx context.Context, q retractions.Query) ([]retractions.Counted, error) {
	const query = `SELECT document, uncertain, NOT applied, CASE WHEN ?5 THEN 0 ELSE (
			SELECT coalesce(sum(failed + slow), 0) FROM retracted_runs x
			WHERE ` + covers + ` AND x.started_at >= ?3 AND x.started_at < ?4) END
		FROM retractions r WHERE ?1 IN ('', incident) AND ?2 IN ('', service) AND until > ?3 AND since < ?4 ORDER BY since, id`
	var all []retractions.Counted
	err := eachRow(ctx, s.reader, func(rows *sql.Rows) error {
		var r retractions.Counted
		var record []byte
		if err := rows.Scan(&record, &r.Uncertain, &r.Pending, &r.Runs); err != nil {
			return err
		}
		err := json.Unmarshal(record, &r.Retraction)
		all = append(all, r)
		return err
	}, query, q.Incident, q.Service, millisOr(q.From, 0), millisOr(q.To, math.MaxInt64), q.WithoutRuns)
	if err != nil {
		return nil, fmt.Errorf("read the retractions: %w", err)
	}
	return all, nil
}

func (s *Store) retractionsWithoutEnd(ctx context.Context) ([]alerting.Retraction, error) {
	return documents[alerting.Retraction](ctx, s.reader, `SELECT document FROM retractions WHERE until = ?`, int64(math.MaxInt64))
}

// TroubledJourneys names the journeys whose latest bad run was for a service, and began at or after a time.
// They need not be in the config any more.
func (s internalStore) TroubledJourneys(ctx context.Context, service string, since time.Time) ([]string, error) {
	ids := s.history.lastIDs(func(e *ends) int64 { return e.lastBad })
	const query = `SELECT json_quote(name) FROM subjects WHERE id IN (
		SELECT r.journey FROM json_each(?3) CROSS JOIN runs r ON r.id = value CROSS JOIN outlines o ON o.id = r.outline
		WHERE o.document ->> 'service' = ?1 AND r.started_at >= ?2
		UNION SELECT journey FROM runs WHERE ` + straysOfService + ` AND started_at >= ?2 AND outcome != 0) ORDER BY name`
	return documents[string](ctx, s.reader, query, service, since.UnixMilli(), document(ids))
}

// TakeAmendments calls amend with what retractions have added to each service's counts since it was last called.
// The counts are negative for runs that have left uptime. They are for [alerting.Engine.AmendBudget].
func (s *Store) TakeAmendments(amend func(service string, at time.Time, c alerting.Counts)) {
	s.mu.Lock()
	taken := s.amendments
	s.amendments = nil
	s.mu.Unlock()
	for _, a := range taken {
		amend(a.service, a.at, a.Counts)
	}
}

// Flushed returns a channel that is closed when all that has been queued is on disk, and the totals have followed it.
func (s *Store) Flushed() <-chan struct{} { return s.journal() }
