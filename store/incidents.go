package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/probe/probe/alerting"
)

func newestFirst(a, b alerting.Incident) int {
	return cmp.Or(cmp.Compare(b.OpenedAt.UnixMilli(), a.OpenedAt.UnixMilli()), cmp.Compare(b.ID, a.ID))
}

func matches(q alerting.IncidentQuery, i alerting.Incident) bool {
	return (q.Service == "" || q.Service == i.Service) && (q.Kind == "" || q.Kind == i.Kind) &&
		(!q.OnlyOpen || !i.Resolved()) && (!q.OnlyResolved || i.Resolved()) &&
		(q.BeforeID == "" || newestFirst(alerting.Incident{OpenedAt: q.BeforeTime, ID: q.BeforeID}, i) < 0)
}

// incidentFilter is [matches] in SQL.
func incidentFilter(q alerting.IncidentQuery) (where string, args []any) {
	where = `(opened_at, id) < (?, ?)`
	args = []any{int64(math.MaxInt64), ""}
	if q.BeforeID != "" {
		args = []any{q.BeforeTime.UnixMilli(), q.BeforeID}
	}
	kindColumn := `kind`
	if q.Service != "" {
		where += ` AND service = ?`
		args = append(args, q.Service)
		kindColumn = `+kind` // the + makes SQLite use the service's index rather than the kind's
	}
	if q.Kind != "" {
		where += ` AND ` + kindColumn + ` = ?`
		args = append(args, string(q.Kind))
	}
	if q.OnlyOpen {
		where += ` AND resolved_at IS NULL`
	}
	if q.OnlyResolved {
		where += ` AND resolved_at IS NOT NULL`
	}
	return where, args
}

// Incidents returns incidents, newest first, including those that are still waiting to be written.
func (s *Store) Incidents(ctx context.Context, q alerting.IncidentQuery) ([]alerting.Incident, error) {
	s.mu.Lock()
	unsaved := maps.Clone(s.unsaved)
	s.mu.Unlock()

	where, args := incidentFilter(q)
	query := `SELECT document FROM incidents WHERE ` + where + ` ORDER BY opened_at DESC, id DESC LIMIT ?`
	incidents, err := documents[alerting.Incident](ctx, s.reader, query, append(args, q.Limit+len(unsaved))...)
	if err != nil {
		return nil, fmt.Errorf("read incidents: %w", err)
	}
	incidents = slices.DeleteFunc(incidents, func(i alerting.Incident) bool { return unsaved[i.ID] != nil })
	for _, i := range unsaved {
		if matches(q, *i) {
			incidents = append(incidents, *i)
		}
	}
	slices.SortFunc(incidents, newestFirst)
	return incidents[:min(len(incidents), max(q.Limit, 0))], nil
}

// Incident returns one incident. ok is false if there is none with that id.
func (s *Store) Incident(ctx context.Context, id string) (incident alerting.Incident, ok bool, err error) {
	s.mu.Lock()
	unsaved := s.unsaved[id]
	s.mu.Unlock()
	if unsaved != nil {
		return *unsaved, true, nil
	}
	found, err := documents[alerting.Incident](ctx, s.reader, `SELECT document FROM incidents WHERE id = ?`, id)
	if err != nil || len(found) == 0 {
		return incident, false, err
	}
	return found[0], true, nil
}
